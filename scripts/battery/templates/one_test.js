// Overlays the cells that are ticked, and shows one test's curves, pulses and repairs.
const FIRST_TICKED = 6, MOST_NAMED = 16, SMALL_AH = 0.1;
const AGES = [[92, 108, 220], [34, 168, 132], [222, 170, 20]];  // the colours of a test's cycles, from first to last
const scripts = document.querySelectorAll("script.test"), rows = byId("cells").tBodies[0].rows;
const cells = (await stored(byId("facts"))).map((facts, place) => ({
  ...facts, name: `${facts.device_id} · ${facts.test_id}`, row: rows[place], box: rows[place].querySelector("input"),
  async load() { this.data ??= await stored(scripts[place]); },
}));
const groups = [...new Set(cells.map(cell => cell.group).filter(Boolean))];
const cycled = cells.filter(cell => cell.complete_cycles), usual = cycled.length ? cycled : cells;
const units = ["Ah", ...[["mAh/g", "mass_mg"], ["mAh/cm²", "area_cm2"]].filter(([, size]) => cells.some(cell => cell[size])).map(([unit]) => unit)];
const axes = (x, y, more = {}) => ({xaxis: {title: {text: x}, ...more.xaxis}, yaxis: {title: {text: y}, ...more.yaxis}});
const times = (values, factor) => values.map(value => value === null ? null : value * factor);
const inMilli = some => some.every(cell => cell.data.cycles.Ah.every(value => value < SMALL_AH));

function ticked() {
  const names = new Set(view.all("cell"));
  return names.size ? cells.filter(cell => names.has(cell.name)) : usual.slice(0, FIRST_TICKED);
}
const tick = some => view.set({cell: some.length ? some.map(cell => cell.name) : [""]});

// Cells of one group share a colour, and an entry in the legend.
function colourOf(cell, chosen) {
  const loose = chosen.filter(other => !other.group), shown = groups.filter(group => chosen.some(other => other.group === group));
  return PALETTE[(cell.group ? shown.indexOf(cell.group) : shown.length + loose.indexOf(cell)) % PALETTE.length];
}

function overlay(chosen, measure, factor) {
  const named = new Set();
  return chosen.flatMap(cell => {
    const {number, kind, [measure]: values} = cell.data.cycles, color = colourOf(cell, chosen), name = cell.group ?? cell.name;
    const trace = (wanted, style) => {
      const kept = [...number.keys()].filter(place => kind[place] === wanted && values[place]);
      const [x, y] = [kept.map(place => number[place]), kept.map(place => values[place] * factor)];
      const showlegend = kept.length > 0 && !named.has(name) && named.size < MOST_NAMED && Boolean(named.add(name));
      const hovertemplate = `${asText(cell.name).replaceAll("%", "&#37;")}<br>cycle %{x}: %{y:.5~g} ${wanted ?? ""}<extra></extra>`;
      return {x, y, name: asText(name.length > 36 ? "…" + name.slice(-35) : name), legendgroup: name, showlegend, hovertemplate, ...style};
    };
    return [
      trace(null, {mode: number.length > 150 ? "lines" : "lines+markers", line: {color, width: 1.5}, marker: {size: 5}}),
      trace("check-up", {mode: "markers", marker: {color, symbol: "diamond", size: 8}}),
      trace("at another rate or limit", {mode: "markers", marker: {color, symbol: "square", size: 7}}),
      trace("partial", {mode: "markers", marker: {color, symbol: "circle-open", size: 7}}),
    ].filter(({x}) => x.length);
  });
}

function compare() {
  const chosen = ticked(), unit = units.includes(view.get("unit")) ? view.get("unit") : "Ah";
  for (const cell of cells) {
    cell.box.checked = chosen.includes(cell);
    cell.row.querySelector(".swatch").style.color = cell.box.checked ? colourOf(cell, chosen) : "transparent";
  }
  byId("unit").value = unit;
  const isMilli = unit === "Ah" && inMilli(chosen), subject = chosen.map(cell => cell.name).join(", ");
  const xaxis = chosen.every(cell => cell.cycles < 10) ? {dtick: 1} : {};
  const charts = [["capacity", unit, isMilli ? "mAh" : unit], ...["retention", "coulombic", "energy"].map(id => [id, id, "%"])];
  return charts.map(([id, measure, title]) =>
    draw(byId(id), overlay(chosen, measure, id === "capacity" && isMilli ? 1000 : 1), axes("cycle", title, {xaxis}), subject));
}

function ageColour(share) {
  const place = Math.min(Math.floor(2 * share), 1), within = 2 * share - place;
  return `rgb(${AGES[place].map((value, part) => Math.round(value + within * (AGES[place + 1][part] - value)))})`;
}

function curves(cell, kind, [xFactor, yFactor]) {
  const own = cell.data.curves.filter(curve => curve.kind === kind), cycles = [...new Set(own.map(curve => curve.cycle))];
  return own.map(({cycle, direction, x, y}) => ({
    x: times(x, xFactor), y: times(y, yFactor), mode: "lines", name: `cycle ${cycle}`, legendgroup: `${cycle}`,
    showlegend: direction === "discharge" || own.filter(other => other.cycle === cycle).length === 1,
    line: {color: ageColour(cycles.indexOf(cycle) / Math.max(cycles.length - 1, 1)), width: 1.5, dash: direction === "charge" ? "dot" : "solid"},
  }));
}

