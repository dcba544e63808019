// The search box, which adds a tag to the trends.
const MOST_FOUND = 12, search = byId("search"), found = byId("found");

function closeFound() {
  search.focus();
  found.hidden = true;
}

function addTag(tag) {
  chooseTags([...chosenTags().filter(name => name !== tag.name), tag.name]);
  search.value = "";
  closeFound();
}

function listFound() {
  const words = search.value.toLowerCase().split(/\s+/).filter(Boolean), sought = words.join(" ");
  const isExact = tag => [tag.name, tag.label].some(text => text.toLowerCase() === sought);
  const fitting = tags.filter(tag => words.every(word => `${tag.name} ${tag.label} ${tag.unit}`.toLowerCase().includes(word)));
  const shown = fitting.sort((a, b) => isExact(b) - isExact(a)).slice(0, MOST_FOUND);
  const entry = tag => make("button", {onclick: () => addTag(tag)}, tag.label, make("span", {className: "note"}, tag.label.includes(tag.name) ? "" : ` ${tag.name}`));
  const remark = text => found.append(make("p", {className: "note"}, text));
  found.replaceChildren(...shown.map(entry));
  if (!shown.length) remark("No tag has that in its name.");
  if (fitting.length > shown.length) remark(`And ${figure(fitting.length - shown.length, 9)} more. Type more of the name.`);
  if (chosenTags().length === MOST_TAGS) remark(`The trends hold ${MOST_TAGS} tags, so another takes the place of the first.`);
  found.hidden = false;
}

search.oninput = search.onclick = listFound;
search.onkeydown = found.onkeydown = event => {
  if (event.key === "Escape") closeFound();
  if (event.key === "Enter" && event.target === search && !found.hidden) found.querySelector("button")?.click();
  if (!["ArrowDown", "ArrowUp"].includes(event.key)) return;
  event.preventDefault();
  if (found.hidden) listFound();
  const stops = [search, ...found.querySelectorAll("button")];
  stops[stops.indexOf(event.target) + (event.key === "ArrowDown" ? 1 : -1)]?.focus();
};
addEventListener("click", event => { if (event.target !== search && !found.contains(event.target)) found.hidden = true; });
