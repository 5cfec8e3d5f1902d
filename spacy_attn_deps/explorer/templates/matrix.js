// A sentence's word-level matrix, with the cells of the tree's arcs outlined.
const CELL = 16, LONGEST_NAME = 14, AXIS_NAME = 56;  // the last is half the length of an axis's name

// axes: the names of the rows and of the columns. hasOutside: add the column of the special tokens.
function drawMatrix(words, weight, arcs, axes, hasOutside) {
  const shortened = (word) => ([...word].length > LONGEST_NAME ? `${[...word].slice(0, LONGEST_NAME - 1).join("")}…` : word);
  const rows = words.map(shortened), columns = hasOutside ? [...rows, "special"] : rows;
  const room = (names) => Math.max(AXIS_NAME - CELL * words.length / 2, 24 + Math.max(...names.map((name) => textWidth(name, 12))));
  const left = room(rows), top = room(columns), side = CELL * words.length;
  const xOf = (column) => left + CELL * column + 6 * (column === words.length);
  const box = (row, column) => ({ x: xOf(column), y: top + CELL * row, width: CELL, height: CELL });
  const largest = Math.max(...range(words.length).map((row) => Math.max(...words.map((_, column) => weight(row, column)))));
  const cell = (row, column) => {
    const value = weight(row, column), isWord = column < words.length, grey = Math.round(255 - 200 * value);
    const fill = isWord ? data.blues[Math.round((data.blues.length - 1) * value / (largest || 1))] : `rgb(${grey},${grey},${grey})`;
    return svgNode("rect", { ...box(row, column), fill, ...isWord ? { "data-row": row, "data-column": column } : {} },
      svgNode("title", {}, `${isolated(words[row])} → ${isolated(words[column] ?? "special tokens")}: ${fixed(value, 3)}`));
  };
  const title = { "text-anchor": "middle", "font-weight": "bold" };
  const svg = svgNode("svg", {
    class: "attention-matrix", role: "img", "aria-label": `${axes[0]} by ${axes[1]}`, "font-size": 12,
    width: Math.max(xOf(columns.length - 1) + CELL + 4, left + side / 2 + AXIS_NAME),
    height: top + Math.max(side + 4, side / 2 + AXIS_NAME), "font-family": "Arial, sans-serif",
  },
  svgNode("text", { ...title, x: left + side / 2, y: 12 }, axes[1]),
  svgNode("text", { ...title, transform: `translate(12 ${top + side / 2}) rotate(-90)` }, axes[0]),
  ...rows.map((name, row) => svgNode("text", { x: left - 5, y: top + CELL * row + 12, "text-anchor": "end" }, name)),
  ...columns.map((name, column) => svgNode("text", { transform: `translate(${xOf(column) + 12} ${top - 5}) rotate(-90)` }, name)),
  ...rows.map((_, row) => svgNode("g", {}, ...columns.map((_, column) => cell(row, column)))),
  ...arcs.filter((arc) => arc.cell).map((arc) =>
    svgNode("rect", { class: "outline", ...box(...arc.cell), fill: "none", stroke: "#c44e00", "stroke-width": 2 })));
  svg.setAttribute("viewBox", `0 0 ${svg.getAttribute("width")} ${svg.getAttribute("height")}`);
  return { svg, largest };
}

function showMatrix(sentence, state, arcs, source) {
  const isHead = state.head !== ENSEMBLE, axes = isHead ? ["attending word", "attended word"] : ["dependent", "governor"];
  const { svg, largest } = drawMatrix(sentence.words, weightsOf(sentence, positionOf(state.head)), arcs, axes, isHead);
  byId("matrix").replaceChildren(svg);
  byId("matrix-caption").textContent = (isHead
    ? `The attention of ${source}, from the word of each row to the word of each column. `
      + "The grey column is the attention on the model's special tokens, which trees ignore."
    : `The probability that each column's word governs each row's word, by ${source}. The diagonal is the probability of being the root.`)
    + ` White is 0 and the darkest blue ${fixed(largest, 2)}. The outlined cells are the ${state.method.toUpperCase()} arcs.`;
}
