// Two conditions side by side, with the sensors that differ most at the top.
const {conditions, normal, sensors, spread, means, filled} = await stored(byId("means"));
const usual = {first: normal, second: Math.min(normal ? 0 : 1, conditions.length - 1)};

function compare() {
  const [a, b] = Object.keys(usual).map(side => {
    const asked = conditions.indexOf(view.get(side));
    return byId(side).selectedIndex = asked < 0 ? usual[side] : asked;
  });
  const rows = sensors.map(([label, unit], place) => {
    const [first, second] = [means[a][place], means[b][place]], change = first === null || second === null ? null : second - first;
    const size = change === null || !spread[place] ? null : change / spread[place], share = Math.max(filled[a][place], filled[b][place]);
    return {size, cells: [label, unit, figure(first, 6), figure(second, 6), figure(change, 3), figure(size, 3), share ? `${figure(100 * share, 2)}%` : ""]};
  });
  fill(byId("comparison"), rows.sort((one, other) => Math.abs(other.size) - Math.abs(one.size)).map(row => row.cells));
}

for (const side of Object.keys(usual)) byId(side).onchange = event => view.set({[side]: conditions[event.target.selectedIndex]});
await view.follow(() => (compare(), Promise.all(drawOverlays())));
