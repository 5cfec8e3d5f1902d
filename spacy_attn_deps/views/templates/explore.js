// The explorer's view: one sentence of `data.content`, every head's score on it, and one head's tree.
const sentenceOf = (state) => data.content.sentences[state.sentence - 1];

function resolve(wanted) {
  const numbers = (items) => items.map((_, i) => i + 1);
  const state = { sentence: choose(wanted.sentence, numbers(data.content.sentences)) }, sentence = sentenceOf(state);
  state.head = choose(wanted.head, [data.first.head, ...headNames(data), ...data.members.length ? [ENSEMBLE] : []]);
  state.method = choose(wanted.method, ["mst", "max"]);
  state.attender = choose(wanted.attender, [data.first.attender, "dependent", "governor"]);
  const references = Object.keys(sentence.references);
  state.against = choose(wanted.against, references.length ? [...references, "none"] : []);
  for (const key of ["one", "other"]) state[key] = choose(wanted[key], ["", ...numbers(sentence.words)]);
  return data.server ? { ...state, text: data.content.text } : state;
}

function draw(state) {
  const sentence = sentenceOf(state), { sentences, notes } = data.content;
  const reference = sentence.references[state.against], references = Object.entries(sentence.references);
  const how = `${state.method.toUpperCase()} with the ${state.attender} attending`;
  byId("view").hidden = false;
  showMessage("notes", notes.join(" "));
  fillSelect("sentence", sentences.map(({ words }, i) => [i + 1, `${i + 1}. ${words.join(" ")}`]), state.sentence, sentence.direction);
  fillSelect("against", [...references.map(([kind, { name }]) => [kind, name]), ["none", "nothing"]], state.against);
  for (const id of ["method", "attender"]) byId(id).value = state[id];
  byId("sentence").parentElement.hidden = sentences.length < 2;
  byId("against").parentElement.hidden = !references.length;
  byId("ensemble").setAttribute("aria-pressed", state.head === ENSEMBLE);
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
  byId("map-caption").textContent = `The heads of ${data.model} on sentence ${state.sentence}, by ${how}. ` + (reference
    ? `Each cell is the percent of the ${reference.arcs} arcs of ${reference.name} that the head finds, in either direction.`
    : "Each cell is the mean attention on the head's arcs, in percent. There is no tree to compare with, so it does not say which head is right.")
    + (marked.length ? ` A dot marks a head that ${markedAs}.` : "");
}

function showHead(sentence, state, reference, how) {
  const isHead = state.head !== ENSEMBLE, position = positionOf(state.head), pair = pairOf(state);
  const mark = (arc) => ({ ...arc, marked: pair && joins(arc, ...pair) });
  const arcs = judged(weightedArcs(sentence, state, position), reference).map(mark);
  const source = isHead ? `head ${state.head} of ${data.model}`
    : `an ensemble of ${data.members.length} heads of ${data.model}${data.chosenOn ? ` (chosen on ${data.chosenOn})` : ""}`;
  const origin = `${source}, by ${isHead ? how : state.method.toUpperCase()}`;
  // The matrix goes beside the tree if there is room. That must not change from head to head.
  byId("tree-figure").style.cssText = drawTree(sentence, [], goldArcs(reference)).style.cssText;
  showTree("tree", sentence, arcs, goldArcs(reference).map(mark));
  for (const word of [state.one, state.other]) byId("tree").querySelector(`[data-word="${word - 1}"]`)?.classList.add("chosen");
  byId("head-title").textContent = (isHead ? `Head ${state.head}` : "The ensemble")
    + (reference ? ` finds ${reference.found[decodingOf(state)][position]} of the ${reference.arcs} arcs of ${reference.name}` : "");
  byId("tree-caption").textContent = `Arcs from ${origin}${reference ? `, against ${reference.name}` : ""}. `
    + `A number is the ${isHead ? "attention between the two words" : "probability of that governor"}.`
    + (state.method === "max" ? " MAX gives no tree, so it has no CoNLL-U." : "");
  byId("legend").hidden = !reference;
  byId("save-conllu").hidden = state.method === "max";
  byId("save-conllu").onclick = () => saveFile("tree.conllu", "text/plain",
    withTree(sentence.conllu, linksOf(sentence, decodingOf(state), position), origin));
  showMatrix(sentence, state, arcs, source);
}

// Fills in the HEAD and DEPREL columns, as `attn-deps parse` does.
function withTree(conllu, governors, origin) {
  const lines = conllu.split("\n").filter((line) => !line.startsWith("# tree_source =")).map((line) => {
    const cells = line.split("\t"), governor = governors[cells[0] - 1];
    if (/^\d+$/.test(cells[0])) cells.splice(6, 2, governor + 1, governor === ROOT ? "root" : "dep");
    return cells.join("\t");
  });
  lines.splice(lines.findIndex((line) => !line.startsWith("#")), 0, `# tree_source = ${origin}`);
  return lines.join("\n");
}

const view = createView(resolve, draw, { sentence: { one: "", other: "" } });
onHeadChosen((head) => view.change({ head }));
onWordsChosen(view);
