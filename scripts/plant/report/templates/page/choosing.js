// The reader's choice of tags, time and disturbance, and all that follows it.
const MOST_TAGS = 8;
const overTime = charts.filter(div => figures.get(div).layout.xaxis?.type === "date");
const episodeRows = [...document.querySelectorAll("#episodes tbody tr")], viewMenu = byId("view");
const ranges = [...viewMenu.options].slice(0, -1).map(option => wallSpan(option.value.split(",").map(Date.parse)));
const whole = ranges[viewMenu.querySelector("[data-whole]").index];
const recorded = extent([...ranges.flat(), wall(utcOf(rowCount - 1) + segments.at(-1).interval)]);
const lastDrawn = new Map();  // for each part of the page, what it was last drawn from

const chosenTags = () => view.read().has("tag") ? [...new Set(view.all("tag"))].filter(name => places.has(name)).slice(-MOST_TAGS) : opening;
const chooseTags = (names, more = {}) => view.set({tag: names.length ? names.slice(-MOST_TAGS) : [""], ...more});
const asRange = range => ({from: range && asInput(Math.round(range[0])), to: range && asInput(Math.round(range[1]))});
const asSelection = stretch => ({start: stretch && clockText(stretch[0]).replace(" ", "T"), end: stretch && clockText(stretch[1]).replace(" ", "T")});
const select = stretch => view.set(asSelection(stretch)), selection = () => asked(["start", "end"], fromClockText);

function asked(names, read) {
  const ends = names.map(name => read(view.get(name) ?? "?"));
  return ends[0] < ends[1] && ends.every(isFinite) ? ends : null;
}

function chosenRange() {
  const [start, end] = asked(["from", "to"], toMs) ?? ranges[0];
  return end > start ? [start, end] : [start - 1000, end + 1000];
}

// A view of the record ends at its last cell, which the stretch must hold too. Its ends are as round as the grid's instants.
function chosenStretch() {
  const range = chosenRange(), last = segments.find(({end}) => Math.abs(wall(end) - range[1]) < 1);
  return selection() ?? onTheGrid([inUtc(range[0]), last ? last.end + last.interval : inUtc(range[1])]);
}

function onTheGrid(range) {
  const {interval} = segments.at(-1), step = [60_000, 1000].find(size => size <= interval) ?? 1, [start, end] = range.map(time => Math.round(time / step) * step);
  return [start, Math.max(end, start + step)];
}

function showEpisode(row) {
  const stretch = [row.dataset.start, row.dataset.end].map(Date.parse), [start, end] = wallSpan(stretch);
  const room = Math.max(end - start, 20 * segments[0].interval);
  chooseTags(JSON.parse(row.dataset.tags), {episode: row.dataset.episode ?? null, ...asRange([start - room, end + room]), ...asSelection(stretch)});
  goTo(byId("trends"));
}

function tellEpisode() {
  const place = episodeRows.findIndex(row => row.dataset.episode === view.get("episode")), current = episodeRows[place];
  episodeRows.forEach((row, other) => row.classList.toggle("current", other === place));
  byId("chosen").hidden = !current;
  if (!current) return;
  byId("chosen").firstChild.textContent = `${current.querySelector("button").textContent}: ${current.querySelector(".what").textContent}`;
  for (const [id, row] of [["earlier", episodeRows[place - 1]], ["later", episodeRows[place + 1]]]) {
    byId(id).disabled = !row;
    byId(id).onclick = () => {
      showEpisode(row);
      byId(id).focus({preventScroll: true});
    };
  }
}

function ifChanged(part, from, drawIt) {
  if (lastDrawn.get(part) === JSON.stringify([from, isNarrow()])) return [];
  lastDrawn.set(part, JSON.stringify([from, isNarrow()]));
  return drawIt();
}

function showChoices(names, range) {
  byId("chips").replaceChildren(...names.map(name => make("button", {
    className: "chip", title: "Take this tag away", onclick: () => (chooseTags(names.filter(other => other !== name)), goTo(byId("chips"))),
  }, `${tagOf(name).label} ×`)));
  viewMenu.selectedIndex = [...ranges, range].findIndex(each => String(each) === String(range));
  byId("read").ariaExpanded = byId("report").classList.toggle("open", view.read().has("report"));
  tellEpisode();
}

async function render() {
  const names = chosenTags(), range = chosenRange(), stretch = chosenStretch(), selected = selection(), pair = chosenForXy(names);
  const counted = tagOf(offer(byId("histogram-tag"), "histogram", numeric.map(asOption), (names.map(tagOf).find(tag => !isDiscrete(tag)) ?? numeric[0])?.name));
  const xaxis = {type: "date", range: range.map(toText)}, others = overTime.filter(div => div.id !== "trend"), choices = (...keys) => keys.map(view.get);
  showChoices(names, range);
  await Promise.all([...new Set([...tagsByPeriod(names), pair.x, pair.y, pair.colouring.tag, counted])].filter(Boolean).map(load));
  showStretch(names, stretch, selected);
  if (byId("period")) ifChanged("periods", [names, choices("by")], () => fillPeriods(names));
  return Promise.all([
    ifChanged("trend", [names, range, selected, choices("axes")], () => drawTrends(names, range, selected)),
    ifChanged("xy", [pair.x?.name, pair.y?.name, stretch, choices("colour")], () => drawXy(pair, stretch)),
    ifChanged("histogram", [counted?.name, stretch], () => drawHistogram(counted, stretch)),
    ifChanged("two", [names, stretch, choices("overlaid", "with", "other")], () => drawTwo(names, stretch)),
    ifChanged("others", range, () => others.map(div => draw(div, undefined, div.id === "score" ? {xaxis, shapes: shading(range)} : {xaxis}))),
    drawControl(names), drawOverlays(),
  ].flat());
}

// A drag that changes nothing in the URL must still be undone.
const afterDragging = changes => (lastDrawn.delete("trend"), lastDrawn.delete("others"), view.set(changes));
for (const div of overTime) sharedZooms.set(div, {
  bounds: recorded, narrowest: 2 * extent(segments.map(part => part.interval))[0],
  set: range => afterDragging(range ? asRange(range) : {episode: null, ...asRange(whole), ...asSelection(null)}),
  select: range => afterDragging(asSelection(onTheGrid(range.map(inUtc)))),
});
if (!touch.matches) byId("trends").querySelector(".pan").after(dragSwitch("select", "Select", "Dragging selects a stretch, and does not zoom"));
await view.follow(render);

byId("read").onclick = () => view.set({report: view.read().has("report") ? null : ""});
byId("print").onclick = () => print();
viewMenu.onchange = () => view.set({episode: null, ...asRange(viewMenu.selectedIndex ? ranges[viewMenu.selectedIndex] : null), ...asSelection(null)});
for (const row of [...episodeRows, ...document.querySelectorAll(".occurrences tbody tr")]) row.querySelector("button").onclick = () => showEpisode(row);
for (const link of document.querySelectorAll("[data-tag]")) link.onclick = () => {
  chooseTags([link.dataset.tag], {episode: null, ...asRange(whole), ...asSelection(null)});
  goTo(byId("trends"));
};
