// Draws the ticked batches on the golden envelope. The farthest is ticked at first, with the tag in which it departs.
const BAND = 3;  // standard deviations

async function overlayIn(section) {
  const own = await stored(section.querySelector("script")), {centre, spread, curves} = own;
  const menu = section.querySelector("select"), rows = [...section.querySelectorAll("tbody tr")], points = centre.length / own.tags.length;
  const [boxes, links] = ["input", "button"].map(name => rows.map(row => row.querySelector(name))), names = boxes.map(box => box.nextElementSibling.textContent);
  const [batchKey, tagKey] = ["batch", "of"].map(name => name + section.dataset.key);
  const x = Array.from({length: points}, (_, point) => 100 * point / (points - 1));
  const part = (values, place) => values.slice(place * points, (place + 1) * points).map(value => value ?? NaN), known = values => values.map(value => isNaN(value) ? null : value);
  menu.onchange = () => view.set({[tagKey]: menu.value});
  for (const box of boxes) box.onchange = () => view.set({[batchKey]: ["", ...names.filter((_, place) => boxes[place].checked)]});
  links.forEach((link, place) => link.onclick = () => (view.set({[batchKey]: names[place], [tagKey]: link.textContent}), goTo(section)));
  let shown;

  return () => {
    const chosen = view.read().has(batchKey) ? view.all(batchKey) : names.slice(0, 1);
    const tag = menu.selectedIndex = own.tags.indexOf(own.tags.includes(view.get(tagKey)) ? view.get(tagKey) : links[0].textContent);
    boxes.forEach((box, place) => box.checked = chosen.includes(names[place]));
    if (shown === (shown = JSON.stringify([chosen, tag]))) return;
    const middle = part(centre, tag), edge = side => known(part(spread, tag).map((sd, point) => middle[point] + side * BAND * sd));
    const band = {x, mode: "lines", line: {width: 0, color: PALETTE[7]}, hoverinfo: "skip", legendgroup: "band"};
    const ticked = [...names.keys()].filter(place => boxes[place].checked);
    return draw(section.querySelector(".chart"), [
      {...band, y: edge(-1), showlegend: false},
      {...band, y: edge(1), name: "usual range", fill: "tonexty", fillcolor: PALETTE[7] + "38"},
      {x, y: known(middle), name: "median", mode: "lines", line: {color: PALETTE[7], width: 1.5, dash: "dash"}},
      ...ticked.map((place, number) => ({
        x, y: known(part(curves, place * own.tags.length + tag)), name: asText(names[place]), mode: "lines", line: {color: PALETTE[number % 7], width: 2},
      })),
    ], {hovermode: "x"}, own.tags[tag]);
  };
}

const overlays = await Promise.all([...document.querySelectorAll(".overlay")].map(overlayIn));
const drawOverlays = () => overlays.map(drawOne => drawOne());
