// Starts the served explorer. The address holds the text, and only a new text is sent to the server.
data.content.text = data.server.example;
let latest = 0;

async function contentOf(text) {
  if (text === data.content.text) return data.content;
  if (!text.trim()) throw new Error(data.server.empty);
  if ([...text].length > data.server.limit) throw new Error(data.server.tooLong);
  const request = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify({ text }) };
  const response = await fetch("read", request).catch(() => {
    throw new Error("The server does not answer. Start `attn-deps serve` again.");
  });
  if (!response.ok) throw new Error(await response.text());
  return { ...await response.json(), text };
}

function showWorking(isWorking) {
  byId("working").textContent = isWorking ? "The model is reading…" : "";
  byId("view").setAttribute("aria-busy", isWorking);
}

// An answer is dropped if a later text has been asked for meanwhile.
async function openText(wanted, onShown = () => {}) {
  const turn = ++latest, text = wanted.text ?? data.server.example;
  byId("text").value = text;
  showWorking(true);
  const answer = await contentOf(text).catch((error) => error);
  if (turn !== latest) return;
  showWorking(false);
  showMessage("error", answer instanceof Error ? answer.message : "");
  byId("view").hidden = true;  // an earlier text's pictures must not stay under this one
  if (answer instanceof Error) return;
  data.content = answer;
  view.open(wanted);
  onShown();
}

byId("box").addEventListener("submit", (event) => {
  event.preventDefault();
  const before = view.state, { head, method, attender } = before, text = byId("text").value;
  openText({ head, method, attender, text }, () => writeAddress(view.state, before));
});
byId("text").addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  byId("box").requestSubmit();
});
followAddress(openText);
