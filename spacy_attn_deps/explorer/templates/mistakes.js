// The arcs of a tree that differ from another tree's, as a table whose rows lead to them.
const DIFFERENCES = { mislabelled: "label", reversed: "reversed", wrong: "governor" };

// arcs: as they were judged and drawn in the box `id`. kind: whether `other` is "gold" or "parser".
function showMistakes(id, sentence, arcs, other, kind = "gold") {
  const section = byId(`${id}-mistakes`), table = section.querySelector("table");
  section.hidden = !other;
  if (!other) return;
  const found = arcs.map((arc, position) => ({ ...arc, position })).filter((arc) => arc.style in DIFFERENCES);
  const directed = arcs.every((arc) => arc.directed), isGold = kind === "gold";
  const name = (word) => (word === ROOT ? ["root"] : word === UNANNOTATED ? ["unknown"]
    : [element("span", { class: "muted" }, `${word + 1} `), element("bdi", {}, sentence.words[word])]);
  const governor = (word, relation) => element("td", {}, ...name(word), word >= 0 && relation ? ` (${relation})` : "");
  const difference = (arc) => (arc.governor === ROOT ? "root" : directed ? DIFFERENCES[arc.style] : "arc");
  const rival = (arc) => (arc.style === "reversed" ? arc.governor : arc.dependent);
  const row = (arc, number) => element("tr", { "data-arc": arc.position, "data-own": arc.dependent, "data-other": rival(arc) },
    element("th", { scope: "row" }, element("button",
      { type: "button", class: "link", tabindex: number ? -1 : 0, "aria-pressed": false }, ...name(arc.dependent))),
    governor(arc.governor, arc.relation),
    governor(other.governors[arc.dependent], other.relations[arc.dependent]),
    element("td", {}, styleKey(arc.style), difference(arc)));
  const header = ["Word", directed ? "Governor" : "Linked to", isGold ? "Gold governor" : "Parser's governor", "Kind"];
  section.querySelector("h2").textContent = isGold
    ? `${counted(found.length, "mistake")} against gold` : `${counted(found.length, "difference")} from the parser`;
  section.querySelector("div").hidden = !found.length;
  table.replaceChildren(
    element("thead", {}, element("tr", {}, ...header.map((text) => element("th", { scope: "col" }, text)))),
    element("tbody", {}, ...found.map(row)));
}

// Picks out the row's arc and the other tree's arc in its place. With no row, the whole tree fits again.
function pointOut(box, table, row) {
  const top = () => table.parentElement.getBoundingClientRect().top, before = top();
  markArcs(box, table, row);
  scrollBy(0, top() - before);  // zooming changes the tree's height, and the list stays under the pointer
  if (!row) return;
  row.querySelector("button").focus({ preventScroll: true });
  for (const part of [row, box]) part.scrollIntoView({ block: "nearest" });
}

function markArcs(box, table, row) {
  for (const button of table.querySelectorAll("button")) {
    button.setAttribute("aria-pressed", button.closest("tr") === row);
    if (row) button.tabIndex = button.closest("tr") === row ? 0 : -1;
  }
  for (const part of box.querySelectorAll(".pointed")) part.classList.remove("pointed");
  if (!row) return zoomTo(box, 0);
  const { arc, own, other } = row.dataset, word = box.querySelector(`[data-word="${own}"]`);
  const others = box.querySelectorAll(`:is(.arc-gold, .root-gold)[data-dependent="${other}"]`);
  const parts = [box.querySelectorAll("[data-dependent]")[arc], ...others, word];
  for (const part of parts) part.classList.add("pointed");
  zoomOnto(box, parts, word);
}

for (const box of document.querySelectorAll(".tree")) {
  const table = byId(`${box.id}-mistakes`).querySelector("table");
  const isPointed = (row) => row.querySelector('[aria-pressed="true"]');
  table.addEventListener("click", (event) => {
    const row = event.target.closest("[data-arc]");
    if (row) pointOut(box, table, isPointed(row) ? null : row);
  });
  table.addEventListener("keydown", (event) => {
    const rows = [...table.tBodies[0].rows], row = event.target.closest("[data-arc]"), at = rows.indexOf(row);
    const next = {
      ArrowDown: rows[at + Boolean(isPointed(row))] ?? row, ArrowUp: rows[at - 1] ?? row,
      Home: rows[0], End: rows.at(-1), Escape: null,
    }[event.key];
    if (next === undefined) return;
    event.preventDefault();
    pointOut(box, table, next);
  });
}
