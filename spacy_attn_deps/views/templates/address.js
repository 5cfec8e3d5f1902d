// A view is one state. The address holds it, and the controls and pictures are all drawn from it.
const readAddress = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

function writeAddress(state, { asNewEntry = false } = {}) {
  if (location.protocol === "about:") return;  // a notebook's frame has no address
  const hash = `#${new URLSearchParams(Object.entries(state).filter(([, value]) => value !== ""))}`;
  if (asNewEntry) history.pushState(null, "", hash);
  else try {
    history.replaceState(null, "", hash);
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
      const unmet = Object.keys(view.state).filter((key) => wanted[key] && wanted[key] !== view.state[key]);
      showMessage("unmet", unmet.length ? `The address asks for what this page does not have (${
        unmet.map((key) => `${key} ${wanted[key]}`).join(", ")}), so this is another view.` : "");
    },
    change(changes) {
      view.open(resolve({ ...view.state, ...changes }));
      writeAddress(view.state);
    },
  };
  for (const menu of document.querySelectorAll("select")) {
    menu.addEventListener("change", () => view.change({ ...resets[menu.id], [menu.id]: menu.value }));
  }
  return view;
}
