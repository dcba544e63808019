// Overlays the cells that are ticked, and each group's mean.
const FIRST_TICKED = 6, MOST_NAMED = 16, SMALL_AH = 0.1, MOST_MARKED = 40, END_OF_LIFE = 80;
const DASHES = ["solid", "dash", "dot", "dashdot"], SHADES = [0, -0.35, 0.35];  // which tell a group's cells apart
const scripts = document.querySelectorAll("script.test"), rows = byId("cells").tBodies[0].rows;
const {facts, bands} = await stored(byId("facts"));
const cells = facts.map((own, place) => ({
  ...own, name: `${own.device_id} · ${own.test_id}`, row: rows[place], box: rows[place].querySelector("input"),
  async load() { this.data ??= await stored(scripts[place]); },
}));
const groups = [...new Set(cells.map(cell => cell.group).filter(Boolean))];
// The worn ones first, of which the headline speaks.
const cycled = cells.filter(cell => cell.complete_cycles), usual = (cycled.length ? cycled : cells).toSorted((a, b) => (a.cycles_to_80_pct ?? 1e9) - (b.cycles_to_80_pct ?? 1e9));
// What one Ah of a cell is in each unit, and what that needs.
const UNITS = {
  "Ah": {of: () => 1}, "mAh": {of: () => 1000},
  "mAh/g": {of: cell => cell.mass_mg && 1e6 / cell.mass_mg, needs: "mass_mg"}, "mAh/cm²": {of: cell => cell.area_cm2 && 1e3 / cell.area_cm2, needs: "area_cm2"},
};
const axes = (x, y, more = {}) => ({xaxis: {title: {text: x}, ...more.xaxis}, yaxis: {title: {text: y}, ...more.yaxis}});
const times = (values, factor) => values.map(value => value === null || !factor ? null : value * factor);
const plainUnit = some => some.every(cell => cell.data.cycles[cell.capacity_is].every(value => value < SMALL_AH)) ? "mAh" : "Ah";
const some = (names, most = 5) => names.slice(0, most).join(", ") + (names.length > most ? ` and ${names.length - most} more` : "");

function ticked() {
  const names = new Set(view.all("cell")), first = new Set(usual.slice(0, FIRST_TICKED));
  return cells.filter(cell => names.size ? names.has(cell.name) : first.has(cell));
}
const tick = chosen => view.set({cell: chosen.length ? chosen.map(cell => cell.name) : [""]});
const colourOf = group => PALETTE[groups.indexOf(group) % PALETTE.length];

function shaded(colour, share) {
  const parts = colour.match(/\w\w/g).map(part => parseInt(part, 16));
  return `rgb(${parts.map(part => Math.round(part + share * (share > 0 ? 255 - part : part)))})`;
}

// A cell of a group has the same line whichever others are ticked.
function lineOf(cell, chosen) {
  if (!cell.group) return {color: PALETTE[(groups.length + chosen.filter(other => !other.group).indexOf(cell)) % PALETTE.length], dash: "solid"};
  const place = cells.filter(other => other.group === cell.group).indexOf(cell);
  return {color: shaded(colourOf(cell.group), SHADES[place % SHADES.length]), dash: DASHES[place % DASHES.length]};
}

function overlay(chosen, valuesOf, unit) {
  const isByCell = chosen.length <= MOST_NAMED, named = new Set();
  return chosen.flatMap(cell => {
    const {number, kind} = cell.data.cycles, values = valuesOf(cell), {color, dash} = lineOf(cell, chosen);
    const name = isByCell && cell.group ? `${cell.name} (${cell.group})` : cell.group ?? cell.name;
    const trace = (wanted, style) => {
      const kept = [...number.keys()].filter(place => kind[place] === wanted && values[place]);
      const showlegend = kept.length > 0 && !named.has(name) && named.size < MOST_NAMED && Boolean(named.add(name));
      const meta = {label: asText([cell.name, wanted].filter(Boolean).join(", ")), unit};
      return {x: kept.map(place => number[place]), y: kept.map(place => +values[place].toPrecision(6)), name: asText(name), legendgroup: name, showlegend, meta, ...style};
    };
    const isSparse = number.length <= MOST_MARKED || kind.filter(each => each === null).length < 2;
    return [
      trace(null, {mode: isSparse ? "lines+markers" : "lines", line: {color, dash, width: 1.6}, marker: {size: 4}}),
      trace("check-up", {mode: "markers", marker: {color, symbol: "diamond", size: 8}}),
      trace("at another rate or limit", {mode: "markers", marker: {color, symbol: "square", size: 7}}),
      trace("partial", {mode: "markers", marker: {color, symbol: "circle-open", size: 7}}),
    ].filter(({x}) => x.length);
  });
}

