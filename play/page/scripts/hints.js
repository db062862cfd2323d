// The hint: every legal move with its chance of winning.

import { capitalised, html, percent } from "./dom.js";

const ONE_DECIMAL = { minimumFractionDigits: 1, maximumFractionDigits: 1 };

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
  "data-best": isFirst(match, choice),
  ...choosing(match, choice, preview),
});

/** A hint lists its moves best first. */
export const isFirst = (match, choice) => choice === match.hint?.choices[0];

function coins(choice) {
  const amount = Math.abs(choice.coins).toLocaleString("en", ONE_DECIMAL);
  return `${choice.coins <= -0.05 ? "−" : "+"}${amount} coins`;
}

/** The hint in a sentence, for the banner: on a phone the list is out of sight. */
export function advice({ choices: [best], exact }) {
  if (best.wins) return `Best: ${best.text}, which wins at once.`;
  const worth = "coins" in best ? `${coins(best)} on average` : percent(best.chance);
  return `Best: ${best.text} (${worth}, ${exact ? "exact" : "estimated"}).`;
}

export function withChance(label, { chance }) {
  return chance === undefined ? label : `${label}: ${percent(chance)}`;
}

export const basis = (source) =>
  html("p", { class: ["basis", source.exact && "exact"] }, source.basis);

export function hintPanel(match, scene) {
  const forMoney = "coins" in match.hint.choices[0];
  const row = (choice) =>
    html(
      "button",
      {
        class: ["hint", choice.best && "best"],
        "--chance": `${100 * choice.chance}%`,
        ...choosing(match, choice, scene.preview),
      },
      html("span", {}, capitalised(choice.text), choice.wins && html("em", {}, " wins at once")),
      forMoney && html("b", { class: "coins" }, coins(choice)),
      html("b", {}, percent(choice.chance)),
    );
  return [
    html(
      "h3",
      {},
      forMoney ? "Average gain, and chance of surviving" : "Chance of winning after each move",
    ),
    html("div", { class: "hint-list" }, match.hint.choices.map(row)),
    forMoney &&
      html("p", { class: "basis" }, "The game is for money, so the best move gains most."),
    basis(match.hint),
  ];
}
