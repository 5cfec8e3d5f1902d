// The heads that link two chosen words, ranked. A state numbers the words from 1, as CoNLL-U does.
const LEAST_RANKED = 5;

function pairOf({ one, other }) {
  return one && other && one !== other ? [one - 1, other - 1] : null;
}

// Those that link the words come first, and within each group those with more attention between them.
function rankHeads(sentence, state, [one, other]) {
  return headNames(data).map((name, position) => {
    const weight = weightsOf(sentence, position), links = linksOf(sentence, decodingOf(state), position);
    const weights = [weight(one, other), weight(other, one)];
    return { name, weights, links: links[one] === other || links[other] === one };
  }).sort((a, b) => b.links - a.links || Math.max(...b.weights) - Math.max(...a.weights));
}

// Returns the names of the heads that link the words.
function showPair(sentence, state, how) {
  const options = [["", "…"], ...sentence.words.map((word, i) => [i + 1, `${i + 1}. ${word}`])];
  for (const id of ["one", "other"]) fillSelect(id, options, state[id], sentence.direction);
  const pair = pairOf(state), table = byId("ranking"), hadFocus = table.contains(document.activeElement);
  table.hidden = !pair;
  if (!pair) {
    byId("pair-caption").textContent = "Choose two words in these menus, or click them in the tree.";
    return [];
  }
  const ranked = rankHeads(sentence, state, pair), linking = ranked.filter((head) => head.links);
  const [one, other] = pair.map((word) => `“${isolated(sentence.words[word])}”`);
  byId("pair-caption").textContent = `${linking.length} of ${counted(ranked.length, "head")} ${linking.length === 1 ? "links" : "link"} ${one} and ${other} by ${how}. `
    + "The numbers are the attention from each word to the other.";
  const button = (name) =>
    element("button", { type: "button", class: "link", "data-head": name, "aria-pressed": name === state.head }, name);
  table.replaceChildren(
    element("thead", {}, tableRow("th", "Head", "Arc", `${one} to ${other}`, `${other} to ${one}`)),
    element("tbody", {}, ...ranked.slice(0, Math.max(linking.length, LEAST_RANKED)).map(({ name, links, weights }) =>
      tableRow("td", button(name), links ? "yes" : "no", ...weights.map((weight) => fixed(weight, 3))))));
  if (hadFocus) table.querySelector('[aria-pressed="true"]')?.focus();
  return linking.map((head) => head.name);
}

function onWordsChosen(view) {
  byId("tree").addEventListener("click", (event) => {
    const token = event.target.closest("[data-word]");
    if (!token) return;
    const word = String(Number(token.dataset.word) + 1), { one, other } = view.state;
    view.change(one && !other ? (one === word ? { one: "" } : { other: word }) : { one: word, other: "" });
  });
  byId("matrix").addEventListener("click", (event) => {
    const { row, column } = event.target.dataset;
    if (row !== column) view.change({ one: String(Number(row) + 1), other: String(Number(column) + 1) });
  });
}
