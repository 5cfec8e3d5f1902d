// A head's tree as CoNLL-U, with the mark of corpus/drafts.py, so that nobody takes it for gold.
const SPACES = /[\p{White_Space}\x1c-\x1f]/gu;
const DROPPED_BY_EDITORS = /^#\s*(source_)?new(par|doc)\s*$/;
const REPLACED = /^#\s*(tree_source\s*=|draft\s*=\s*(checked|[0-9a-f]{8})(-[0-9a-f]{8}(-kept)?)?\s*$)/;
const HEAD_COLUMN = 6, ANNOTATION_COLUMNS = 8;

function crc32(text) {
  let sum = ~0;
  for (const byte of new TextEncoder().encode(text)) {
    sum ^= byte;
    for (let bit = 0; bit < 8; bit++) sum = (sum >>> 1) ^ (sum & 1 ? 0xedb88320 : 0);
  }
  return (~sum >>> 0).toString(16).padStart(8, "0");
}

// As Python sorts. JavaScript would go by UTF-16, which puts an emoji before a full-width mark.
function sortedByCodePoint(texts) {
  const key = (text) => [...text].map((letter) => letter.codePointAt(0).toString(16).padStart(6, "0")).join("");
  return texts.map((text) => [key(text), text]).sort(([a], [b]) => (a > b) - (a < b)).map(([, text]) => text);
}

function draftMark(comments, rows) {
  const tidy = (text) => text.replace(SPACES, "");
  const checksum = (cells) =>
    crc32(cells.map((cell) => sortedByCodePoint(tidy(cell).split("|")).join("|")).join("\t").normalize("NFC"));
  const typed = sortedByCodePoint(comments.filter((comment) => !DROPPED_BY_EDITORS.test(comment)).map(tidy));
  const annotation = rows.flatMap((cells) => cells.slice(0, ANNOTATION_COLUMNS));
  return `# draft = ${checksum(annotation)}-${checksum([...typed, ...rows.flat()])}`;
}

// Fills in the HEAD and DEPREL columns, as `attn-deps parse` does.
function withTree(conllu, governors, origin) {
  const lines = conllu.split("\n").filter(Boolean), isComment = (line) => line.startsWith("#");
  const comments = [...lines.filter((line) => isComment(line) && !REPLACED.test(line)), `# tree_source = ${origin}`];
  const rows = lines.filter((line) => !isComment(line)).map((line) => line.split("\t"));
  for (const cells of rows.filter(([number]) => /^\d+$/.test(number))) {
    const governor = governors[cells[0] - 1];
    cells.splice(HEAD_COLUMN, 2, String(governor + 1), governor === ROOT ? "root" : "dep");
  }
  return [...comments, draftMark(comments, rows), ...rows.map((cells) => cells.join("\t")), "", ""].join("\n");
}
