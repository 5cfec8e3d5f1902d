// A view is one state. The address holds it, and the controls and pictures are all drawn from it.
const readAddress = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

// Each choice is a step that Back undoes, but a key that is held down makes only one.
let isKeyHeld = false;
addEventListener("keydown", (event) => { isKeyHeld = event.repeat; }, true);
for (const kind of ["keyup", "pointerdown"]) addEventListener(kind, () => { isKeyHeld = false; }, true);

function writeAddress(state, before) {
  if (location.protocol === "about:") return;  // a notebook's frame has no address
  const hashOf = (any) => `#${new URLSearchParams(Object.entries(any).filter(([, value]) => value !== ""))}`;
  const hash = hashOf(state), isStep = hash !== hashOf(before) && !isKeyHeld;
  try {
    history[isStep ? "pushState" : "replaceState"](null, "", hash);
  } catch {  // Safari limits these calls, and a held arrow key exceeds that
    location.replace(hash);
  }
}

// Every control has autocomplete="off", or Back would restore the browser's own memory of it.
function followAddress(open) {
  addEventListener("hashchange", () => open(readAddress()));
  open(readAddress());
}

// The wanted value if it is among the choices, and else the first of them.
const choose = (wanted, choices) => choices.map(String).find((choice) => choice === wanted) ?? String(choices[0] ?? "");

// `resolve` turns any wish into a whole, valid state of strings. Each menu's id is a key of it.
// resets: for a menu, the keys that lose their meaning when it changes.
function createView(resolve, draw, resets = {}) {
  const view = {
    state: {},
    open(wanted) {
      draw(view.state = resolve(wanted));
      byId("view").dataset.subject = [view.state.run, view.state.head].join(" ");  // names what is saved
      const unmet = Object.keys(view.state).filter((key) => wanted[key] && wanted[key] !== view.state[key]);
      showMessage("unmet", unmet.length ? `The address asks for what this page does not have (${
        unmet.map((key) => `${key} ${wanted[key]}`).join(", ")}), so this is another view.` : "");
    },
    change(changes) {
      const before = view.state;
      view.open(resolve({ ...before, ...changes }));
      writeAddress(view.state, before);
    },
  };
  for (const menu of document.querySelectorAll("#view select")) {
    menu.addEventListener("change", () => view.change({ ...resets[menu.id], [menu.id]: menu.value }));
  }
  return view;
}
