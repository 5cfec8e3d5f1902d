// The arcs of a head's tree, judged as views/arcs.py judges them.
const ROOT = -1, UNANNOTATED = -2;

function linksOf(sentence, decoding, position) {
  const size = sentence.words.length;
  return range(size).map((word) => sentence.links[decoding].charCodeAt(position * size + word) - data.firstCode);
}

// MAX has no root, and its links always start at the attending word, whichever end that is.
function arcsOf(links, method = "mst", attender = "dependent") {
  const arcs = links.map((governor, dependent) => ({ governor, dependent, label: governor === ROOT ? "root" : "" }));
  if (method === "mst") return arcs.filter((arc) => arc.governor !== UNANNOTATED);
  return arcs.filter((arc) => arc.governor >= 0).map((arc) =>
    attender === "dependent" ? arc : { ...arc, governor: arc.dependent, dependent: arc.governor });
}

// An arc that has a `relation` is judged on that too.
function judge({ governor, dependent, relation }, gold, directed) {
  if (!gold) return "plain";
  if (gold.governors[dependent] === governor) {
    const fits = !relation || governor === ROOT || [relation, "", "_"].includes(gold.relations[dependent]);
    return fits ? "right" : "mislabelled";
  }
  if (gold.governors[governor] === dependent) return directed ? "reversed" : "right";
  const ends = directed ? [dependent] : [dependent, governor];
  return ends.some((word) => gold.governors[word] === UNANNOTATED) ? "plain" : "wrong";
}

// directed: false for the heads of a causal model, whose arcs have no arrow and no root.
const judged = (arcs, gold, directed = true) => arcs.filter((arc) => directed || arc.governor !== ROOT)
  .map((arc) => ({ ...arc, directed, style: judge(arc, gold, directed) }));
const goldArcs = (gold) => (gold ? arcsOf(gold.governors) : []).map((arc) =>
  ({ ...arc, label: arc.label || gold.relations[arc.dependent], style: "gold" }));
const joins = (arc, one, other) =>
  (arc.governor === one && arc.dependent === other) || (arc.governor === other && arc.dependent === one);

// Fills a figure's legend for a tree that is judged against `gold`, or hides it if there is none.
// kind: "gold", or "parser" for a tree that is only compared with. labels: they are judged.
function showLegend(figure, gold, { directed = true, kind = "gold", labels = false } = {}) {
  const isUsed = { mislabelled: labels, plain: gold?.governors.includes(UNANNOTATED) ?? false };
  const keys = Object.entries(data.legends[kind][directed ? "directed" : "undirected"]);
  const legend = byId(figure).querySelector(".legend");
  legend.hidden = !gold;
  legend.replaceChildren(...keys.filter(([style]) => isUsed[style] ?? true).map(([style, meaning]) =>
    element("li", { style: "margin: 0" }, styleKey(style), meaning)));
}

function styleKey(style) {
  const [stroke, dashes] = data.styles[style];
  return svgNode("svg", { width: 36, height: 8, "aria-hidden": true },
    svgNode("path", { d: "M0,4 h30", stroke, "stroke-width": 1.4, "stroke-dasharray": dashes }));
}
