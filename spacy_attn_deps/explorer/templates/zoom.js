// A tree opens at the size at which it can be read, and scrolls if it is wider than its box.
// A box's `scale` is the one that was asked for. The style sheet keeps it from going below the fit.
const ZOOM_STEP = 1.4, MOST_SCALE = 2, FIT = 0, LEAST_DRAG = 4;

const naturalWidth = (box) => Number(box.firstChild.getAttribute("width"));
const shownScale = (box) => box.firstChild.getBoundingClientRect().width / naturalWidth(box);
const fittingScale = (box) => Math.min(1, box.clientWidth / naturalWidth(box));
const zoomButtons = (box) => box.closest("figure").querySelectorAll("[data-zoom]");

function centreOf(node) {
  const { left, right } = node.getBoundingClientRect();
  return (left + right) / 2;
}

function setScale(box, scale) {
  box.scale = Math.min(scale, MOST_SCALE);
  box.style.setProperty("--scale", box.scale);
  const fits = box.scale <= 1.001 * fittingScale(box);
  box.classList.toggle("overflowing", !fits || box.scrollHeight > box.clientHeight);
  box.closest("figure").querySelector(".scroll-hint").hidden = fits;
  // Unlike `disabled`, this leaves the focus on the button.
  const isSpent = { in: box.scale === MOST_SCALE, out: fits, fit: fits };
  for (const button of zoomButtons(box)) button.setAttribute("aria-disabled", isSpent[button.dataset.zoom]);
}

// What lies under the point `x` stays there, and the row of words stays in sight.
function zoomTo(box, scale, x = centreOf(box)) {
  const before = box.firstChild.getBoundingClientRect(), share = (x - before.left) / before.width;
  setScale(box, scale);
  const after = box.firstChild.getBoundingClientRect();
  box.scrollBy(after.left + share * after.width - x, 0);
  scrollToWords(box);
}

// A drag moves the tree. It ends in a click on whatever it began on, which must not choose a word.
function moveByDragging(box) {
  let dragged = 0;
  box.addEventListener("mousedown", () => { dragged = 0; });
  box.addEventListener("mousemove", (event) => {
    if (event.buttons !== 1 || event.target === box) return;
    dragged += Math.hypot(event.movementX, event.movementY);
    box.scrollBy(-event.movementX, -event.movementY);
  });
  box.addEventListener("click", (event) => dragged > LEAST_DRAG && event.stopImmediatePropagation(), true);
}

for (const box of document.querySelectorAll(".tree")) {
  const zoom = (way) => zoomTo(box, shownScale(box) * { in: ZOOM_STEP, out: 1 / ZOOM_STEP, fit: FIT }[way]);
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
  moveByDragging(box);
  addEventListener("resize", () => box.firstChild && setScale(box, box.scale));
}
