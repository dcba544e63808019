// One test: its cycles, the curves of those that are chosen, its pulses and its repairs.
const AGES = [[92, 108, 220], [34, 168, 132], [222, 170, 20]];  // the colours of the cycles, from first to last
const FIRST_CURVES = 6, MOST_CURVES = 60;
const shownTest = () => cells.find(each => each.name === view.get("test")) ?? usual[0];
const evenly = (items, most) => items.length <= most ? items : Array.from({length: most}, (_, place) => items[Math.round(place * (items.length - 1) / (most - 1))]);

// From text such as `1, 5-8, 100`. Without any, the reference cycle and a few over the test.
function chosenCycles(cell) {
  const held = [...new Set(cell.data.curves.map(curve => curve.cycle))], text = view.get("cycles") ?? "";
  const parts = text.replace(/\s*(?:[-–]|to|\.\.)\s*/g, "-").split(/[\s,;]+/).filter(Boolean), isRange = part => /^\d+(-\d+)?$/.test(part);
  if (!parts.length) return {cycles: held.filter(cycle => cycle === cell.reference_cycle || evenly(held, FIRST_CURVES).includes(cycle)), remarks: []};
  const ranges = parts.filter(isRange).map(part => extent(part.split("-").map(Number))), isAsked = cycle => ranges.some(([first, last]) => first <= cycle && cycle <= last);
  const asked = held.filter(isAsked), lacking = ranges.filter(([first, last]) => !held.some(cycle => first <= cycle && cycle <= last)).map(range => [...new Set(range)].join("–"));
  return {cycles: evenly(asked, MOST_CURVES), remarks: [
    !parts.every(isRange) && `“${parts.find(part => !isRange(part))}” is no cycle. Write numbers or ranges, such as 1, 10-12, 100.`,
    lacking.length && `There is no curve of cycle ${some(lacking)} here.`,
    asked.length > MOST_CURVES && `${MOST_CURVES} of those ${figure(asked.length, 9)} are drawn.`,
  ]};
}

function ageColour(share) {
  const place = Math.min(Math.floor(2 * share), 1), within = 2 * share - place;
  return `rgb(${AGES[place].map((value, part) => Math.round(value + within * (AGES[place + 1][part] - value)))})`;
}

// `pointsOf` gives the x and y of one half, or nothing.
function curves(cell, cycles, pointsOf) {
  const own = cell.data.curves.filter(curve => cycles.includes(curve.cycle)).map(curve => ({...curve, points: pointsOf(curve)})).filter(({points}) => points);
  return own.map(({cycle, direction, points: [x, y]}) => ({
    x, y, mode: "lines", name: `cycle ${cycle}${cycle === cell.reference_cycle ? ", the reference" : ""}`, legendgroup: `${cycle}`, meta: {label: `cycle ${cycle}, ${direction}`},
    showlegend: direction === "discharge" || own.filter(other => other.cycle === cycle).length === 1,
    line: {color: ageColour(cycles.indexOf(cycle) / Math.max(cycles.length - 1, 1)), width: cycle === cell.reference_cycle ? 2.5 : 1.5, dash: direction === "charge" ? "dot" : "solid"},
  }));
}

const dQdV = factor => ({slopes, first_volts, step_volts}) => slopes && [slopes.map((_, place) => +(first_volts + place * step_volts).toFixed(6)), times(slopes, factor)];

const dVdQ = factor => ({slopes, step_volts}) => {
  let passed = 0;
  const least = 1e-6 * Math.max(...slopes?.map(Math.abs) ?? []);
  return slopes && [slopes.map(slope => factor * ((passed += slope * step_volts) - slope * step_volts / 2)), slopes.map(slope => Math.abs(slope) > least ? 1 / slope / factor : null)];
};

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

function fillCycles(cell, cycles, unit) {
  const own = cell.data.cycles, held = new Set(cell.data.curves.map(curve => curve.cycle)), fixed = value => value === null ? "" : `${value.toFixed(2)}%`;
  const box = cycle => make("label", {}, make("input", {type: "checkbox", value: cycle, checked: cycles.includes(cycle), disabled: !held.has(cycle)}), ` ${cycle}`);
  if (byId("by-cycle").dataset.test !== (byId("by-cycle").dataset.test = cell.name)) fill(byId("by-cycle"), own.number.map((cycle, place) => [
    box(cycle), ...["charge", "discharge"].map(way => withUnit(own[way][place] * UNITS[unit].of(cell), unit, 5)), ...["coulombic", "energy", "retention"].map(name => fixed(own[name][place])),
    [cycle === cell.reference_cycle && "the reference", own.kind[place] === "check-up" && "a check-up", own.remark[place]].filter(Boolean).join("; "),
  ]));
  for (const each of byId("by-cycle").querySelectorAll("input")) each.checked = cycles.includes(Number(each.value));
  byId("cycles-left-out").textContent = own.number.length < cell.cycles ? `These are ${figure(own.number.length, 9)} of its ${plural(cell.cycles, "cycle")}. performance.csv has all.` : "";
}

function showTest() {
  const cell = shownTest(), {repairs, curves_left_out} = cell.data, {cycles, remarks} = chosenCycles(cell);
  const unit = plainUnit([cell]), factor = UNITS[unit].of(cell), slopes = curves(cell, cycles, dVdQ(factor));
  offer(byId("test"), "test", cells.map(({name}) => [name, name]), cell.name);
  byId("about").textContent = about(cell);
  Object.assign(byId("cycles"), {value: view.get("cycles") ?? "", placeholder: cycles.join(", ")});
  byId("cycles-note").textContent = [
    ...remarks, curves_left_out && `The page has no room for the curves of ${plural(curves_left_out, "cycle")} of this test. Name any in battery_curve_cycles, and build again.`,
  ].filter(Boolean).join(" ");
  fillCycles(cell, cycles, unit);
  byId("repairs").hidden = !(byId("sound").hidden = repairs.length > 0);
  fill(byId("repairs"), repairs.map(row => [row.repair, row.detail.replace(/`([^`]*)`/g, "“$1”"), figure(row.records, 12), `${row.file}, line ${row.first_line}`]));
  return [
    draw(byId("voltage"), curves(cell, cycles, ({capacity, volts}) => [times(capacity, factor), volts]), axes(unit, "V"), cell.name),
    draw(byId("dQ/dV"), curves(cell, cycles, dQdV(factor)), axes("V", `${unit}/V`), cell.name),
    draw(byId("dV/dQ"), slopes, axes(unit, `V/${unit}`, {yaxis: middleRange(slopes)}), cell.name),
    drawPulses(cell),
  ];
}

byId("cycles").onchange = ({target}) => view.set({cycles: target.value.trim() || null});
byId("by-cycle").onchange = ({target}) => {
  const others = chosenCycles(shownTest()).cycles.filter(cycle => cycle !== Number(target.value));
  view.set({cycles: [...others, ...target.checked ? [Number(target.value)] : []].sort((a, b) => a - b).join(", ") || null});
};
for (const cell of cells) cell.row.querySelector("button")?.addEventListener("click", () => view.set({test: cell.name}).then(() => goTo(byId("mended"))));
if (byId("groups")) drawGroups();
await view.follow(async () => {
  await Promise.all([...ticked(), shownTest()].map(cell => cell.load()));
  return Promise.all([...compare(), ...showTest()]);
});
