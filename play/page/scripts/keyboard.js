// Playing by keyboard. Whatever can be clicked on the board has a `data-pick` attribute.

export const KEYS = {
  "Arrows, Tab": "Go from one legal move to another",
  "Enter, Space": "Choose it",
  "Comma, period": "Step back and forth through the game",
  "Home, End": "Go to the first or the latest position",
};
export const COMMAND_KEYS = { "H, U, P": "Hint, undo, pause" };
export const MAP_KEYS = {
  "+, −, 0": "Zoom a map in, out, or to the whole of it",
  "Shift and arrows": "Move the map",
};

/** These act once, however long they are held. */
const COMMANDS = {
  h: ({ match }) => match.toggleHint(),
  u: ({ match }) => match.undo(),
  p: ({ match }) => match.togglePause(),
};
const STEPS = {
  ",": ({ match }) => match.goTo(match.cursor - 1),
  ".": ({ match }) => match.step(),
  home: ({ match }) => match.goTo(0),
  end: ({ match }) => match.goTo(match.latest),
  "+": ({ map }) => map?.viewport.zoomIn(),
  "=": ({ map }) => map?.viewport.zoomIn(),
  "-": ({ map }) => map?.viewport.zoomOut(),
  0: ({ map }) => map?.viewport.showWhole(),
};
const ARROWS = { arrowleft: [-1, 0], arrowup: [0, -1], arrowright: [1, 0], arrowdown: [0, 1] };
const LISTS = [".hint", ".moment"];

const all = (selector) => [...document.querySelectorAll(selector)];
let usingKeys = false;

/** Put a keyboard player's focus on the board: on what the hint favours, if there is one. */
export function focusBoard(selector = "[data-pick]") {
  if (usingKeys) (all(`${selector}[data-best]`)[0] ?? all(selector)[0])?.focus();
}

export function leaveMove() {
  if (document.activeElement.matches("[data-pick]")) document.activeElement.blur();
}

/** After a redraw that has removed what had the focus. */
export function restoreFocus(selector) {
  if (document.activeElement === document.body) focusBoard(selector);
}

function followArrow(event, screen, [across, down]) {
  const { target } = event;
  const stride = across + down;
  const group = all(LISTS.find((list) => target.matches(list)) ?? "[data-pick]");
  const at = group.indexOf(target);
  if (event.shiftKey && screen.map) {
    screen.map.viewport.nudge(across, down);
  } else if (down && target.matches(".move:not(.moment)")) {
    screen.match.goTo(screen.match.cursor + down);
    all(".move[aria-current]")[0]?.focus({ preventScroll: true });
  } else if (group.length) {
    group.at(at < 0 ? 0 : (at + stride) % group.length).focus();
  } else if (across) {
    // While an agent thinks, the arrow is meant for the moves that are about to appear.
    const { isLive, isRunning } = screen.match;
    if (!(isLive && isRunning)) STEPS[across < 0 ? "," : "."](screen);
  } else {
    return false;
  }
  return true;
}

/** Whether the key has been used. */
function handle(event, screen, commands) {
  const { target } = event;
  const key = event.key.toLowerCase();
  const chooses = key === "enter" || key === " ";
  if (target.matches("select")) {
    if (chooses || ARROWS[key]?.[1]) return false;
    // Firefox lets a list act on a key whose default has been prevented.
    if (key in commands || key in STEPS || key in ARROWS) target.blur();
  }
  if (key in ARROWS) return followArrow(event, screen, ARROWS[key]);
  if (key in STEPS) STEPS[key](screen);
  else if (key in commands) event.repeat || commands[key](screen);
  else if (chooses && target === document.body && all("[data-pick]").length) focusBoard();
  // Unlike a real button, a node of the map is not clicked by these keys.
  else if (chooses && target.matches("[data-pick]")) {
    target.dispatchEvent(new MouseEvent("click", { bubbles: true }));
  } else return false;
  return true;
}

export function listenToKeys(currentScreen, commands = COMMANDS) {
  addEventListener("pointerdown", () => (usingKeys = false));
  // A list chosen from by pointer would keep the up and down arrows for itself.
  addEventListener("change", ({ target }) => usingKeys || (currentScreen() && target.blur()));
  addEventListener("keydown", (event) => {
    usingKeys = true;
    if (event.ctrlKey || event.metaKey || event.altKey || all("dialog[open]").length) return;
    if (currentScreen() && handle(event, currentScreen(), commands)) event.preventDefault();
  });
}
