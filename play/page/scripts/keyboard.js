// Playing by keyboard. Whatever can be clicked on the board has a `data-pick` attribute.

export const KEYS = {
  "Arrows, Tab": "Go from one legal move to another",
  "Enter, Space": "Choose it",
  "H, U, P": "Hint, undo, pause",
  "Comma, period": "Step back and forth through the game",
  "Home, End": "Go to the first or the latest position",
};

const SHORTCUTS = {
  h: (match) => match.toggleHint(),
  u: (match) => match.undo(),
  p: (match) => match.togglePause(),
  ",": (match) => match.goTo(match.cursor - 1),
  ".": (match) => match.step(),
  home: (match) => match.goTo(0),
  end: (match) => match.goTo(match.latest),
};
const STRIDES = { arrowleft: -1, arrowup: -1, arrowright: 1, arrowdown: 1 };

const picks = () => [...document.querySelectorAll("[data-pick]")];
let usingKeys = false;

/** After a redraw, put a keyboard player's focus back on the board. */
export function restoreFocus(selector = "[data-pick]") {
  if (usingKeys && document.activeElement === document.body) {
    document.querySelector(selector)?.focus();
  }
}

function handle(event, match) {
  const key = event.key.toLowerCase();
  const all = picks();
  const at = all.indexOf(event.target);
  if (Object.hasOwn(SHORTCUTS, key)) {
    SHORTCUTS[key](match);
  } else if (Object.hasOwn(STRIDES, key) && all.length) {
    all.at(at < 0 ? 0 : (at + STRIDES[key]) % all.length).focus();
  } else if (key === "arrowleft" || key === "arrowright") {
    SHORTCUTS[key === "arrowleft" ? "," : "."](match);
  } else if ((key === "enter" || key === " ") && event.target.matches("g[data-pick]")) {
    // Unlike a real button, a node of the map is not clicked by these keys.
    event.target.dispatchEvent(new MouseEvent("click", { bubbles: true }));
  } else {
    return;
  }
  event.preventDefault();
}

export function listenToKeys(currentMatch) {
  addEventListener("pointerdown", () => (usingKeys = false));
  addEventListener("keydown", (event) => {
    usingKeys = true;
    const elsewhere = document.querySelector("select:focus, dialog[open]");
    if (event.ctrlKey || event.metaKey || event.altKey || elsewhere) return;
    if (currentMatch()) handle(event, currentMatch());
  });
}
