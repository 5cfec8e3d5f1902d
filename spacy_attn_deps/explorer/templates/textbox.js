// Starts the served explorer. The address holds the text and its language, and only a new one is sent to the server.
const { opening, examples, languages } = data.server, OTHER = "other";
data.content.asked = opening;
let latest = 0;

async function contentOf(asked) {
  const { text, lang } = asked, shown = data.content.asked;
  if (text === shown.text && lang === shown.lang) return data.content;
  if (!text.trim()) throw new Error(data.server.empty);
  if ([...text].length > data.server.limit) throw new Error(data.server.tooLong);
  const request = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(asked) };
  const response = await fetch("read", request).catch(() => {
    throw new Error("The server does not answer. Start `attn-deps serve` again.");
  });
  if (!response.ok) throw new Error(await response.text());
  return { ...await response.json(), asked };
}

function showWorking(isWorking) {
  const turn = latest, status = byId("working");
  status.textContent = isWorking ? "The model is reading…" : "";
  byId("view").setAttribute("aria-busy", isWorking);
  if (isWorking) setTimeout(() => {
    if (turn === latest && status.textContent) status.append(" The first text in a new language takes longer, since its model must be loaded or downloaded.");
  }, 4000);
}

function showAsked({ text, lang }) {
  const isListed = languages.some(([code]) => code === lang);
  byId("text").value = text;
  fillSelect("lang", [...languages, [OTHER, "Another…"]], isListed ? lang : OTHER);
  byId("code").value = isListed ? "" : lang;
  byId("code").parentElement.hidden = isListed;
}

// Gives whether the text is now in `data`. An answer is dropped if a later text has been asked for meanwhile.
async function readText(asked) {
  const turn = ++latest;
  showAsked(asked);
  showWorking(true);
  const answer = await contentOf(asked).catch((error) => error);
  if (turn !== latest) return false;
  const hasFailed = answer instanceof Error;
  showWorking(false);
  showMessage("error", hasFailed ? answer.message : "");
  byId("view").hidden = hasFailed;  // an earlier text's pictures must not stay under this one
  if (!hasFailed) Object.assign(data, answer.subject, { content: answer });
  return !hasFailed;
}

// The number of the sentence that `shown` has become, unless the text is a new one rather than an edit.
function sentenceAfterEdit(before, after, shown) {
  const textsOf = (sentences) => sentences.map(({ words }) => words.join(""));
  const texts = textsOf(after), own = textsOf(before)[shown - 1];
  if (texts.includes(own) && texts[shown - 1] !== own) return texts.indexOf(own) + 1;
  const old = new Set(before.flatMap(({ words }) => words)), words = after.flatMap((sentence) => sentence.words);
  const isEdit = textsOf(before).some((text) => texts.includes(text))
    || 2 * words.filter((word) => old.has(word)).length >= words.length;
  return isEdit ? Math.min(shown, after.length) : 1;
}

async function submit() {
  const before = view.state, { sentences } = data.content, chosen = byId("lang").value;
  const lang = chosen === OTHER ? byId("code").value.trim() : chosen;
  if (!lang) return byId("code").focus();
  if (!await readText({ text: byId("text").value, lang })) return;
  const shown = Number(before.sentence ?? 1), sentence = sentenceAfterEdit(sentences, data.content.sentences, shown);
  const wanted = { sentence: String(sentence), method: before.method, against: before.against };
  if (data.model === before.model) Object.assign(wanted, { head: before.head, attender: before.attender });
  const isSameWord = (key) => sentences[shown - 1].words[before[key] - 1] === sentenceOf(wanted).words[before[key] - 1];
  for (const key of ["one", "other"].filter(isSameWord)) wanted[key] = before[key];
  view.open(resolve(wanted));
  writeAddress(view.state, before);
  // On a phone the answer is below the screen. A note comes first, though.
  if (byId("notes").hidden && byId("tree").getBoundingClientRect().top > innerHeight) revealTree("tree");
}

byId("box").addEventListener("submit", (event) => {
  event.preventDefault();
  submit();
});
byId("text").addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  submit();
});
byId("lang").addEventListener("change", ({ target: { value: lang } }) => {
  byId("code").parentElement.hidden = lang !== OTHER;
  if (Object.values(examples).includes(byId("text").value)) byId("text").value = examples[lang] ?? byId("text").value;
  if (lang !== OTHER) submit();
});
followAddress(async (wanted) => {
  if (await readText({ text: wanted.text ?? opening.text, lang: wanted.lang || opening.lang })) view.open(wanted);
});