// dV/dQ has no bound at a curve's ends, where little charge passes, so the middle of the charge sets the scale.
function middleRange(traces) {
  const middle = traces.flatMap(({x, y}) => y.filter((value, place) => value !== null && Math.abs(x[place] / x.at(-1) - 0.5) < 0.42));
  return middle.length ? {range: [1.2 * Math.min(0, ...middle), 1.2 * Math.max(0, ...middle)]} : {};
}

function drawPulses(cell) {
  const {state_of_charge__pct: states, net_charge__Ah: net, current__A: amps, first_resistance__Ohm: first, ...timed} = cell.data.pulses;
  const measured = Object.entries(timed).filter(([, ohms]) => ohms.some(Boolean)).map(([name, ohms]) => [`after ${name.split("_")[1].replace("s", " s")}`, ohms]);
  const hasState = states.every(state => state !== null), isMilli = first.every(ohms => ohms < 1);
  const traces = (measured.length ? measured : [["at the first record", first]]).map(([name, ohms], place) => ({
    x: hasState ? states : net, y: times(ohms, isMilli ? 1000 : 1), name, mode: "markers",
    marker: {color: PALETTE[place % PALETTE.length], size: 8, symbol: amps.map(value => value > 0 ? "triangle-up" : "triangle-down")},
  }));
  return draw(byId("pulses"), traces, axes(hasState ? "state of charge, %" : "net charge since the start, Ah", isMilli ? "mΩ" : "Ω"), cell.name);
}

function about(cell) {
  const sizes = [["mass_mg", "mg of active material"], ["area_cm2", "cm²"], ["nominal_Ah", "Ah nominal"]].filter(([name]) => cell[name])
    .map(([name, words]) => `${figure(cell[name])} ${words}${cell.sizes_from_file?.includes(name) ? " (from its file)" : ""}`);
  return [
    {"undated": "This test is undated.", "date only": `It began on ${cell.start}, at a time that its file does not give.`}[cell.clock],
    `It has ${cell.cycles} ${cell.cycles === 1 ? "cycle" : "cycles"}, ${cell.complete_cycles} complete.`,
    cell.complete_cycles && `A cycle is ${cell.cycle_is}. Efficiency is ${cell.efficiency_is}.`,
    cell.reference_cycle !== null && `Retention is against cycle ${cell.reference_cycle}.`,
    sizes.length && `The cell has ${sizes.join(", ")}.`,
    cell.data.pulse_count > cell.data.pulses.current__A.length && `Some of its ${figure(cell.data.pulse_count, 9)} pulses are drawn.`,
  ].filter(Boolean).join(" ");
}

const shownTest = () => cells.find(each => each.name === view.get("test")) ?? usual[0];

function showTest() {
  const cell = shownTest(), {repairs} = cell.data;
  const [unit, factor] = inMilli([cell]) ? ["mAh", 1000] : ["Ah", 1], slopes = curves(cell, "dV/dQ", [factor, 1 / factor]);
  byId("test").selectedIndex = cells.indexOf(cell);
  byId("about").textContent = about(cell);
  byId("repairs").hidden = !(byId("sound").hidden = repairs.length > 0);
  fill(byId("repairs"), repairs.map(row => [row.repair, row.detail, figure(row.records, 12), `${row.file}, line ${row.first_line}`]));
  return [
    draw(byId("voltage"), curves(cell, "voltage", [factor, 1]), axes(unit, "V"), cell.name),
    draw(byId("dQ/dV"), curves(cell, "dQ/dV", [1, factor]), axes("V", `${unit}/V`), cell.name),
    draw(byId("dV/dQ"), slopes, axes(unit, `V/${unit}`, {yaxis: middleRange(slopes)}), cell.name),
    drawPulses(cell),
  ];
}

byId("unit").append(...units.map(unit => make("option", {}, unit)));
byId("units").hidden = units.length === 1;
byId("unit").onchange = event => view.set({unit: event.target.value});
byId("test").onchange = event => view.set({test: cells[event.target.selectedIndex].name});
byId("cells").onchange = () => tick(cells.filter(cell => cell.box.checked));
byId("all").onclick = () => tick(cells.filter(cell => !cell.row.hidden));
byId("none").onclick = () => tick([]);
for (const button of document.querySelectorAll(".group")) button.onclick = () => tick(cells.filter(cell => cell.group === button.value));
byId("search").oninput = event => {
  const words = event.target.value.toLowerCase().split(/\s+/);
  for (const cell of cells) cell.row.hidden = !words.every(word => `${cell.name} ${cell.group ?? ""}`.toLowerCase().includes(word));
  arrange(byId("cells"));
};
await view.follow(async () => {
  await Promise.all([...ticked(), shownTest()].map(cell => cell.load()));
  return Promise.all([...compare(), ...showTest()]);
});
