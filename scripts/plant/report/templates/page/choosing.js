// The reader's choice of tags, time, disturbance and period, and all that follows it.
const MOST_TAGS = 8, MOST_FOUND = 12;
const overTime = [...figures.keys()].filter(div => figures.get(div).layout.xaxis?.type === "date");
const episodeRows = [...document.querySelectorAll("#episodes tbody tr")], [search, found, viewMenu] = ["search", "found", "view"].map(byId);
const ranges = [...viewMenu.options].slice(0, -1).map(option => option.value.split(",").map(time => wall(Date.parse(time))));
const shortText = ms => toText(ms).replace(/(:00)?\.000$/, "").replace(" ", "T");
let periods, drawnRange;

const chosenTags = () => view.read().has("tag") ? [...new Set(view.all("tag"))].filter(name => places.has(name)).slice(-MOST_TAGS) : opening;
const chooseTags = (names, more = {}) => view.set({tag: names.length ? names.slice(-MOST_TAGS) : [""], ...more});
const asRange = range => ({from: range && shortText(Math.round(range[0])), to: range && shortText(Math.round(range[1]))});

function chosenRange() {
  const asked = ["from", "to"].map(end => toMs(view.get(end) ?? "?")), [start, end] = asked[0] < asked[1] ? asked : ranges[0];
  return end > start ? [start, end] : [start - 1000, end + 1000];
}

function showEpisode(row) {
  const [start, end] = [row.dataset.start, row.dataset.end].map(time => wall(Date.parse(time)));
  const room = Math.max(end - start, 20 * segments[0].interval);
  chooseTags(JSON.parse(row.dataset.tags), {episode: row.dataset.episode, ...asRange([start - room, end + room])});
  goTo(byId("trends"));
}

function tellEpisode() {
  const place = episodeRows.findIndex(row => row.dataset.episode === view.get("episode")), cells = episodeRows[place]?.cells;
  episodeRows.forEach((row, other) => row.classList.toggle("current", other === place));
  byId("chosen").hidden = !cells;
  if (!cells) return;
  byId("chosen").firstChild.textContent = `${cells[0].textContent}: ${cells[3].textContent}`;
  for (const [id, row] of [["earlier", episodeRows[place - 1]], ["later", episodeRows[place + 1]]]) {
    Object.assign(byId(id), {disabled: !row, onclick: () => (showEpisode(row), byId(id).focus({preventScroll: true}))});
  }
}

function listFound() {
  const words = search.value.toLowerCase().split(/\s+/).filter(Boolean), chosen = chosenTags(), sought = words.join(" ");
  const isExact = tag => [tag.name, tag.label].some(text => text.toLowerCase() === sought);
  const fitting = tags.filter(tag => words.every(word => `${tag.name} ${tag.label} ${tag.unit}`.toLowerCase().includes(word)));
  const shown = fitting.sort((a, b) => isExact(b) - isExact(a)).slice(0, MOST_FOUND);
  const add = tag => (chooseTags([...chosen.filter(name => name !== tag.name), tag.name]), search.value = "", search.focus(), found.hidden = true);
  const entry = tag => make("button", {onclick: () => add(tag)}, tag.label, make("span", {className: "note"}, tag.label.includes(tag.name) ? "" : ` ${tag.name}`));
  const more = fitting.length > shown.length ? `And ${figure(fitting.length - shown.length, 9)} more. Type more of the name.` : "";
  found.replaceChildren(...shown.map(entry), ...[more || (shown.length ? "" : "No tag has that in its name.")].filter(Boolean).map(text => make("p", {className: "note"}, text)));
  found.hidden = false;
}

function periodCell(own, place) {
  if (!own) return "";
  const [mean, low, high, total, available] = ["mean", "min", "max", "total", "availability_pct"].map(name => own[name][place]);
  const small = text => make("span", {className: "note"}, ` ${text}`);
  return [
    mean !== null && figure(mean, 5), mean !== null && low !== null && small(`(${figure(low)} to ${figure(high)})`),
    total !== null && make("div", {}, `total ${figure(total, 6)} ${own.total_unit ?? ""}`),
    available !== null && available < 95 && make("div", {className: "warn"}, available ? `data for ${figure(available, 2)}% of it` : "no data"),
  ];
}

function fillPeriods(names) {
  periods ??= stored(byId("periods"));
  const menu = byId("period"), table = byId("by-period");
  menu.value = Object.hasOwn(periods, view.get("by")) ? view.get("by") : menu.options[0].value;
  const period = periods[menu.value], chosen = names.map(name => tags[places.get(name)]).filter(tag => !tag.words.length);
  const heads = [menu.value[0].toUpperCase() + menu.value.slice(1), ...chosen.map(tag => [tag.label, tag.unit].filter(Boolean).join(", "))];
  table.tHead.rows[0].replaceChildren(...heads.map(head => make("th", {className: "long"}, head)));
  fill(table, period.names.map((name, place) => [name, ...chosen.map(tag => periodCell(period.tags[tag.name], place))]));
}

function render() {
  const names = chosenTags(), range = chosenRange(), drawing = [drawTrends(names, range)];
  byId("chips").replaceChildren(...names.map(name => make("button", {
    className: "chip", title: "Take this tag away", onclick: () => (chooseTags(names.filter(other => other !== name)), goTo(byId("chips"))),
  }, `${tags[places.get(name)].label} ×`)));
  viewMenu.selectedIndex = [...ranges, range].findIndex(each => String(each) === String(range));
  tellEpisode();
  if (byId("period")) fillPeriods(names);
  if (drawnRange !== (drawnRange = String(range))) {
    const xaxis = {type: "date", range: range.map(toText)};
    drawing.push(...overTime.filter(div => div.id !== "trend").map(div => draw(div, undefined, div.id === "score" ? {xaxis, shapes: shading(range)} : {xaxis})));
  }
  return Promise.all(drawing);
}

await Promise.all([view.follow(render), ...[...figures.keys()].filter(div => !overTime.includes(div)).map(div => draw(div))]);
const zoomTo = range => (drawnRange = null, view.set({...asRange(range), ...range ? {} : {episode: null}}));
for (const div of overTime) {
  div.on("plotly_relayout", change => "xaxis.range[0]" in change ? zoomTo(div.layout.xaxis.range.map(toMs))
    : ("xaxis.autorange" in change || "xaxis.range" in change) && zoomTo(null));
  div.on("plotly_doubleclick", () => zoomTo(null));
}
viewMenu.onchange = () => view.set({episode: null, ...asRange(viewMenu.selectedIndex ? ranges[viewMenu.selectedIndex] : null)});
for (const row of episodeRows) row.querySelector("button").onclick = () => showEpisode(row);
for (const link of document.querySelectorAll("[data-tag]")) link.onclick = () => {
  chooseTags([link.dataset.tag], {episode: null, ...asRange(null)});
  goTo(byId("trends"));
};
if (byId("period")) byId("period").onchange = event => view.set({by: event.target.value});
search.oninput = search.onclick = listFound;
search.onkeydown = found.onkeydown = event => {
  if (event.key === "Escape") search.focus(), found.hidden = true;
  if (event.key === "Enter" && event.target === search && !found.hidden) found.querySelector("button")?.click();
  if (!["ArrowDown", "ArrowUp"].includes(event.key)) return;
  event.preventDefault();
  if (found.hidden) listFound();
  const stops = [search, ...found.querySelectorAll("button")];
  stops[stops.indexOf(event.target) + (event.key === "ArrowDown" ? 1 : -1)]?.focus();
};
addEventListener("click", event => { if (event.target !== search && !found.contains(event.target)) found.hidden = true; });
