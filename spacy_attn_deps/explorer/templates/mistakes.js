// The arcs of a tree that differ from another tree's, as a table whose rows lead to them.
const DIFFERENCES = { wrong: "arc", reversed: "direction", mislabelled: "label" };
const differenceOf = (arc) => (arc.governor === ROOT ? "root" : DIFFERENCES[arc.style]);

// Each kind is counted apart, since a reversed arc counts as found and the root is no arc.
function countDifferences(arcs, isGold) {
  const word = isGold ? "wrong" : "different";
  const nouns = { arc: `${word} arc`, direction: "reversed arc", label: `${word} label`, root: `${word} root` };
  const counts = Object.entries(nouns).flatMap(([kind, noun]) => {
    const count = arcs.filter((arc) => differenceOf(arc) === kind).length;
    return count ? [counted(count, noun).replaceAll(" ", "\u00a0")] : [];
  });
  return `${isGold ? "Against gold" : "Against the parser"}: ${counts.join(", ") || "no differences"}`;
}

// Lists the arcs that were judged and drawn in the box `id`. kind: whether `other` is "gold" or "parser".
function showMistakes(id, other, kind = "gold") {
  const section = byId(`${id}-mistakes`), table = section.querySelector("table"), { sentence, arcs } = byId(id).tree;
  section.hidden = !other;
  if (!other) return;
  const found = arcs.map((arc, position) => ({ ...arc, position })).filter((arc) => arc.style in DIFFERENCES);
  const directed = arcs.every((arc) => arc.directed), isGold = kind === "gold";
  const name = (word) => (word === ROOT ? ["root"] : word === UNANNOTATED ? ["unknown"]
    : [element("span", { class: "muted" }, `${word + 1}\u00a0`), element("bdi", {}, sentence.words[word])]);
  const governor = (word, relation) => element("td", {}, ...name(word), word >= 0 && relation ? ` (${relation})` : "");
  const row = (arc, number) => element("tr", { "data-arc": arc.position },
    element("th", { scope: "row" }, element("button", { type: "button", class: "link", tabindex: number ? -1 : 0 }, ...name(arc.dependent))),
    governor(arc.governor, arc.relation),
    governor(other.governors[arc.dependent], other.relations[arc.dependent]),
    element("td", {}, styleKey(arc.style), differenceOf(arc)));
  const header = ["Word", directed ? "Governor" : "Linked to", isGold ? "Gold governor" : "Parser's governor", "What differs"];
  section.querySelector("h2").textContent = countDifferences(found, isGold);
  section.querySelector("div").hidden = !found.length;
  section.querySelector(".reversed-hint").hidden = id !== "tree" || !found.some((arc) => arc.style === "reversed");
  table.replaceChildren(
    element("thead", {}, element("tr", {}, ...header.map((text) => element("th", { scope: "col" }, text)))),
    element("tbody", {}, ...found.map(row)));
  markRow(byId(id), table);
}

function markRow(box, table) {
  for (const row of table.tBodies[0].rows) {
    const button = row.querySelector("button"), isPointed = Number(row.dataset.arc) === box.pointed;
    button.setAttribute("aria-pressed", isPointed);
    if (box.pointed !== null) button.tabIndex = isPointed ? 0 : -1;
  }
}

// Picks out the row's arc and the other tree's arc in its place. With no row, the whole tree comes back.
function pointOut(box, table, row) {
  const top = () => table.parentElement.getBoundingClientRect().top, before = top();
  Object.assign(box, { pointed: row && Number(row.dataset.arc), scale: 1 });
  paintTree(box);
  markRow(box, table);
  scrollBy(0, top() - before);  // the tree's height has changed, and the list stays under the pointer
  if (!row) return;
  row.querySelector("button").focus({ preventScroll: true });
  for (const part of [row, box]) part.scrollIntoView({ block: "nearest" });
}

for (const box of document.querySelectorAll(".tree")) {
  const table = byId(`${box.id}-mistakes`).querySelector("table");
  const isPointed = (row) => Number(row.dataset.arc) === box.pointed;
  box.closest("figure").querySelector(".excerpt-hint button").addEventListener("click", () => {
    pointOut(box, table, null);
    box.focus();
  });
  table.addEventListener("click", (event) => {
    const row = event.target.closest("[data-arc]");
    if (row) pointOut(box, table, isPointed(row) ? null : row);
  });
  table.addEventListener("keydown", (event) => {
    const rows = [...table.tBodies[0].rows], row = event.target.closest("[data-arc]"), at = rows.indexOf(row);
    const next = {
      ArrowDown: rows[at + isPointed(row)] ?? row, ArrowUp: rows[at - 1] ?? row,
      Home: rows[0], End: rows.at(-1), Escape: null,
    }[event.key];
    if (next === undefined) return;
    event.preventDefault();
    pointOut(box, table, next);
  });
}
