// The explorer's view: one sentence of `data.content`, every head's score on it, and one head's tree.
const LONG_TREE = 1150;  // pixels, past which it would be hard to read beside the overview
const narrowScreen = matchMedia("(max-width: 59.99rem)");

const sentenceOf = (state) => data.content.sentences[state.sentence - 1];
const isDirected = (state) => !data.causal || state.head === ENSEMBLE;
// The layout must not change from head to head, so it goes by the words and any reference alone.
const leastWidth = (sentence) =>
  Number(drawTree(sentence, [], goldArcs(Object.values(sentence.references)[0])).getAttribute("width"));
const isLong = (sentence) => leastWidth(sentence) > LONG_TREE;

function resolve(wanted) {
  const numbers = (items) => items.map((_, i) => i + 1);
  const state = { model: data.model, sentence: choose(wanted.sentence, numbers(data.content.sentences)) };
  const sentence = sentenceOf(state);
  state.head = choose(wanted.head, [data.first.head, ...headNames(data), ...data.members.length ? [ENSEMBLE] : []]);
  state.method = choose(wanted.method, ["mst", "max"]);
  state.attender = choose(wanted.attender, [data.first.attender, "dependent", "governor"]);
  const references = Object.keys(sentence.references);
  state.against = choose(wanted.against, references.length ? [...references, "none"] : []);
  for (const key of ["one", "other"]) state[key] = choose(wanted[key], ["", ...numbers(sentence.words)]);
  return { ...state, ...data.content.asked };
}

function draw(state) {
  const sentence = sentenceOf(state), { sentences, notes, answered } = data.content;
  const reference = sentence.references[state.against], references = Object.entries(sentence.references);
  const how = state.method.toUpperCase() + (data.causal ? "" : ` with the ${state.attender} attending`);
  byId("view").hidden = false;
  byId("model").textContent = data.model;
  byId("answered").textContent = answered;
  document.title = `Syntax in attention: ${data.model}`;
  showMessage("notes", notes.join(" "));
  fillSelect("sentence", sentences.map(({ words }, i) => [i + 1, `${i + 1}. ${words.join(" ")}`]), state.sentence, sentence.direction);
  fillSelect("against", [...references.map(([kind, { name }]) => [kind, name]), ["none", "nothing"]], state.against);
  for (const id of ["method", "attender"]) byId(id).value = state[id];
  byId("sentence").parentElement.hidden = sentences.length < 2;
  byId("attender").parentElement.hidden = data.causal;
  byId("against").parentElement.hidden = !references.length;
  byId("ensemble").hidden = !data.members.length;
  byId("ensemble").setAttribute("aria-pressed", state.head === ENSEMBLE);
  arrange(sentence);
  showOverview(sentence, state, reference, how, showPair(sentence, state, how));
  showHead(sentence, state, reference, how);
  showParse(sentence);
}

function arrange(sentence) {
  document.querySelector(".panes").classList.toggle("stacked", narrowScreen.matches || isLong(sentence));
  byId("tree-figure").style.setProperty("--width", `${leastWidth(sentence)}px`);
  byId("tree").style.marginTop = 0;
}

// A tree of another height must not move the overview below it from under the pointer.
function keepingInPlace(change) {
  const used = document.querySelector(":is(.map, #pair):is(:hover, :focus-within)");
  const before = used?.getBoundingClientRect().top, shift = () => used.getBoundingClientRect().top - before;
  change();
  if (!used) return;
  scrollBy(0, shift());
  if (shift() < -1) byId("tree").style.marginTop = `${-shift()}px`;  // the page is at its top
}

function showOverview(sentence, state, reference, how, linking) {
  const meanWeight = (position) => {
    const weights = weightedArcs(sentence, state, position).filter((arc) => arc.cell).map((arc) => arc.weight);
    return weights.reduce((sum, weight) => sum + weight, 0) / (weights.length || 1);
  };
  const shares = range(positionOf(ENSEMBLE)).map((position) =>
    reference ? reference.found[decodingOf(state)][position] / reference.arcs : meanWeight(position));
  const [marked, markedAs] = pairOf(state) ? [linking, "links the two words"]
    : [state.head === ENSEMBLE ? data.members : [], "is in the ensemble"];
  showHeatmap(data, shares, state.head, marked, markedAs);
  offerBestHead(data, shares);
  byId("best").hidden = !reference;
  byId("map-caption").textContent = `The heads of ${data.model} on sentence ${state.sentence}, by ${how}. ` + (reference
    ? `Each cell is the percent of the ${counted(reference.arcs, "arc")} of ${reference.name} that the head finds, in either direction.`
    : "Each cell is the mean attention on the head's arcs, in percent. There is no tree to compare with, so it does not say which head is right.")
    + (marked.length ? ` A dot marks a head that ${markedAs}.` : "");
}

function showHead(sentence, state, reference, how) {
  const isHead = state.head !== ENSEMBLE, position = positionOf(state.head), pair = pairOf(state);
  const mark = (arc) => ({ ...arc, marked: pair && joins(arc, ...pair) });
  const directed = isDirected(state), arcs = judged(weightedArcs(sentence, state, position), reference, directed).map(mark);
  const source = isHead ? `head ${state.head} of ${data.model}`
    : `an ensemble of ${counted(data.members.length, "head")} of ${data.model}${data.chosenOn ? ` (chosen on ${data.chosenOn})` : ""}`;
  const origin = `${source}, by ${isHead ? how : state.method.toUpperCase()}`;
  showZoomableTree("tree", sentence, arcs, goldArcs(reference).map(mark));
  showLegend("tree-figure", reference, { directed, kind: state.against === "parser" ? "parser" : "gold" });
  showMistakes("tree", sentence, arcs, reference, state.against);
  for (const word of [state.one, state.other]) byId("tree").querySelector(`[data-word="${word - 1}"]`)?.classList.add("chosen");
  byId("head-title").textContent = (isHead ? `Head ${state.head}` : "The ensemble")
    + (reference ? ` finds ${reference.found[decodingOf(state)][position]} of the ${counted(reference.arcs, "arc")} of ${reference.name}` : "");
  byId("tree-caption").textContent = `Arcs from ${origin}${reference ? `, against ${reference.name}` : ""}. `
    + `A number is the ${isHead ? "attention between the two words" : "probability of that governor"}.`
    + (directed ? "" : ` ${data.noArrows}`)
    + (state.method === "max" ? " MAX gives no tree, so it has no CoNLL-U." : "");
  byId("save-conllu").hidden = state.method === "max";
  byId("save-conllu").onclick = () => saveFile("tree.conllu", "text/plain",
    withTree(sentence.conllu, linksOf(sentence, decodingOf(state), position), origin));
  showMatrix(sentence, state, arcs, source);
}

const view = createView(resolve, draw, { sentence: { one: "", other: "" } });
narrowScreen.addEventListener("change", () => view.state.sentence && arrange(sentenceOf(view.state)));
onHeadChosen((head) => keepingInPlace(() => view.change({ head })));
onWordsChosen(view);
