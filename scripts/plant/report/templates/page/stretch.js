// The figures of a stretch of time, and the lines of config that would note it. A stretch's ends are in UTC.
const SHOWN_STATES = 3, LEAST_SAMPLES = 20;
const asInput = ms => shortText(ms).replace(" ", "T");
const spanText = range => range.map(clockText).join(" up to ");

function sharesOf(tag, cells) {
  const counts = new Map();
  for (const {value} of cells) counts.set(value, (counts.get(value) ?? 0) + 1);
  return [...counts].sort((a, b) => b[1] - a[1]).map(([value, count]) => [wordFor(tag, value), count / cells.length]);
}

function directionOf(tag, cells) {
  const [east, north] = [Math.sin, Math.cos].map(part => sum(cells.map(({value}) => part(2 * Math.PI * value / tag.turn))));
  const angle = Math.atan2(east, north) * tag.turn / 2 / Math.PI;
  return Math.hypot(east, north) < 1e-9 * cells.length ? null : angle < 0 && cells.every(({value}) => value >= 0) ? angle + tag.turn : angle;
}

// A counter goes on counting through a hole, so its count at each end is read off the line between its nearest cells.
function riseOf(tag, range) {
  const points = tag.points.filter(point => point.value !== null);
  const countOf = ({row, utc, value}) => value + sum(tag.corrections.filter(([from]) => from < utc + segmentOf(row).interval / 2).map(([, amount]) => amount));
  const [start, end] = range.map(time => {
    const place = firstThat(points, ({utc}) => utc > time), [before, after] = [points[place - 1] ?? points[0], points[place] ?? points.at(-1)];
    return countOf(before) + (before === after || tag.is_held ? 0 : (countOf(after) - countOf(before)) * (time - before.utc) / (after.utc - before.utc));
  });
  return end - start;
}

// In a long record they are of whole buckets, and `covered` is the time that those cover.
function figuresOf(tag, range) {
  const asked = rowsOf(range), runs = runsOf(tag, asked), known = runs.filter(run => run.known), count = sum(known.map(run => run.known));
  if (!count) return {measured: 0};
  const rows = [runs[0].first, runs.at(-1).stop], {interval} = segmentOf(rows[1] - 1), isRounded = String(rows) !== String(asked);
  const covered = isRounded ? [utcOf(rows[0]), utcOf(rows[1] - 1) + interval] : range;
  const timeOf = (run, cells) => cells * segmentOf(run.first).interval, knownMs = sum(known.map(run => timeOf(run, run.known)));
  // An outage has no cells, and counts as missing all the same.
  const wholeMs = Math.max(sum(runs.map(run => timeOf(run, run.stop - run.first))), Math.floor((covered[1] - covered[0]) / interval) * interval);
  const filledMs = sum(known.map(run => timeOf(run, run.filled))), found = {isRounded, covered, measured: (knownMs - filledMs) / wholeMs, filled: filledMs / wholeMs};
  if (tag.kind === "counter") return {...found, total: riseOf(tag, covered), totalledMs: covered[1] - covered[0]};
  if (!isQuantity(tag)) {
    const {isSample, cells: [all]} = cellsOf([tag], rows), cells = all.filter(({value}) => value !== null);
    if (!cells.length || isSample && cells.length < LEAST_SAMPLES) return found;
    return {...found, isSample, ...isDiscrete(tag) ? {shares: sharesOf(tag, cells)} : {mean: directionOf(tag, cells)}};
  }
  const mean = sum(known.map(run => run.mean * timeOf(run, run.known))) / knownMs;
  const squares = sum(known.map(run => (run.known - 1) * run.sd ** 2 + run.known * (run.mean - mean) ** 2));
  const [lowest, highest] = extent(between(tag.points, rows).map(point => point.value).filter(value => value !== null));
  const sd = count > 1 ? (lowest === highest ? 0 : Math.sqrt(squares / (count - 1))) : null;
  return {...found, mean, lowest, highest, sd, totalledMs: knownMs, total: tag.total_per_ms && mean * knownMs / tag.total_per_ms};
}

// Enough to show a tenth of its spread.
const digitsOf = ({mean, sd}) => Math.min(Math.max(mean && sd ? Math.ceil(Math.log10(Math.abs(mean) / sd)) + 2 : 0, 5), 12);

function meanText(tag, found) {
  const shares = found.shares?.map(([word, share]) => `${word} ${percent(share)}`);
  const text = shares ? shares.slice(0, SHOWN_STATES).join(", ") + (shares.length > SHOWN_STATES ? ` and ${shares.length - SHOWN_STATES} more` : "") : withUnit(found.mean, tag.unit, digitsOf(found));
  return text && found.isSample ? `about ${text}` : text;
}

function showNote([start, end] = chosenStretch()) {
  // Whole seconds, widened so that they hold all of it.
  const [from, to] = [Math.floor(start / 1000), Math.ceil(end / 1000)].map(seconds => clockText(1000 * seconds));
  byId("note-lines").textContent = `notes:\n  - {from: ${from}, to: ${to}, label: ${JSON.stringify(byId("note-label").value.trim() || "what happened")}}`;
  byId("note-copy").textContent = "Copy";
}

function showStretch(names, stretch, isSelected) {
  const found = names.map(name => figuresOf(tagOf(name), stretch)), rounded = found.find(each => each.isRounded);
  fill(byId("stretch-figures"), names.map(tagOf).map((tag, place) => {
    const own = found[place], extremes = [own.lowest, own.highest].map(value => figure(value, Math.max(digitsOf(own), 6)));
    return [tag.label + (own.isRounded ? " *" : ""), meanText(tag, own), ...extremes, figure(own.sd, 3), withUnit(own.total, tag.total_unit, 5), percent(own.measured), own.filled ? percent(own.filled) : ""];
  }));
  byId("stretch-note").textContent = rounded ? `* This record is too long for the page to hold every cell, so these are from ${spanText(rounded.covered)}.` : "";
  [byId("stretch-from").value, byId("stretch-to").value] = stretch.map(wall).map(asInput);
  byId("stretch-zoom").hidden = byId("stretch-clear").hidden = !isSelected;
  showNote(stretch);
}

// An end that is typed past the other takes that along.
for (const [moved, id] of ["stretch-from", "stretch-to"].entries()) byId(id).onchange = ({target}) => {
  const ends = chosenStretch(), length = ends[1] - ends[0];
  ends[moved] = inUtc(toMs(target.value));
  if (target.value >= "1000") select(ends[0] < ends[1] ? ends : moved ? [ends[1] - length, ends[1]] : [ends[0], ends[0] + length]);
};
byId("stretch-zoom").onclick = () => (view.set(asRange(wallSpan(chosenStretch()))), goTo(byId("trends")));
byId("stretch-clear").onclick = () => (select(null), goTo(byId("stretch")));
byId("note-label").oninput = () => showNote();
byId("note-copy").onclick = ({target}) => {
  getSelection().selectAllChildren(byId("note-lines"));
  if (document.execCommand("copy")) target.textContent = "Copied";  // unlike navigator.clipboard, it works over plain HTTP
};
