// The buttons under the board. They are made once, or a redraw could swallow a click on Pause.

import { capitalised, html } from "./dom.js";
import { PACES } from "./match.js";
import { icon } from "./pieces.js";

export function makeControls(match) {
  const conditions = new Map();

  // Unlike `disabled`, `aria-disabled` lets a button keep the keyboard's focus.
  function button(id, label, enabled, act, more = {}) {
    const element = html("button", { id, onclick: () => enabled() && act(), ...more }, label);
    conditions.set(element, enabled);
    return element;
  }
  const arrow = (id, title, enabled, act) =>
    button(id, icon(id), enabled, act, {
      title,
      "aria-label": title,
      class: "square",
      "data-repeats": true,
    });

  const canHint = () => match.choices.length > 0;
  const hasPast = () => match.cursor > 0;
  const canRun = () => match.canRun;
  const hint = button("hint", "Hint", canHint, () => match.toggleHint());
  const canUndo = () => match.view.can_undo && match.isLive;
  const undo = button("undo", "Undo", canUndo, () => match.undo());
  const pause = button("pause", "Pause", canRun, () => match.togglePause());
  const pace = html(
    "select",
    { id: "pace", "aria-label": "Pace", onchange: () => match.setPace(pace.value) },
    Object.keys(PACES).map((value) =>
      html("option", { value, selected: value === match.pace }, `${capitalised(value)} pace`),
    ),
  );
  const counter = html("span", { id: "counter" });
  const element = html(
    "div",
    { class: "controls" },
    html("div", {}, match.view.people.includes(true) && [hint, undo], pause, pace),
    html(
      "div",
      {},
      arrow("first", "First position", hasPast, () => match.goTo(0)),
      arrow("back", "Previous move", hasPast, () => match.goTo(match.cursor - 1)),
      counter,
      arrow("next", "Next move", canRun, () => match.step()),
      arrow("last", "Latest position", () => !match.isLive, () => match.goTo(match.latest)),
    ),
  );

  function update() {
    for (const [each, enabled] of conditions) each.setAttribute("aria-disabled", !enabled());
    hint.setAttribute("aria-pressed", canHint() && (match.hint !== null || match.wantsHint));
    const stopped = match.canRun && !match.isRunning;
    pause.textContent = stopped ? "Play" : "Pause";
    pause.classList.toggle("primary", stopped);
    counter.textContent = `${match.cursor} / ${match.latest}`;
  }
  return { element, update };
}
