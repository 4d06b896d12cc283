// The roofline, with the bus as a roof of its own. Rates are in GFLOP/s and GB/s.

const LABELLED_KERNELS = 9;

// A kernel is a circle at its intensity on the device, and a square at its intensity on the bus.
// Both are the figures of the table of kernels, so one that the caches help can pass the memory roof.
// A kernel with no time sits on the roof that bounds it.
function kernelPoints(kernel, roofs) {
  const intensity = kernel.intensity ?? kernel.dram_intensity;
  const per = kernel.intensity === null ? "DRAM byte" : "byte loaded or stored";
  const onBus = Math.min(kernel.bus_intensity * (roofs.bus ?? NaN), kernel.ceiling_gflops_per_s ?? Infinity);
  const point = (hue, x, rate, bound, unit, scope) => ({
    hue, x, y: rate ?? bound,
    text: `${kernel.name}: ${showReal(x ?? 0)} FLOP per ${unit}, ${rate === null ? "at most " : ""}` +
      `${showReal(rate ?? bound ?? 0)} GFLOP/s ${scope}. Work is ${kernel.basis}.` +
      (kernel.limit ? ` Limited by ${kernel.limit}.` : ""),
  });
  return [
    point("kernel", intensity, kernel.gflops_per_s, kernel.ceiling_gflops_per_s, per, "while it runs"),
    point("h2d", kernel.bus_intensity, kernel.gflops_per_s_with_copies, onBus, "bus byte", "with its copies"),
  ].filter(({ x, y }) => x > 0 && y > 0 && Number.isFinite(y));
}

function decades(values) {
  const logs = values.filter((value) => value > 0).map(Math.log10);
  return [Math.floor(Math.min(...logs) - 0.15), Math.ceil(Math.max(...logs) + 0.15)];
}

function showDecade(power) {
  if (power < -3 || power > 8) return `1e${power}`;
  return power < 3 ? String(Number(`1e${power}`)) : `${10 ** (power % 3)}${"kM"[Math.floor(power / 3) - 1]}`;
}

