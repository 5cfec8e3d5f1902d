// Draws any head's tree on demand, in the markup and layout of views/tree.py.
const LEVEL = 22, MARGIN = 14, WORD_ROW = 30;

function svgNode(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

function stackArcs(links, describe) {
  const arcs = links
    .map((governor, dependent) => ({ governor, dependent }))
    .filter((arc) => arc.governor >= 0);
  const reached = links.map(() => 0);
  const length = (arc) => Math.abs(arc.governor - arc.dependent);
  for (const arc of arcs.sort((a, b) => length(a) - length(b))) {
    const start = Math.min(arc.governor, arc.dependent), end = start + length(arc);
    Object.assign(arc, describe(arc), { level: Math.max(...reached.slice(start, end)) + 1 });
    reached.fill(arc.level, start, end);
  }
  return arcs;
}

function drawArcs(arcs, x, y, down, styles) {
  return arcs.map((arc) => {
    const end = x[arc.dependent], way = end > x[arc.governor] ? 1 : -1;
    const fan = arcs.filter(
      (other) => other.governor === arc.governor && (x[other.dependent] - x[arc.governor]) * way > 0,
    );
    const higher = fan.filter((other) => other.level > arc.level).length;
    const start = x[arc.governor] + way * (8 + higher * Math.min(4, 20 / fan.length));
    const peak = y + down * arc.level * LEVEL, [colour, dashes] = styles[arc.style];
    const d = `M${start},${y} V${peak - down * 8} q0,${down * 8} ${way * 8},${down * 8} `
      + `H${end - way * 8} q${way * 8},0 ${way * 8},${-down * 8} V${y + down * 6}`;
    return svgNode("g", { class: `displacy-arrow arc-${arc.style}`, fill: colour },
      svgNode("path", {
        class: "displacy-arc", d, fill: "none", stroke: colour,
        "stroke-width": 1.4, "stroke-dasharray": dashes,
      }),
      svgNode("path", { class: "displacy-arrowhead", d: `M${end},${y} l-4,${down * 8} h8 z` }),
      svgNode("text", {
        class: "displacy-label", x: (start + end) / 2, y: peak + 12, "font-size": 11,
      }, arc.label));
  });
}

function drawTree(sentence, links, styles) {
  const gold = sentence.governors, UNANNOTATED = -2;
  const judge = ({ governor, dependent }) =>
    gold[dependent] === governor ? "right"
      : gold[governor] === dependent ? "reversed"
      : gold[dependent] === UNANNOTATED ? "plain" : "wrong";
  const above = stackArcs(links, (arc) => ({ style: judge(arc), label: "" }));
  const below = stackArcs(gold, (arc) => ({ style: "gold", label: sentence.relations[arc.dependent] }));
  const ruler = document.createElement("canvas").getContext("2d");
  ruler.font = "16px Arial, sans-serif";
  let width = MARGIN;
  let x = sentence.words.map((word) => {
    const slot = Math.max(ruler.measureText(word).width + 20, 62);
    width += slot;
    return width - slot / 2;
  });
  width += MARGIN;
  if (sentence.direction === "rtl") x = x.map((position) => width - position);
  const depth = (arcs) => LEVEL * Math.max(0, ...arcs.map((arc) => arc.level));
  const top = MARGIN + depth(above);
  const words = sentence.words.map((word, i) => svgNode("text",
    { class: "displacy-token", x: x[i], y: top + 20, "font-size": 16, direction: sentence.direction },
    svgNode("tspan", { class: "displacy-word" }, word)));
  return svgNode("svg", {
    class: "displacy", role: "img", "aria-label": sentence.words.join(" "), width,
    height: top + WORD_ROW + depth(below) + MARGIN + 4,
    "text-anchor": "middle", "font-family": "Arial, sans-serif",
  }, ...words, ...drawArcs(above, x, top, -1, styles), ...drawArcs(below, x, top + WORD_ROW, 1, styles));
}
