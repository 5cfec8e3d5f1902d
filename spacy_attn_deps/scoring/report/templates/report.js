// The report's view: a run's heat map, and one head's scores and tree.
const named = (items, name) => items.find((item) => item.name === name);
const namesOf = (items) => items.map((item) => item.name);

// What a state's keys stand for. `resolve` asks before it knows the head and the sentence.
function partsOf(state) {
  const run = named(data.runs, state.run), measure = named(run.measures, state.relation);
  const decoding = `${state.protocol}_${state.method === "max" ? "max" : state.attender}`;
  const sharesOf = ({ found, arcs }) => found[decoding].map((count) => count / arcs);
  const relation = measure === run.measures[0] ? null : measure.name;
  const arcsIn = (sentence) => goldArcs(sentence).filter((arc) => arc.governor !== ROOT && arc.label === relation);
  const sentences = run.sentences.filter((sentence) => relation === null || arcsIn(sentence).length);
  return { run, measure, decoding, sharesOf, relation, arcsIn, sentences, protocol: named(run.protocols, state.protocol) };
}

function resolve(wanted) {
  const state = { run: choose(wanted.run, namesOf(data.runs)) }, run = named(data.runs, state.run);
  state.relation = choose(wanted.relation, namesOf(run.measures));
  state.method = choose(wanted.method, ["mst", "max"]);
  state.protocol = choose(wanted.protocol, ["heldout", ...namesOf(run.protocols)]);
  const { attenders } = named(run.protocols, state.protocol);
  state.attender = choose(wanted.attender, [choose(run.attender, attenders), ...attenders]);
  const { measure, sharesOf, sentences } = partsOf(state);
  // For whole trees it opens on the run's own head, which the findings and a pipeline use too.
  const isOwn = measure === run.measures[0] && state.method === "mst"
    && state.protocol === "heldout" && state.attender === run.attender;
  state.head = choose(wanted.head, [isOwn ? run.head : bestHead(run, sharesOf(measure)), ...headNames(run)]);
  state.sentence = choose(wanted.sentence, sentences.map((sentence) => sentence.number));
  return state;
}

function draw(state) {
  const parts = partsOf(state), { run, measure, protocol, sharesOf } = parts;
  fillSelect("run", data.runs.map(({ name, label }) => [name, label]), state.run);
  fillSelect("relation", run.measures.map(({ name, arcs }) => [name, `${name}: ${counted(arcs, "arc")}`]), state.relation);
  fillSelect("protocol", run.protocols.map(({ name, label }) => [name, label]), state.protocol);
  fillSelect("attender", protocol.attenders.map((name) => [name, name]), state.attender);
  byId("method").value = state.method;
  const how = `${state.method.toUpperCase()}${run.directed ? ` with the ${state.attender} attending` : ""} (${protocol.label})`;
  byId("attender").parentNode.hidden = !run.directed;
  const isRare = measure.arcs < data.fewestArcs, [baseline, score] = measure.baseline;
  showHeatmap(run, sharesOf(measure), state.head);
  offerBestHead(run, sharesOf(measure));
  byId("baseline").textContent = `${baseline}: ${percent(score)}%`;
  byId("map-caption").textContent = `${run.model} on ${run.treebank}: the percent of `
    + `${counted(measure.arcs, `${parts.relation ?? "gold"} arc`)} that each head finds by ${how}. Not held out.`
    + (isRare ? " Too few arcs to rank the heads: the best may be luck." : "");
  byId("map-caption").classList.toggle("note", isRare);
  showScores(state, parts);
  showSentence(state, parts, how);
}

function showScores(state, { run, measure, sharesOf }) {
  const score = (any) => percent(sharesOf(any)[headNames(run).indexOf(state.head)]);
  const listed = run.measures.filter((any, position) => position <= 10 || any === measure);
  byId("head-title").textContent = `Head ${state.head}: ${score(measure)}% on ${measure.name}`;
  byId("head-scores").replaceChildren(
    element("thead", {}, tableRow("th", "Not held out", "Arcs", `Head ${state.head}`, "Baseline")),
    element("tbody", {}, ...listed.map((any) => tableRow("td", any.name, any.arcs, score(any), percent(any.baseline[1])))));
}

function showSentence(state, { run, decoding, relation, arcsIn, sentences }, how) {
  const sentence = sentences.find(({ number }) => String(number) === state.sentence);
  const options = sentences.map(({ number, words }) => [number, `${number}. ${words.join(" ")}`]);
  fillSelect("sentence", options, state.sentence, sentence?.direction);
  byId("tree-figure").hidden = !sentence;
  showMessage("no-sentence", sentence ? "" : `This report holds no sentence with ${relation}: the run did not keep one, `
    + "or all are too long to draw.");
  if (!sentence) return;
  const links = linksOf(sentence, decoding, headNames(run).indexOf(state.head));
  const arcs = judged(arcsOf(links, state.method, state.attender), sentence, run.directed), wanted = arcsIn(sentence);
  const isAmong = (others) => (arc) => others.some((other) => joins(other, arc.governor, arc.dependent));
  const mark = (arc) => ({ ...arc, marked: isAmong(wanted)(arc) });
  showTree("tree", sentence, arcs.map(mark), goldArcs(sentence).map(mark));
  showLegend("tree-figure", sentence, { directed: run.directed });
  byId("tree-caption").textContent = `Sentence ${sentence.number} of ${run.treebank}: head ${state.head} of ${run.model}, `
    + `by ${how}.` + (relation === null ? ""
      : ` The ${relation} arcs are marked in yellow, and the head finds ${wanted.filter(isAmong(arcs)).length} of ${wanted.length}.`)
    + (run.directed ? "" : ` ${data.noArrows}`);
}

const view = createView(resolve, draw);
onHeadChosen((head) => view.change({ head }));
followAddress(view.open);
if (readAddress().head) byId("view").scrollIntoView();
