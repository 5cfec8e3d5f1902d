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
function judge({ governor, dependent, relation }, gold) {
  if (!gold) return "plain";
  if (gold.governors[dependent] === governor) {
    const fits = !relation || governor === ROOT || [relation, "", "_"].includes(gold.relations[dependent]);
    return fits ? "right" : "mislabelled";
  }
  if (gold.governors[governor] === dependent) return "reversed";
  return gold.governors[dependent] === UNANNOTATED ? "plain" : "wrong";
}

const judged = (arcs, gold) => arcs.map((arc) => ({ ...arc, style: judge(arc, gold) }));
const goldArcs = (gold) => (gold ? arcsOf(gold.governors) : []).map((arc) =>
  ({ ...arc, label: arc.label || gold.relations[arc.dependent], style: "gold" }));
const joins = (arc, one, other) =>
  (arc.governor === one && arc.dependent === other) || (arc.governor === other && arc.dependent === one);
