// The record's rows, times and tags. Every time here is what the site's clocks showed, unless it is said to be UTC.
const {segments, spans, stops, events, buckets, periods, state, offsets, tags, opening, live} = await stored(byId("record"));
const ahead = utc => (offsets.findLast(([from]) => from <= utc) ?? offsets[0])[1];
const wall = utc => utc + ahead(utc);
// When the clocks first showed a time.
const inUtc = time => Math.min(...offsets.map(([from, offset], place) => {
  const utc = place ? Math.max(time - offset, from) : time - offset;
  return utc < (offsets[place + 1]?.[0] ?? Infinity) ? utc : Infinity;
}));
// Where the clocks go back within a span, it covers both passes of the repeated hour.
function wallSpan([start, end]) {
  const changes = offsets.map(([from]) => from).filter(from => start < from && from <= end);
  return extent([start, end, ...changes.flatMap(from => [from - 1, from])].map(wall));
}

// The place of the first item that passes, where all the later ones pass too.
function firstThat(items, passes) {
  let low = 0, high = items.length;
  while (low < high) passes(items[low + high >> 1]) ? high = low + high >> 1 : low = (low + high >> 1) + 1;
  return low;
}

const addedUp = (steps, total = 0) => steps.map(step => total += step);
const rowCount = segments.at(-1).offset + segments.at(-1).rows;
const segmentOf = row => segments[firstThat(segments, ({offset}) => offset > row) - 1];
const utcOf = (row, {start, offset, interval} = segmentOf(row)) => start + (row - offset) * interval;

// As the clocks showed it, with their offset if they showed that time twice.
function clockText(utc) {
  const time = wall(utc), minutes = Math.abs(ahead(utc)) / 60_000, comesTwice = offsets.filter(([, offset]) => wall(time - offset) === time && offset !== ahead(utc)).length;
  return shortText(time) + (comesTwice ? `${ahead(utc) < 0 ? "-" : "+"}${[Math.floor(minutes / 60), minutes % 60].map(part => String(part).padStart(2, "0")).join(":")}` : "");
}
const fromClockText = text => /:\d\d[-+]\d\d:\d\d$/.test(text) ? Date.parse(text.replace(" ", "T")) : inUtc(toMs(text));

// Of a stretch in UTC: the first row from its start on, and the one after the last before its end.
function rowsOf([start, end]) {
  const own = segments.map(part => [start, end].map(utc => part.offset + Math.min(Math.max(Math.ceil((utc - part.start) / part.interval), 0), part.rows)));
  const inside = own.filter(([first, stop]) => first < stop);
  return inside.length ? extent(inside.flat()) : [0, 0];
}

const packed = document.querySelectorAll("script.tag"), places = new Map(tags.map((tag, place) => [tag.name, place]));
const tagOf = name => tags[places.get(name)], asOption = tag => [tag.name, isNarrow() ? tag.short : tag.label];
const isDiscrete = tag => ["state", "label"].includes(tag.kind), isQuantity = tag => ["measurement", "amount"].includes(tag.kind);
const nameWithUnit = tag => [tag.label, tag.label.includes(`${tag.unit})`) ? "" : tag.unit].filter(Boolean).join(", ");
const wordFor = (tag, value) => tag.words[Math.round(value)] ?? figure(value, 15);

function pointAt(row, value, filled) {
  const segment = segmentOf(row), utc = utcOf(row, segment);
  // A line breaks between segments, and where the clocks change.
  return {row, utc, time: wall(utc), value, filled, part: `${segment.offset} ${ahead(utc)}`};
}

// Gives a tag its `points`: all of its cells, or in a long record the extremes of each bucket, and then its `samples` too.
async function load(tag) {
  if (tag.points) return;
  const own = await stored(packed[places.get(tag.name)]);
  const samples = buckets?.samples.map((row, place) => pointAt(row, own.buckets.sample[place], own.buckets.is_sample_filled[place]));
  Object.assign(tag, own, {samples, points: addedUp(own.steps).map((row, place) => pointAt(row, own.values[place], own.filled[place]))});
}

const between = (points, rows) => points.slice(...rows.map(edge => firstThat(points, ({row}) => row >= edge)));
const hasEveryCell = (tag, rows) => between(tag.points, rows).length === rows[1] - rows[0];

// The same rows of some tags: all, or else a random sample. The extremes that a thinned line keeps would be no fair one.
function cellsOf(some, rows) {
  const isSample = !some.every(tag => hasEveryCell(tag, rows));
  return {isSample, cells: some.map(tag => between(isSample ? tag.samples : tag.points, rows))};
}

// A value that stands until the next is as good as a reading.
const isReal = (tag, cell) => cell.value !== null && (!cell.filled || tag.is_held && tag.is_slow);

// Each run of cells that the page knows of, by the count, the mean and the SD of those that have a value.
function runsOf(tag, rows) {
  if (hasEveryCell(tag, rows)) return between(tag.points, rows).map(({row, value, filled}) => ({first: row, stop: row + 1, known: +(value !== null), filled, mean: value, sd: 0}));
  const edges = [...buckets.firsts, rowCount], runs = buckets.firsts.map((first, place) => ({first, stop: edges[place + 1], place}));
  const first = Math.min(firstThat(runs, run => run.first + run.stop >= 2 * rows[0]), firstThat(runs, run => run.stop >= rows[1]));
  const stop = Math.max(firstThat(runs, run => run.first + run.stop > 2 * rows[1]), first + 1), {known, filled, mean, sd} = tag.buckets;
  return runs.slice(first, stop).map(({first, stop, place}) => ({first, stop, known: known[place], filled: filled[place], mean: mean[place], sd: sd[place] ?? 0}));
}
