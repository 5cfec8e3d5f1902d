// A layer-by-head map, as a grid of buttons and as an SVG. A head's position runs layer by layer.
const headNames = (grid) => grid.layers.flatMap((layer) => range(grid.heads).map((head) => `${layer}-${head}`));

// shares: from 0 to 1, by position. The colours run from 0 to the largest.
function cellsOf(grid, shares) {
  const most = Math.max(...shares);
  return headNames(grid).map((name, position) => {
    const share = shares[position], shade = most ? share / most : 0;
    const fill = data.colours[Math.round(shade * (data.colours.length - 1))];
    return { name, share, fill, ink: shade > 0.45 ? "#000" : "#fff" };
  });
}

// marked: the names of heads to put a dot on. markedAs: what the dot means, for a screen reader.
function showHeatmap(grid, shares, chosen, marked = [], markedAs = "") {
  const table = byId("heatmap"), hadFocus = table.contains(document.activeElement), cells = cellsOf(grid, shares);
  const tabStop = cells.find((cell) => cell.name === chosen) ?? cells[0];
  const button = (cell) => element("td", {}, element("button", {
    type: "button", "data-head": cell.name, "aria-pressed": cell.name === chosen, tabindex: cell === tabStop ? 0 : -1,
    "aria-label": `Head ${cell.name}: ${percent(cell.share)}%${marked.includes(cell.name) ? `, ${markedAs}` : ""}`,
    class: marked.includes(cell.name) ? "marked" : "", style: `background: ${cell.fill}; color: ${cell.ink}`,
  }, percent(cell.share, 0)));
  const rows = grid.layers.map((number, layer) => element("tr", {},
    element("th", { scope: "row" }, number), ...cells.slice(layer * grid.heads, (layer + 1) * grid.heads).map(button)));
  rows[0].prepend(element("th", { class: "axis", rowspan: rows.length }, element("span", {}, "Layer")));
  const corner = () => element("td", { colspan: 2 });
  table.replaceChildren(
    element("tr", {}, corner(), element("th", { class: "axis", colspan: grid.heads }, "Head")),
    element("tr", {}, corner(), ...range(grid.heads).map((head) => element("th", { scope: "col" }, head))),
    ...rows);
  table.style.cssText = `--layers: ${rows.length}; --heads: ${grid.heads}`;
  table.grid = grid;
  table.closest("figure").toSvg = () => drawHeatmap(grid, cells, chosen, marked);
  byId("ramp").style.background = `linear-gradient(to right, ${data.colours.join()})`;
  byId("ramp-end").textContent = `${percent(Math.max(...shares))}%`;
  if (hadFocus) table.querySelector('[tabindex="0"]').focus();
}

function drawHeatmap(grid, cells, chosen, marked) {
  const [left, top, wide, high] = [46, 40, 32, 24], right = left + wide * grid.heads, bottom = top + high * grid.layers.length;
  const text = (x, y, words, more = {}) => svgNode("text", { x, y, ...more }, words);
  const boxes = cells.flatMap((cell, position) => {
    const x = left + wide * (position % grid.heads), y = top + high * Math.floor(position / grid.heads);
    const outline = cell.name === chosen ? { stroke: "#000", "stroke-width": 2 } : {};
    return [
      svgNode("rect", { x: x + 1, y: y + 1, width: wide - 2, height: high - 2, fill: cell.fill, ...outline }),
      text(x + wide / 2, y + 16, percent(cell.share, 0), { fill: cell.ink, "data-head": cell.name }),
      ...marked.includes(cell.name) ? [svgNode("circle", { cx: x + 5, cy: y + 5, r: 2.5, fill: "#e4002b", stroke: "#fff" })] : [],
    ];
  });
  const scale = drawScale(left, bottom + 12, Math.max(...cells.map((cell) => cell.share)));
  return svgNode("svg", { width: Math.max(right + 8, left + 200), height: bottom + 48, "text-anchor": "middle", "font-size": 11 },
    text((left + right) / 2, 16, "Head", { "font-weight": "bold" }),
    text(0, 0, "Layer", { "font-weight": "bold", transform: `translate(16 ${(top + bottom) / 2}) rotate(-90)` }),
    ...range(grid.heads).map((head) => text(left + wide * (head + 0.5), top - 6, head)),
    ...grid.layers.map((number, layer) => text(left - 12, top + high * layer + 16, number)),
    scale, ...boxes);
}

// Steps and not a gradient, whose id would clash once two saved maps are pasted into one drawing.
function drawScale(x, y, most) {
  const wide = 3 * data.colours.length;
  const steps = data.colours.map((fill, step) => svgNode("rect", { x: 3 * step, width: 3, height: 10, fill }));
  const ticks = [["start", 0], ["middle", 0.5], ["end", 1]].map(([anchor, at]) =>
    svgNode("text", { x: at * wide, y: 24, "text-anchor": anchor }, `${percent(at * most)}%`));
  return svgNode("g", { class: "colour-scale", transform: `translate(${x} ${y})`, "shape-rendering": "crispEdges" },
    ...steps, ...ticks);
}

// Any button with a `data-head` chooses that head and brings its tree into sight. The arrow keys move through the map.
function onHeadChosen(chooseHead) {
  document.addEventListener("click", (event) => {
    if (!event.target.dataset.head) return;
    chooseHead(event.target.dataset.head);
    revealTree("tree");
  });
  byId("heatmap").addEventListener("keydown", (event) => {
    const { grid } = byId("heatmap"), names = headNames(grid), position = names.indexOf(event.target.dataset.head);
    const column = position % grid.heads, last = grid.heads - 1;
    const step = {
      ArrowLeft: column ? -1 : 0, ArrowRight: column < last ? 1 : 0,
      ArrowUp: -grid.heads, ArrowDown: grid.heads, Home: -column, End: last - column,
    }[event.key];
    if (step === undefined || event.altKey || event.metaKey) return;  // those are Back and Forward
    event.preventDefault();
    chooseHead(names[position + step] ?? names[position]);
  });
}

const bestHead = (grid, shares) => headNames(grid)[shares.indexOf(Math.max(...shares))];

function offerBestHead(grid, shares) {
  const best = bestHead(grid, shares);
  byId("best").dataset.head = best;
  byId("best").textContent = `Go to the best head, ${best}`;
}
