// Draws any head's tree on demand, in the markup and layout of views/tree.py.
const LEVEL = 22, MARGIN = 18, WORD_ROW = 30, TAG_ROW = 14;
const LEAST_GAP = 58, CLEARANCE = 4, WORD_SIZE = 16, LABEL_SIZE = 11;

function textWidth(text, size) {
  const letterWidth = (letter) =>
    /[A-Zmw@%&#<>=+~^\u2e00-\u{10ffff}]/u.test(letter) ? 102 : /[fijlrt.,:;'!| ]/.test(letter) ? 42 : 64;
  return Math.ceil(size * [...text].reduce((sum, letter) => sum + letterWidth(letter), 0) / 100);
}

// Gives each arc its level and its inset, and `reach`: how far from a word's middle its lines stand.
function placeArcs(arcs) {
  const placed = arcs.map((arc) => {
    const { governor, dependent } = arc, isRoot = governor === ROOT, way = dependent > governor ? 1 : -1;
    const gaps = isRoot ? [dependent - 1, dependent]
      : range(Math.abs(governor - dependent)).map((step) => Math.min(governor, dependent) + step);
    return { ...arc, isRoot, way, gaps, labelGap: dependent - (way > 0) };
  });
  const reached = {}, fans = {};
  for (const arc of [...placed].sort((a, b) => a.isRoot - b.isRoot || a.gaps.length - b.gaps.length)) {
    arc.level = 1 + Math.max(...arc.gaps.map((gap) => reached[gap] ?? 0));
    for (const gap of arc.gaps) reached[gap] = arc.level;
    if (!arc.isRoot) (fans[[arc.governor, arc.way]] ??= []).unshift(arc);
  }
  for (const fan of Object.values(fans)) {
    fan.forEach((arc, higher) => { arc.inset = 8 + higher * Math.min(4, 20 / fan.length); });
  }
  const reach = (word, way) => fans[[word, way]]?.at(-1).inset ?? CLEARANCE;
  return { placed, reach, depth: LEVEL * Math.max(0, ...placed.map((arc) => arc.level)) };
}

// Each word's middle, from left to right, and then the whole width.
function positions(widths, sides) {
  const before = range(widths.length + 1).map((word) => Math.max(
    ((widths[word - 1] ?? 0) + (widths[word] ?? 0)) / 2 + 14, word % widths.length ? LEAST_GAP : 0));
  for (const { placed, reach } of sides) {
    for (const arc of placed) {
      const label = textWidth(arc.label, LABEL_SIZE) / (arc.isRoot ? 2 : 1);
      for (const gap of arc.isRoot ? arc.gaps : [arc.labelGap]) {
        before[gap + 1] = Math.max(before[gap + 1], reach(gap, 1) + reach(gap + 1, -1) + 2 * CLEARANCE + label);
      }
    }
  }
  let sum = 0;
  return before.map((gap) => (sum += Math.ceil(gap)));
}

const smallText = (kind, x, y, text) =>
  svgNode("text", { class: kind, x, y, "font-size": LABEL_SIZE, direction: "ltr" }, text);

function drawArcs({ placed, reach }, x, flip, y, down) {
  return placed.map((arc) => {
    const end = flip(x[arc.dependent]), gap = arc.labelGap, [colour, dashes] = data.styles[arc.style];
    const peak = y + down * (arc.level * LEVEL - 6 * arc.isRoot);
    let line = `M${end},${peak}`, middle = end;
    if (!arc.isRoot) {
      const start = flip(x[arc.governor] + arc.way * arc.inset), turn = end > start ? 8 : -8;
      middle = flip((x[gap] + reach(gap, 1) + x[gap + 1] - reach(gap + 1, -1)) / 2);
      line = `M${start},${y} V${peak - down * 8} q0,${down * 8} ${turn},${down * 8} `
        + `H${end - turn} q${turn},0 ${turn},${-down * 8}`;
    }
    const hasArrow = arc.directed ?? true, d = `${line} V${y + down * 6 * hasArrow}`;
    const kind = arc.isRoot ? `displacy-root root-${arc.style}` : `displacy-arrow arc-${arc.style}`;
    return svgNode("g", { class: kind, fill: colour, "data-dependent": arc.dependent },
      ...arc.marked ? [svgNode("path", { class: "mark", d, fill: "none", stroke: "#ffe27a", "stroke-width": 7 })] : [],
      svgNode("path", {
        class: "displacy-arc", d, fill: "none", stroke: colour, "stroke-width": 1.4, "stroke-dasharray": dashes,
      }),
      ...hasArrow ? [svgNode("path", { class: "displacy-arrowhead", d: `M${end},${y} l-4,${down * 8} h8 z` })] : [],
      smallText("displacy-label", middle, peak + (down > 0 ? 13 : -4), arc.label));
  });
}

function drawTree({ words, direction }, arcs, gold = [], tags = []) {
  const above = placeArcs(arcs), below = placeArcs(gold);
  const widths = words.map((word, i) => Math.max(textWidth(word, WORD_SIZE), textWidth(tags[i] ?? "", LABEL_SIZE)));
  const x = positions(widths, [above, below]), width = x.pop();
  const flip = (position) => (direction === "rtl" ? width - position : position);
  const top = MARGIN + above.depth, bottom = top + WORD_ROW + TAG_ROW * tags.some(Boolean);
  const height = bottom + below.depth + MARGIN;
  const tokens = words.flatMap((word, i) => [
    svgNode("text", { class: "displacy-token", x: flip(x[i]), y: top + 20, "font-size": WORD_SIZE, "data-word": i },
      svgNode("tspan", { class: "displacy-word" }, word)),
    ...tags[i] ? [smallText("displacy-tag", flip(x[i]), top + 35, tags[i])] : [],
  ]);
  return svgNode("svg", {
    class: "displacy", role: "img", "aria-label": words.join(" "), width, height, viewBox: `0 0 ${width} ${height}`,
    direction, "text-anchor": "middle", "font-family": "Arial, sans-serif", style: `--width: ${width}px`,
  }, ...tokens, ...drawArcs(above, x, flip, top, -1), ...drawArcs(below, x, flip, bottom, 1));
}

function showTree(id, sentence, ...parts) {
  putTree(id, sentence, drawTree(sentence, ...parts));
}

// A new sentence opens at its first word, and a tall tree at its row of words.
function putTree(id, sentence, svg) {
  const box = byId(id), isNew = box.sentence !== sentence, scrolled = box.scrollLeft;
  Object.assign(box, { sentence, dir: sentence.direction });
  box.replaceChildren(svg);
  box.scrollLeft = isNew ? 0 : scrolled;
  scrollToWords(box);
}

// Scrolls the page, if need be, until a tree's heading, arcs and words are on the screen.
function revealTree(id) {
  const box = byId(id), words = box.querySelector(".displacy-token");
  if (!box.offsetParent || !words) return;
  const { top } = box.closest(".tree-pane").getBoundingClientRect(), { bottom } = box.getBoundingClientRect();
  if (top < 0) scrollBy(0, top);
  else if (words.getBoundingClientRect().bottom > innerHeight) scrollBy(0, Math.min(top, bottom - innerHeight));
}

function scrollToWords(box) {
  const words = box.querySelector(".displacy-token").getBoundingClientRect().top - box.getBoundingClientRect().top;
  box.scrollTop += words - 0.7 * box.clientHeight;
}
