// One head's attention in one sentence. The ensemble comes after the last head.
const ENSEMBLE = "ensemble";
const positionOf = (head) => (head === ENSEMBLE ? data.layers.length * data.heads : headNames(data).indexOf(head));

// Gives weight(attending, attended). One column past the words holds the weight on special tokens.
function weightsOf(sentence, position) {
  const bytes = (sentence.bytes ??= atob(sentence.weights)), size = sentence.words.length;
  return (row, column) => {
    const start = 2 * ((position * size + row) * (size + 1) + column);
    return sentence.step * (bytes.charCodeAt(start) + 256 * bytes.charCodeAt(start + 1));
  };
}

const decodingOf = ({ method, attender }) => (method === "max" ? "max" : attender);

// Each arc but the root's has its `weight`, and the `cell` of the matrix that this came from.
function weightedArcs(sentence, state, position) {
  const isEnsemble = position === positionOf(ENSEMBLE), attender = isEnsemble ? "dependent" : state.attender;
  const weight = weightsOf(sentence, position), isMirrored = data.causal && !isEnsemble && state.method === "mst";
  return arcsOf(linksOf(sentence, decodingOf(state), position), state.method, attender).map((arc) => {
    if (arc.governor === ROOT) return arc;
    const cell = attender === "dependent" ? [arc.dependent, arc.governor] : [arc.governor, arc.dependent];
    if (isMirrored) cell.sort((a, b) => b - a);
    return { ...arc, cell, weight: weight(...cell), label: fixed(weight(...cell), 2) };
  });
}
