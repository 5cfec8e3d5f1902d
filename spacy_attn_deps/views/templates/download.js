// Each SVG button saves the picture that the page shows, with its caption and legend if it has them.
function saveFile(name, type, content) {
  const href = URL.createObjectURL(new Blob([content], { type: `${type};charset=utf-8` }));
  element("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}

// Names a file after the nearest `data-subject`, such as a language or a run, and after its tree's first words.
function fileName(button, stem, extension) {
  const first = (text, most) => [...text].slice(0, most).join("");
  const subject = button.closest("[data-subject]")?.dataset.subject ?? "";
  const words = button.closest("figure").querySelector("svg.displacy")?.getAttribute("aria-label").split(" ") ?? [];
  const parts = `${first(subject, 80)} ${first(words.slice(0, 4).join(" "), 30)}`.match(/[\p{L}\p{M}\p{N}_]+/gu) ?? [];
  return `${[stem, ...parts].join("-")}.${extension}`;
}

function withCaption(svg, scope) {
  const size = (name) => Number(svg.getAttribute(name));
  const width = Math.max(size("width"), 420), letters = Math.floor(Math.min(width, 900) / 7);
  const caption = [...scope.querySelectorAll(".caption:not([hidden] *)")].map((part) => part.textContent).join(" ");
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
  saveFile(fileName(button, button.dataset.save, "svg"), "image/svg+xml", text);
}

// A figure that is not itself an SVG sets `toSvg`.
for (const button of document.querySelectorAll("[data-save]")) {
  const figure = button.closest("figure");
  button.addEventListener("click", () => saveSvg(button, figure.toSvg?.() ?? figure.querySelector(".scroll:not(.beside) svg")));
}
