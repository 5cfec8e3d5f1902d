// The explorer's view: one sentence of `data.content`, every head's score on it, and one head's tree.
const sentenceOf = (state) => data.content.sentences[state.sentence - 1];
const isDirected = (state) => !data.causal || state.head === ENSEMBLE;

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
  const how = state.method.toUpperCase() + (data.causal ? "" : `, with the ${state.attender} attending`);
  byId("view").hidden = false;
  byId("model").textContent = data.model;
  byId("answered").textContent = answered;
  document.title = `Syntax in attention: ${data.model}`;
  showMessage("notes", notes.join("\n"));
  fillSelect("sentence", sentences.map(({ words }, i) => [i + 1, `${i + 1}. ${words.join(" ")}`]), state.sentence, sentence.direction);
  fillSelect("against", [...references.map(([kind]) => [kind, kind === "gold" ? "the gold tree" : "the parser's tree"]), ["none", "nothing"]], state.against);
  for (const id of ["method", "attender"]) byId(id).value = state[id];
  byId("sentence").parentElement.hidden = sentences.length < 2;
  byId("attender").parentElement.hidden = data.causal;
  byId("against").parentElement.hidden = !references.length;
  byId("ensemble").hidden = !data.members.length;
  byId("ensemble").setAttribute("aria-pressed", state.head === ENSEMBLE);
  byId("ensemble").textContent = `Combine ${counted(data.members.length, "head")}`;
  document.querySelector(".panes").dataset.subject = `${data.content.lang} ${data.model.split("/").at(-1)} ${state.head}`;
  showOverview(sentence, state, reference, how, showPair(sentence, state, how));
  showHead(sentence, state, reference, how);
  showParse(sentence);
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
  byId("map-caption").textContent = `Each cell is one head of ${data.model}. ` + (reference
    ? `Its number is the percent of the ${counted(reference.arcs, "arc")} of ${reference.name} that the head finds, in either direction.`
    : "Its number is the mean attention on the head's arcs, in percent. That does not say which head is right.")
    + ` The arcs are by ${how}.`
    + (marked.length ? ` A dot marks a head that ${markedAs}.` : "");
}

function finding(reference, state) {
  const found = reference.found[decodingOf(state)][positionOf(state.head)];
  return `finds ${found} of the ${state.against === "parser" ? `parser's ${counted(reference.arcs, "arc")}` : counted(reference.arcs, "gold arc")}`;
}

function showHead(sentence, state, reference, how) {
  const isHead = state.head !== ENSEMBLE, position = positionOf(state.head), pair = pairOf(state);
  const mark = (arc) => ({ ...arc, marked: pair && joins(arc, ...pair) });
  const directed = isDirected(state), arcs = judged(weightedArcs(sentence, state, position), reference, directed).map(mark);
  const source = isHead ? `head ${state.head} of ${data.model}`
    : `an ensemble of ${counted(data.members.length, "head")} of ${data.model}${data.chosenOn ? ` (chosen on ${data.chosenOn})` : ""}`;
  const origin = `${source}, by ${isHead ? how : state.method.toUpperCase()}`;
  showZoomableTree("tree", sentence, arcs, goldArcs(reference).map(mark), { chosen: [state.one - 1, state.other - 1] });
  showLegend("tree-figure", reference, { directed, kind: state.against === "parser" ? "parser" : "gold" });
  showMistakes("tree", reference, state.against);
  byId("head-title").textContent = (isHead ? `Head ${state.head}` : `The ensemble of ${counted(data.members.length, "head")}`) + (reference ? ` ${finding(reference, state)}` : "");
  byId("tree-caption").textContent = `Arcs from ${origin}. `
    + (directed ? "An arrow points from a governor to its dependent. Its" : `${data.noArrows} An arc's`)
    + ` number is the ${isHead ? "attention between the two words" : "probability of that governor"}.`
    + (reference ? ` Below the words is ${reference.name}.` : "")
    + (state.method === "max" ? " MAX gives no tree, so it cannot be saved as CoNLL-U." : "");
  byId("save-conllu").hidden = state.method === "max";
  byId("save-conllu").onclick = (event) => saveFile(fileName(event.target, "tree", "conllu"), "text/plain",
    withTree(sentence.conllu, linksOf(sentence, decodingOf(state), position), origin));
  showMatrix(sentence, state, arcs, source);
}

const view = createView(resolve, draw, { sentence: { one: "", other: "" } });
onHeadChosen((head) => view.change({ head }));
onWordsChosen(view);
