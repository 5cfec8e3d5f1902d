// Draws a box's tree: whole, or as much as fits around the arc that is pointed out.
// A box's `tree` holds what to draw, and `pointed` the position of that arc in `tree.arcs`.
const LEFT_OUT = null;

// A new sentence opens at full size. A new tree keeps the zoom, and the same tree its pointed arc too.
// chosen: the words to underline.
function showZoomableTree(id, sentence, arcs, gold, { tags = [], chosen = [] } = {}) {
  const box = byId(id), isSameSentence = box.sentence === sentence;
  const shapeOf = (some) => some.map((arc) => [arc.governor, arc.dependent, arc.style]).join();
  if (!isSameSentence || shapeOf(box.tree.arcs) !== shapeOf(arcs)) box.pointed = null;
  if (!isSameSentence) box.scale = 1;
  box.tree = { sentence, arcs, gold, tags, chosen };
  paintTree(box);
}

function paintTree(box) {
  const { sentence, arcs, gold, chosen } = box.tree, own = arcs[box.pointed];
  const replaced = own?.style === "reversed" ? own.governor : own?.dependent;
  const pointed = own ? [own, ...gold.filter((arc) => arc.dependent === replaced)] : [];
  const words = own ? wordsThatFit(box, pointed) : range(sentence.words.length);
  putTree(box.id, sentence, drawExcerpt(box.tree, words, pointed));
  for (const word of chosen) box.querySelector(`[data-word="${word}"]`)?.classList.add("chosen");
  box.closest("figure").querySelector(".excerpt-hint").hidden = words.filter((word) => word !== LEFT_OUT).length === sentence.words.length;
  setScale(box, box.scale);
  scrollToWords(box);
  if (!own) return;
  const word = box.querySelector(`[data-word="${own.dependent}"]`);
  word.classList.add("pointed");
  box.scrollBy(centreOf(word) - centreOf(box), 0);  // a few long words may still be too wide
}

// The ends of the arcs, and as many of their neighbours as fit in the box while its list is on the screen.
function wordsThatFit(box, pointed) {
  const ends = pointed.flatMap((arc) => [arc.governor, arc.dependent]).filter((word) => word !== ROOT);
  const within = (reach) => range(box.tree.sentence.words.length)
    .filter((word) => ends.some((end) => Math.abs(word - end) <= reach))
    .flatMap((word, place, kept) => (word > kept[place - 1] + 1 ? [LEFT_OUT, word] : [word]));
  const bottomOf = (node) => node.getBoundingClientRect().bottom;
  const below = bottomOf(byId(`${box.id}-mistakes`)) - bottomOf(box) + 2 * MARGIN;
  const height = Math.min(parseFloat(getComputedStyle(box).maxHeight), innerHeight - below);
  const fits = (svg) => svg.getAttribute("width") <= box.clientWidth && svg.getAttribute("height") <= height;
  let reach = 0;
  while (reach < box.tree.sentence.words.length && fits(drawExcerpt(box.tree, within(reach + 1), pointed))) reach++;
  return within(reach);
}

// words: their positions in the sentence, with LEFT_OUT for each gap. An arc needs both its ends among them.
function drawExcerpt({ sentence, arcs, gold, tags }, words, pointed) {
  const isKept = (word) => word === ROOT || words.includes(word);
  const placeOf = (word) => (word === ROOT ? ROOT : words.indexOf(word));
  const sides = [arcs, gold].map((side) => side.filter((arc) => isKept(arc.governor) && isKept(arc.dependent)));
  const moved = sides.map((side) => side.map((arc) => ({ ...arc, governor: placeOf(arc.governor), dependent: placeOf(arc.dependent) })));
  const texts = words.map((word) => sentence.words[word] ?? "…");
  const svg = drawTree({ ...sentence, words: texts }, ...moved, words.map((word) => tags[word] ?? ""));
  svg.querySelectorAll("[data-word]").forEach((token, place) => {
    if (words[place] === LEFT_OUT) delete token.dataset.word;
    else token.dataset.word = words[place];
  });
  const drawn = svg.querySelectorAll("[data-dependent]");
  sides.flat().forEach((arc, place) => drawn[place].classList.toggle("pointed", pointed.includes(arc)));
  return svg;
}
