// Each SVG button saves the picture that the page shows, with its caption and legend if it has them.
function saveFile(name, type, content) {
  const href = URL.createObjectURL(new Blob([content], { type: `${type};charset=utf-8` }));
  element("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}

function withCaption(svg, scope) {
  const size = (name) => Number(svg.getAttribute(name));
  const width = Math.max(size("width"), 420), letters = Math.floor(Math.min(width, 900) / 7);
  const caption = scope.querySelector(".caption").textContent;
  const parts = [];
  let y = 0;
  const write = (text, x) => parts.push(svgNode("text", { x, y: (y += 17), "font-size": 12 }, text));
  for (const line of caption.match(new RegExp(`\\S.{0,${letters}}(?!\\S)|\\S{1,${letters}}`, "gu"))) write(line, 8);
  for (const key of scope.querySelectorAll(".legend:not([hidden]) li")) {
    write(key.textContent, 44);
    parts.push(svgNode("g", { transform: `translate(8 ${y - 8})` }, key.querySelector("path").cloneNode()));
  }
  const picture = svg.cloneNode(true);
  picture.removeAttribute("style");
  return svgNode("svg",
    { width, height: y + 6 + size("height"), "font-family": "Arial, sans-serif", style: "background: #fff" },
    ...parts, svgNode("g", { transform: `translate(0 ${y + 6})` }, picture));
}

function saveSvg(button, svg) {
  const scope = button.closest(".captioned");
  const text = new XMLSerializer().serializeToString(scope ? withCaption(svg, scope) : svg);
  saveFile(`${button.dataset.save}.svg`, "image/svg+xml", text);
}

// A figure that is not itself an SVG sets `toSvg`.
for (const button of document.querySelectorAll("[data-save]")) {
  const figure = button.closest("figure");
  button.addEventListener("click", () => saveSvg(button, figure.toSvg?.() ?? figure.querySelector(".scroll svg")));
}
