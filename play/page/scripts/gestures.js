// One gesture does one thing. The second half of a double click, or of a double or held Enter,
// would land on whatever the first half has put there, such as the next person's move.

import { html } from "./dom.js";

const ECHO_MILLISECONDS = 500;
// What is meant to be pressed in quick succession is marked `data-repeats`.
const ONCE = ":is(button, a, [data-pick], [data-chooses]):not([data-repeats])";
// A key on a monster, or on the page itself, also moves the focus to a move.
const ONCE_BY_KEY = `${ONCE}, [data-pick], [type=radio], body:has([data-pick])`;
const CHOOSING_KEYS = ["Enter", " "];

let chosenAt = -Infinity;
let clickedOnce = false;

function swallow(event) {
  event.preventDefault();
  event.stopImmediatePropagation();
}

function shield({ clientX, clientY }) {
  const place = { class: "shield", "--x": `${clientX}px`, "--y": `${clientY}px` };
  const cover = html("div", { ...place, onmousedown: swallow });
  document.body.append(cover);
  setTimeout(() => cover.remove(), ECHO_MILLISECONDS);
}

function onClick(event) {
  if (!event.isTrusted || event.detail === 0) return;
  // The system's count also covers a double click that is set to be slower than the shield.
  if (event.detail > 1 && clickedOnce) return swallow(event);
  if (event.target.matches(".shield")) return;
  clickedOnce = event.target.closest(ONCE) !== null;
  if (clickedOnce) shield(event);
}

function onKey(event) {
  if (!CHOOSING_KEYS.includes(event.key)) {
    chosenAt = -Infinity;
    return;
  }
  const isEcho = event.timeStamp - chosenAt < ECHO_MILLISECONDS;
  const actsOnce = event.target.matches(ONCE_BY_KEY);
  if (isEcho || (event.repeat && actsOnce)) swallow(event);
  else if (actsOnce) chosenAt = event.timeStamp;
}

export function ignoreEchoes() {
  addEventListener("click", onClick, true);
  addEventListener("keydown", onKey, true);
}
