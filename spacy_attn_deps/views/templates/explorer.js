// The heatmap and its controls. Data reaches the page only as text nodes.
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const percent = (share) => (100 * share).toFixed(1);
const currentRun = () => data.runs[byId("run").selectedIndex];
const currentMeasure = () => currentRun().measures[byId("relation").selectedIndex];
const headName = (run, head) => `${run.layers[Math.floor(head / run.heads)]}-${head % run.heads}`;
let selected = 0;

function element(tag, attributes, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

function fillSelect(id, options) {
  const select = byId(id), before = select.value;
  select.replaceChildren(...options.map(([value, text]) => element("option", { value }, text)));
  select.value = before;
  if (select.selectedIndex < 0) select.selectedIndex = 0;
}

const currentProtocol = () => currentRun().protocols[byId("protocol").selectedIndex];

function decoding() {
  const { name, attenders } = currentProtocol();
  const attender = attenders.length > 1 ? byId("attender").value : attenders[0];
  return `${name}_${byId("method").value === "max" ? "max" : attender}`;
}

function showRun() {
  const run = currentRun();
  fillSelect("protocol", run.protocols.map((p) => [p.name, p.label]));
  fillSelect("relation", run.measures.map((m) => [m.name, `${m.name}: ${m.arcs}`]));
  fillSelect("sentence", run.sentences.map((sentence, i) => [i, sentence.words.join(" ")]));
  byId("attender").value = run.attender;
  showHeatmap();
}

function showHeatmap() {
  const run = currentRun(), measure = currentMeasure(), found = measure.found[decoding()];
  const most = Math.max(...found), last = data.colours.length - 1;
  byId("attender").parentElement.hidden = currentProtocol().attenders.length < 2 || byId("method").value === "max";
  const cell = (head) => {
    const shade = most ? found[head] / most : 0, share = found[head] / measure.arcs;
    return element("td", {}, element("button", {
      type: "button", "data-head": headName(run, head), "data-position": head,
      "aria-label": `Head ${headName(run, head)}: ${percent(share)}%`,
      style: `background: ${data.colours[Math.round(shade * last)]}; color: ${shade > 0.45 ? "#000" : "#fff"}`,
    }, Math.round(100 * share)));
  };
  const count = (n) => [...Array(n).keys()];
  const rows = run.layers.map((number, layer) => element("tr", {},
    element("th", { scope: "row" }, number),
    ...count(run.heads).map((head) => cell(layer * run.heads + head))));
  rows[0].prepend(element("th", { class: "axis", rowspan: run.layers.length }, element("span", {}, "Layer")));
  const corner = () => element("td", { colspan: 2 });
  byId("heatmap").replaceChildren(
    element("tr", {}, corner(), element("th", { class: "axis", colspan: run.heads }, "Head")),
    element("tr", {}, corner(), ...count(run.heads).map((head) => element("th", { scope: "col" }, head))),
    ...rows);
  const [name, baseline] = measure.baseline;
  byId("ramp").style.background = `linear-gradient(to right, ${data.colours.join()})`;
  byId("ramp-end").textContent = `${percent(most / measure.arcs)}%.`;
  byId("baseline").textContent = `${name}: ${percent(baseline)}%`;
  showHead(found.indexOf(most));
}

function showHead(head) {
  selected = head;
  const run = currentRun(), chosen = currentMeasure();
  byId("heatmap").querySelectorAll("button").forEach((button, position) => {
    button.setAttribute("aria-pressed", position === head);
    button.tabIndex = position === head ? 0 : -1;
  });
  const share = (measure) => measure.found[decoding()][head] / measure.arcs;
  byId("head-title").textContent = `Head ${headName(run, head)}: ${percent(share(chosen))}% on ${chosen.name}`;
  const row = (tag, name, ...figures) => element("tr", {},
    element("th", {}, name), ...figures.map((figure) => element(tag, { class: "n" }, figure)));
  const listed = run.measures.filter((measure, position) => position <= 10 || measure === chosen);
  byId("head-scores").replaceChildren(
    element("thead", {}, row("th", "Not held out", "This head", "Baseline")),
    element("tbody", {}, ...listed.map((measure) =>
      row("td", measure.name, percent(share(measure)), percent(measure.baseline[1])))));
  showTree();
}

function showTree() {
  const sentence = currentRun().sentences[byId("sentence").selectedIndex], n = sentence.words.length;
  const codes = [...sentence.links[decoding()].slice(selected * n, (selected + 1) * n)];
  const links = codes.map((code) => code.charCodeAt(0) - data.firstCode);
  byId("tree").replaceChildren(drawTree(sentence, links, data.styles));
}

function moveSelection(event) {
  const { heads, layers } = currentRun(), column = selected % heads;
  const step = {
    ArrowLeft: column ? -1 : 0, ArrowRight: column < heads - 1 ? 1 : 0,
    ArrowUp: -heads, ArrowDown: heads, Home: -column, End: heads - 1 - column,
  }[event.key];
  if (step === undefined) return;
  event.preventDefault();
  if (selected + step >= 0 && selected + step < heads * layers.length) showHead(selected + step);
  byId("heatmap").querySelectorAll("button")[selected].focus();
}

fillSelect("run", data.runs.map((run, i) => [i, run.label]));
byId("run").addEventListener("change", showRun);
for (const id of ["relation", "method", "protocol", "attender"]) {
  byId(id).addEventListener("change", showHeatmap);
}
byId("sentence").addEventListener("change", showTree);
byId("heatmap").addEventListener("keydown", moveSelection);
byId("heatmap").addEventListener("click", (event) => {
  if (event.target.dataset.position) showHead(Number(event.target.dataset.position));
});
showRun();
