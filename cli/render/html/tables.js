// Sorting, searching and opening rows. Each row is a tbody, so that its notes move with it.

function sortRows(table, heading) {
  const numeric = heading.classList.contains("number");
  const sorted = heading.getAttribute("aria-sort");
  const descending = sorted ? sorted === "ascending" : numeric;
  for (const other of heading.parentNode.cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", descending ? "descending" : "ascending");

  const collator = new Intl.Collator("en", { numeric: true });
  const compare = (a, b) =>
    numeric ? a.dataset.value - b.dataset.value : collator.compare(a.textContent, b.textContent);
  const unknown = (cell) => numeric && cell.dataset.value === undefined;
  const cells = [...table.tBodies].map((body) => body.rows[0].cells[heading.cellIndex]);
  cells.sort((a, b) => unknown(a) - unknown(b) || (descending ? compare(b, a) : compare(a, b)) || 0);
  table.append(...cells.map((cell) => cell.closest("tbody")));
}

const OTHER_NAMES = { "H→D": "h2d upload", "D→H": "d2h download", "D→D": "d2d", sync: "wait" };

// A row is also found by what people type for its arrows, and by its numbers with no commas.
function searchText(body) {
  return [...body.querySelectorAll("td")].map(({ textContent: text }) =>
    [text, text.replaceAll(",", ""), ...Object.keys(OTHER_NAMES).filter((name) => text.includes(name)).map((name) => OTHER_NAMES[name])].join(" "),
  ).join(" ").toLowerCase();
}

function addSearch(table, name) {
  const count = element("span", { "aria-live": "polite" });
  const oninput = (event) => {
    const words = event.target.value.toLowerCase().split(/\s+/);
    const bodies = [...table.tBodies];
    for (const body of bodies) {
      const text = searchText(body);
      body.hidden = !words.every((word) => text.includes(word));
    }
    const shown = bodies.filter((body) => !body.hidden).length;
    count.textContent = shown < bodies.length ? `${shown} of ${bodies.length} rows` : "";
  };
  const label = `Search ${name.toLowerCase()}`;
  const box = element("input", { type: "search", placeholder: label, "aria-label": label, oninput });
  table.parentNode.before(element("div", { class: "tools" }, box, count));
}

function foldNotes(notes) {
  const cell = notes.previousElementSibling.cells[0];
  const show = (open) => {
    notes.hidden = !open;
    toggle.setAttribute("aria-expanded", open);
  };
  const toggle = button(cell.textContent, () => show(notes.hidden));
  cell.replaceChildren(toggle);
  show(false);
}

for (const table of document.querySelectorAll("table")) {
  for (const heading of table.tHead.rows[0].cells) {
    heading.replaceChildren(button(heading.textContent, () => sortRows(table, heading)));
  }
  table.querySelectorAll(".notes").forEach(foldNotes);
  if (table.tBodies.length > 1) addSearch(table, table.parentNode.getAttribute("aria-label"));
}

// A place is a site's own line, or one that its notes name as having asked for it.
function siteAt(place) {
  const bodies = [...document.querySelectorAll("#sites tbody")];
  return bodies.find((body) => body.rows[0].cells[0].textContent === place) ??
    bodies.find((body) => body.rows[1]?.textContent.includes(`for ${place} `));
}

function openSite(body) {
  body.hidden = false;
  const toggle = body.querySelector("button");
  if (toggle?.getAttribute("aria-expanded") === "false") toggle.click();
  body.scrollIntoView({ block: "center" });
  toggle?.focus({ preventScroll: true });
}

for (const body of document.querySelectorAll("#gaps tbody")) {
  for (const cell of [...body.rows[0].cells].slice(0, 2)) {
    const site = siteAt(cell.textContent.split(" via ")[0]);
    const onclick = (event) => {
      event.preventDefault();
      openSite(site);
    };
    if (!site) continue;
    cell.replaceChildren(element("a", { href: "#sites", onclick }, cell.textContent));
    if (cell.cellIndex === 0) body.rows[1]?.removeAttribute("hidden");
  }
}
