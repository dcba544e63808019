// Two conditions side by side, with the sensors that differ most at the top.
const {conditions, normal, sensors, spread, means, sds, bars, filled} = await stored(byId("means"));
const usual = {first: normal, second: Math.min(normal ? 0 : 1, conditions.length - 1)};

function compare() {
  const [a, b] = Object.keys(usual).map(side => {
    const asked = conditions.indexOf(view.get(side));
    return byId(side).selectedIndex = asked < 0 ? usual[side] : asked;
  });
  const rows = sensors.map(([label, unit], place) => {
    const [first, second] = [means[a][place], means[b][place]], change = first === null || second === null ? null : second - first;
    const size = change === null || !spread[place] ? null : change / spread[place], share = Math.max(filled[a][place], filled[b][place]);
    const [one, other] = [sds[a][place], sds[b][place]], ratio = one === null || other === null || !one && !other ? null : other / one;
    const cells = [label, unit, figure(first, 6), figure(second, 6), figure(change, 3), figure(size, 3), figure(one, 3), figure(other, 3), figure(ratio, 3)];
    return {label, shift: Math.abs(size), swing: ratio === null ? 1 : Math.max(ratio, 1 / ratio), ratio, cells: [...cells, share ? `${figure(100 * share, 2)}%` : ""]};
  });
  const ranked = name => rows.toSorted((one, other) => other[name] - one[name] || 0), [shifted, swinging] = ["shift", "swing"].map(name => ranked(name).filter(row => row[name] >= bars[name]));
  const order = offer(byId("order"), "order", [["shift", "the largest change of mean first"], ["swing", "the largest change of variation first"]], swinging.length && !shifted.length ? "swing" : "shift");
  const how = ({ratio, swing}) => !isFinite(swing) ? (ratio ? "is constant in the first" : "is constant in the second") : `varies ${figure(swing, 2)} times as much in the ${ratio > 1 ? "second" : "first"}`;
  byId("difference").textContent = [
    rows.some(row => row.cells[5]) && (shifted.length ? `The mean differs by a normal SD or more in ${plural(shifted.length, "sensor")}, most in ${shifted[0].label}.` : "No mean differs by a normal SD."),
    rows.some(row => row.ratio !== null) && (swinging.length ? `The variation differs at least twofold in ${plural(swinging.length, "sensor")}: ${swinging[0].label} ${how(swinging[0])}.` : "No sensor's variation differs twofold."),
  ].filter(Boolean).join(" ");
  fill(byId("comparison"), ranked(order).map(row => row.cells));
}

for (const side of Object.keys(usual)) byId(side).onchange = event => view.set({[side]: conditions[event.target.selectedIndex]});
await view.follow(() => (compare(), Promise.all(drawOverlays())));
