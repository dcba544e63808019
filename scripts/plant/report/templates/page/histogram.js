// How often one tag had each value in the stretch.
const MOST_BINS = 40;

// Of a round width, and no narrower than the steps in which the sensor reads.
function binsOf(values) {
  const distinct = [...new Set(values)].sort((a, b) => a - b), [low, high] = [distinct[0], distinct.at(-1)];
  const step = distinct.length > 1 ? extent(distinct.slice(1).map((value, place) => value - distinct[place]))[0] : 1;
  const least = Math.max((high - low) / Math.min(MOST_BINS, 2 * Math.sqrt(values.length)), 0.999 * step), power = 10 ** Math.floor(Math.log10(least));
  const width = power * [1, 2, 5, 10].find(factor => factor * power >= least), binOf = value => Math.floor(value / width + 1e-6), first = binOf(low);
  const counts = Array(binOf(high) - first + 1).fill(0);
  for (const value of values) counts[binOf(value) - first]++;
  return counts.map((count, place) => ({count, from: (first + place) * width, to: (first + place + 1) * width}));
}

function drawHistogram(tag, stretch) {
  const {isSample, cells: [all]} = tag ? cellsOf([tag], rowsOf(stretch)) : {cells: [[]]};
  const values = all.filter(cell => isReal(tag, cell)).map(cell => cell.value).sort((a, b) => a - b);
  byId("histogram-note").textContent = "";
  if (!values.length) return draw(byId("histogram"), []);
  const bins = binsOf(values), shares = bins.map(bin => 100 * bin.count / values.length), [lower, median, upper] = [0.05, 0.5, 0.95].map(share => values[Math.round(share * (values.length - 1))]);
  byId("histogram-note").textContent = `${sampleNote(values.length, isSample)} of the stretch.`
    + (isQuantity(tag) ? ` The median is ${withUnit(median, tag.unit, 7)}, and nine in ten lie from ${figure(lower, 7)} to ${figure(upper, 7)}.` : "");
  const text = bins.map((bin, place) => asText(`${percent(shares[place] / 100)} from ${figure(bin.from, 12)} up to ${withUnit(bin.to, tag.unit, 12)}`));
  return draw(byId("histogram"), [
    {type: "bar", x: bins.map(bin => (bin.from + bin.to) / 2), y: shares, width: 0.95 * (bins[0].to - bins[0].from), text, textposition: "none", hovertemplate: "%{text}<extra></extra>", marker: {color: BLUE}},
    ...tag.limits.filter(limit => limit !== null).map((limit, place) =>
      ({x: [limit, limit], y: [0, Math.max(...shares)], name: "limit", showlegend: !place, mode: "lines", hoverinfo: "skip", line: {color: RED, dash: "dot", width: 1.3}})),
  ], {xaxis: {title: titleOf(tag)}, yaxis: {title: {text: "% of the cells"}, fixedrange: true}}, tag.label);
}
