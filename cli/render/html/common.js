"use strict";
// What the page's scripts share. Users' text reaches the page only through textContent.

const DATA = JSON.parse(document.getElementById("data").textContent);

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (value !== undefined) node.setAttribute(name, value);
  }
  node.append(...children);
  return node;
}

function element(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

function shape(tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

function button(text, onclick, label) {
  return element("button", { type: "button", "aria-label": label, onclick }, text);
}

function readout(text = "") {
  return element("p", { class: "readout", "aria-live": "polite" }, text);
}

function clamp(value, low, high) {
  return Math.min(Math.max(value, low), high);
}

function shorten(text, length) {
  return text.length > length ? `${text.slice(0, length - 1)}…` : text;
}

function showReal(value) {
  return value.toLocaleString("en-US", { maximumSignificantDigits: 3 });
}

function showCount(count) {
  return count.toLocaleString("en-US");
}

function showScaled(value, step, units, show = showReal) {
  let unit = 0;
  for (; value >= step && unit + 1 < units.length; unit++) value /= step;
  return `${show(value)} ${units[unit]}`;
}

// Rounded as the tables are.
function showBytes(bytes) {
  const show = (value) =>
    value.toLocaleString("en-US", { maximumFractionDigits: value < 99.95 ? 1 : 0, roundingMode: "halfEven" });
  return showScaled(bytes, 1024, ["B", "KiB", "MiB", "GiB", "TiB", "PiB"], show);
}

function showNs(ns) {
  return showScaled(ns, 1000, ["ns", "µs", "ms", "s"]);
}

// Draws now, and again when the box's width or the colour scheme changes.
function keepDrawn(box, draw) {
  let width = box.clientWidth;
  new ResizeObserver(() => {
    if (box.clientWidth === width) return;
    width = box.clientWidth;
    requestAnimationFrame(draw);
  }).observe(box);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", draw);
  draw();
}
