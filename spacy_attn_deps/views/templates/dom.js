// Builds a page's elements. Data reaches them only as text nodes and attribute values.
const byId = (id) => document.getElementById(id);
const range = (count) => [...Array(count).keys()];

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

const element = (tag, attributes, ...children) => filled(document.createElement(tag), attributes, children);
const svgNode = (tag, attributes, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

// Words inside one of our sentences, which right-to-left script would otherwise reorder.
const isolated = (text) => `\u2068${text}\u2069`;

// Rounds a tie to the even digit, as Python does, so that a figure is the same here as in the tables.
function fixed(number, digits) {
  const exact = number.toFixed(digits + 30), kept = exact.slice(0, -30).replace(/\.$/, "");
  return /50{29}$/.test(exact) && kept.at(-1) % 2 === 0 ? kept : number.toFixed(digits);
}

const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
const percent = (share, digits = 1) => fixed(100 * share, digits);

function fillSelect(id, options, value, direction = "ltr") {
  const select = byId(id);
  select.replaceChildren(...options.map(([value, text]) => element("option", { value }, text)));
  Object.assign(select, { value, dir: direction });
}

function tableRow(tag, name, ...figures) {
  return element("tr", {},
    element("th", { scope: tag === "th" ? "col" : "row" }, name),
    ...figures.map((figure) => element(tag, { class: "n" }, figure)));
}

function showMessage(id, text) {
  Object.assign(byId(id), { textContent: text, hidden: !text });
}