const withEndOfLife = traces => !traces.length ? [] : [...traces, {
  x: extent(traces.flatMap(({x}) => x)), y: [END_OF_LIFE, END_OF_LIFE], name: "80%", mode: "lines", hoverinfo: "skip", line: {color: PALETTE[7], dash: "dot", width: 1.3},
}];

function drawCapacity(chosen, xaxis, subject) {
  const units = Object.keys(UNITS).filter(unit => cells.some(UNITS[unit].of)), unit = offer(byId("unit"), "unit", units.map(each => [each, each]), plainUnit(chosen));
  const theirs = new Set(chosen.map(cell => cell.capacity_is)), ways = ["discharge", "charge", ...theirs.size > 1 ? ["each cell's own"] : []];
  const way = offer(byId("way"), "way", ways.map(each => [each, each]), theirs.size > 1 ? ways.at(-1) : [...theirs][0] ?? ways[0]);
  const valuesOf = cell => times(cell.data.cycles[way] ?? cell.data.cycles[cell.capacity_is], UNITS[unit].of(cell)), names = test => some(chosen.filter(test).map(cell => cell.name));
  const [unsized, empty] = [names(cell => !UNITS[unit].of(cell)), names(cell => UNITS[unit].of(cell) && !valuesOf(cell).some(Boolean))];
  byId("undrawn").textContent = [
    way === ways[2] && `It is the charge for ${names(cell => cell.capacity_is === "charge")}, and the discharge for the rest.`,
    unsized && `Not drawn, for lack of ${UNITS[unit].needs} in battery_files: ${unsized}.`, empty && `Not drawn, since no cycle has this capacity: ${empty}.`,
  ].filter(Boolean).join(" ");
  return draw(byId("capacity"), overlay(chosen, valuesOf, unit), axes("cycle", `${way} capacity, ${unit}`, {xaxis}), subject);
}

function compare() {
  const chosen = ticked(), subject = chosen.map(cell => cell.name).join(", "), xaxis = chosen.every(cell => cell.cycles < 10) ? {dtick: 1} : {};
  for (const cell of cells) {
    const {color, dash} = (cell.box.checked = chosen.includes(cell)) ? lineOf(cell, chosen) : {color: "transparent"};
    Object.assign(cell.row.querySelector(".stroke").style, {color, borderTopStyle: STROKES[dash] ?? ""});
  }
  return [drawCapacity(chosen, xaxis, subject), ...["retention", "coulombic", "energy"].map(id => {
    const traces = overlay(chosen, cell => cell.data.cycles[id], "%");
    return draw(byId(id), id === "retention" ? withEndOfLife(traces) : traces, axes("cycle", "%", {xaxis}), subject);
  })];
}

function drawGroups() {
  const traces = bands.flatMap(({group, cells: count, cycles: x, mean, sd}) => {
    const color = colourOf(group), edge = side => ({x, y: mean.map((value, place) => value + side * sd[place]), mode: "lines", line: {width: 0}, hoverinfo: "skip", legendgroup: group, showlegend: false});
    const text = mean.map((value, place) => `${value.toFixed(1)}${count > 1 ? ` ± ${sd[place].toFixed(1)}` : ""}%`);
    return [
      edge(-1), {...edge(1), fill: "tonexty", fillcolor: color + "30"},
      {x, y: mean, text, hovertemplate: "%{text}<extra>%{meta.label}</extra>", name: asText(`${group}, ${plural(count, "cell")}`), legendgroup: group, mode: "lines", line: {color, width: 2}},
    ];
  });
  return draw(byId("groups"), withEndOfLife(traces), {hovermode: "x", ...axes("cycle", "retention, %")});
}

// A group's whole name finds that group alone. Otherwise the words count together, and only failing that one by one.
function matching(sought) {
  const words = sought.toLowerCase().split(/\s+/).filter(Boolean), phrase = words.join(" "), textOf = cell => `${cell.name} ${cell.group ?? ""}`.toLowerCase();
  const hasWord = (cell, word) => textOf(cell).split(/[\s/_-]+/).some(own => own.startsWith(word));
  const tests = [cell => cell.group?.toLowerCase() === phrase, cell => textOf(cell).includes(phrase), cell => words.every(word => hasWord(cell, word))];
  return tests.map(test => cells.filter(test)).find(found => found.length) ?? [];
}

byId("cells").onchange = () => tick(cells.filter(cell => cell.box.checked));
byId("all").onclick = () => tick(cells.filter(cell => !cell.row.hidden));
byId("none").onclick = () => tick([]);
for (const button of document.querySelectorAll(".group")) button.onclick = () => tick(cells.filter(cell => cell.group === button.value));
byId("search").oninput = event => {
  const found = new Set(matching(event.target.value));
  for (const cell of cells) cell.row.hidden = !found.has(cell);
  arrange(byId("cells"));
};
