// A tree fits the width of its box until it is zoomed. A box's `scale` is null while it fits.
const ZOOM_STEP = 1.4, MOST_SCALE = 2, LEGIBLE_SCALE = 0.85;

const naturalWidth = (box) => Number(box.firstChild.getAttribute("width"));
const shownScale = (box) => box.firstChild.getBoundingClientRect().width / naturalWidth(box);
const fittingScale = (box) => Math.min(1, box.offsetWidth / naturalWidth(box));

function centreOf(node) {
  const { left, right, top, bottom } = node.getBoundingClientRect();
  return { x: (left + right) / 2, y: (top + bottom) / 2 };
}

function setScale(box, scale) {
  box.scale = scale > 1.01 * fittingScale(box) ? Math.min(scale, MOST_SCALE) : null;
  box.classList.toggle("zoomed", box.scale !== null);
  box.style.setProperty("--scale", box.scale ?? 1);
  // Unlike `disabled`, this leaves the focus on the button.
  const isSpent = { in: box.scale === MOST_SCALE, out: box.scale === null, fit: box.scale === null };
  for (const button of zoomButtons(box)) button.setAttribute("aria-disabled", isSpent[button.dataset.zoom]);
}

const zoomButtons = (box) => box.closest("figure").querySelectorAll("[data-zoom]");

// What lies under the point `x` stays there, and the row of words stays in sight.
function zoomTo(box, scale, x = centreOf(box).x) {
  const before = box.firstChild.getBoundingClientRect(), share = (x - before.left) / before.width;
  setScale(box, scale);
  const after = box.firstChild.getBoundingClientRect();
  box.scrollBy(after.left + share * after.width - x, 0);
  scrollToWords(box);
}

// A new sentence fits again, and another tree of the same one keeps the zoom.
function showZoomableTree(id, sentence, ...parts) {
  const box = byId(id), scale = box.sentence === sentence ? box.scale : null;
  showTree(id, sentence, ...parts);
  setScale(box, scale);
  scrollToWords(box);
}

// Makes the parts legible and shows them all, or where they do not fit, the word and what is near it.
function zoomOnto(box, parts, word) {
  setScale(box, Math.max(shownScale(box), LEGIBLE_SCALE));
  const edges = parts.map((part) => part.getBoundingClientRect()), { x, y } = centreOf(word);
  const middle = (low, high) =>
    (Math.min(...edges.map((edge) => edge[low])) + Math.max(...edges.map((edge) => edge[high]))) / 2;
  const near = (wanted, own, reach) => Math.max(own - reach, Math.min(wanted, own + reach));
  box.scrollBy(
    near(middle("left", "right"), x, box.clientWidth / 2 - 50) - centreOf(box).x,
    near(middle("top", "bottom"), y, box.clientHeight / 2 - 40) - centreOf(box).y);
}

for (const box of document.querySelectorAll(".tree")) {
  const zoom = (way) => zoomTo(box, shownScale(box) * { in: ZOOM_STEP, out: 1 / ZOOM_STEP, fit: 0 }[way]);
  for (const button of zoomButtons(box)) button.addEventListener("click", () => zoom(button.dataset.zoom));
  box.addEventListener("keydown", (event) => {
    const way = { "+": "in", "=": "in", "-": "out", 0: "fit" }[event.key];
    if (way && !event.ctrlKey && !event.metaKey) zoom(way);  // those zoom the whole page
  });
  box.addEventListener("wheel", (event) => {
    if (!event.ctrlKey) return;  // a pinch on a touchpad sets this too
    event.preventDefault();
    zoomTo(box, shownScale(box) * Math.exp(-event.deltaY / 300), event.clientX);
  }, { passive: false });
  box.addEventListener("mousemove", (event) => {
    if (event.buttons === 1 && event.target !== box) box.scrollBy(-event.movementX, -event.movementY);
  });
}