function rooflineChart(width, roofs, status) {
  const kernels = roofs.kernels.map((kernel) => ({ name: kernel.name, points: kernelPoints(kernel, roofs) }));
  const points = kernels.flatMap((kernel) => kernel.points);
  const narrow = width < 560;
  const slopes = [
    { rate: roofs.memory, style: "kernel", name: narrow ? "memory" : "device memory" },
    { rate: roofs.bus, style: "h2d", name: narrow ? "bus" : `bus, ${roofs.bus_basis}` },
    { rate: roofs.link, style: "h2d minor", name: narrow ? "link" : "bus, nominal" },
  ].filter((slope) => slope.rate > 0);
  const flats = Object.entries(roofs.compute).sort((a, b) => b[1] - a[1]);
  const peak = flats[0]?.[1];
  const [x0, x1] = decades([...points.map((p) => p.x), ...slopes.map((s) => peak / s.rate), 1]);
  const [y0, y1] = decades([...points.map((p) => p.y), ...flats.map((f) => f[1]), peak / 100, 100]);

  const height = clamp(width * 0.42, 330, 440);
  const [left, right, top, bottom] = [44, width - 14, 24, height - 40];
  const xOf = (x) => left + ((Math.log10(x) - x0) / (x1 - x0)) * (right - left);
  const yOf = (y) => bottom - ((Math.log10(y) - y0) / (y1 - y0)) * (bottom - top);
  const svg = shape("svg", { class: "roofline", width, height, role: "group", "aria-label": "Roofline" });
  const line = (style, [ax, ay], [bx, by]) =>
    svg.append(shape("line", { class: style, x1: xOf(ax), y1: yOf(ay), x2: xOf(bx), y2: yOf(by) }));
  const write = (text, x, y, anchor, more = {}) =>
    svg.appendChild(shape("text", { x, y, "text-anchor": anchor, ...more }, text));

  const every = Math.ceil((x1 - x0) / (width / 55));
  for (let power = x0; power <= x1; power++) {
    line("grid", [10 ** power, 10 ** y0], [10 ** power, 10 ** y1]);
    if ((power - x0) % every === 0) write(showDecade(power), xOf(10 ** power), bottom + 16, "middle");
  }
  for (let power = y0; power <= y1; power++) {
    line("grid", [10 ** x0, 10 ** power], [10 ** x1, 10 ** power]);
    write(showDecade(power), left - 6, yOf(10 ** power) + 4, "end");
  }
  write("FLOP per byte", (left + right) / 2, height - 4, "middle");
  write("GFLOP/s", 0, 11, "start");

  flats.forEach(([name, rate], index) => {
    line("roof compute", [Math.max(10 ** x0, rate / (roofs.memory ?? Infinity)), rate], [10 ** x1, rate]);
    const crowded = index > 0 && yOf(rate) - yOf(flats[index - 1][1]) < 18;
    write(`${name} ${showReal(rate / 1000)} TFLOP/s`, right - 4, yOf(rate) + (crowded ? 14 : -5), "end", { class: "label" });
  });
  slopes.forEach(({ rate, style, name }) => {
    const from = Math.max(10 ** x0, 10 ** y0 / rate);
    const to = Math.min(10 ** x1, (peak ?? 10 ** y1) / rate);
    if (from >= to) return;
    line(`roof ${style}`, [from, from * rate], [to, to * rate]);
    const [x, y] = [xOf(to), yOf(to * rate)];
    const angle = (Math.atan2(y - yOf(from * rate), x - xOf(from)) * 180) / Math.PI;
    const lift = style === "h2d" ? 15 : -6;
    write(`${name} ${showReal(rate)} GB/s`, x - 40, y + lift, "end", { class: "label", transform: `rotate(${angle} ${x} ${y})` });
  });

  for (const { points: [a, b] } of kernels) if (b) line("tie", [a.x, a.y], [b.x, b.y]);
  const taken = points.map(({ x, y }) => [xOf(x), yOf(y) + 4]);
  kernels.forEach(({ points: pair }, index) => {
    for (const { hue, x, y, text } of pair) {
      const [cx, cy] = [xOf(x), yOf(y)];
      const tell = () => (status.textContent = text);
      const common = { class: `point ${hue}`, tabindex: 0, role: "img", "aria-label": text, onfocus: tell, onpointerenter: tell };
      svg.append(hue === "kernel"
        ? shape("circle", { ...common, cx, cy, r: 6 })
        : shape("rect", { ...common, x: cx - 5.5, y: cy - 5.5, width: 11, height: 11 }));
      if (hue !== "kernel" || index >= LABELLED_KERNELS) continue;
      const spots = [[0, -10], [0, 20], [13, 4], [-13, 4]].map(([dx, dy]) => [cx + dx, cy + dy]);
      const spot = spots.find(([sx, sy]) => taken.every(([tx, ty]) => Math.hypot(tx - sx, ty - sy) > 11));
      if (spot) write(String(index + 1), ...spot, "middle", { class: "label" });
      if (spot) taken.push(spot);
    }
  });
  status.textContent = points[0]?.text ?? "";
  return svg;
}

for (const roofs of DATA.rooflines ?? []) {
  const holder = element("div");
  const status = readout();
  const key = element("ol", { class: "faint" }, ...roofs.kernels.slice(0, LABELLED_KERNELS).map(({ name, intensity, dram_intensity, limit }) =>
    element("li", {}, [
      shorten(name, 60),
      intensity !== null && `${showReal(intensity)} FLOP per byte`,
      dram_intensity !== null && `${showReal(dram_intensity)} per byte that reaches device memory`,
      limit && `limited by ${limit}`,
    ].filter(Boolean).join(", "))));
  const box = element("div", { class: "chart" }, element("h3", {}, roofs.device), holder, key, status);
  document.getElementById("roofline-charts").append(box);
  keepDrawn(holder, () => holder.replaceChildren(rooflineChart(holder.clientWidth, roofs, status)));
}
