// The hint: every legal move with its chance of winning.

import { capitalised, html, percent } from "./dom.js";

/** Listeners that show a move on the board while it is pointed at, and play it on a click. */
const choosing = (match, choice, preview) => ({
  "data-action": choice.action,
  onclick: () => match.play(choice.action),
  onpointerenter: () => preview(choice),
  onpointerleave: () => preview(null),
  onfocus: () => preview(choice),
  onblur: () => preview(null),
});

/** The same, for a control that the arrow keys reach. */
export const picking = (match, choice, preview) => ({
  "data-pick": true,
  ...choosing(match, choice, preview),
});

/** A hint lists its moves best first. */
export const isBest = (match, choice) =>
  match.hint !== null && choice.chance >= match.hint.choices[0].chance - 1e-9;

export function withChance(label, { chance }) {
  return chance === undefined ? label : `${label}: ${percent(chance)}`;
}

export const basis = (source) =>
  html("p", { class: ["basis", source.exact && "exact"] }, source.basis);

export function hintPanel(match, scene) {
  const row = (choice) =>
    html(
      "button",
      {
        class: ["hint", isBest(match, choice) && "best"],
        "--chance": `${100 * choice.chance}%`,
        ...choosing(match, choice, scene.preview),
      },
      html("span", {}, capitalised(choice.text)),
      html("b", {}, percent(choice.chance)),
    );
  return [
    html("h3", {}, "Chance of winning after each move"),
    html("div", { class: "hint-list" }, match.hint.choices.map(row)),
    basis(match.hint),
  ];
}
