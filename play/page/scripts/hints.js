// The hint: every legal move with its chance of winning, or for money with its average gain.

import { capitalised, html, percent } from "./dom.js";

const ONE_DECIMAL = { minimumFractionDigits: 1, maximumFractionDigits: 1 };
const THOUSANDS = { notation: "compact", maximumSignificantDigits: 3 };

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
  id: `pick-${choice.action}`,
  "data-pick": true,
  "data-best": isFirst(match, choice),
  ...choosing(match, choice, preview),
});

/** A hint lists its moves best first. */
export const isFirst = (match, choice) => choice === match.hint?.choices[0];

function gain({ coins }, format) {
  return `${coins <= -0.05 ? "−" : "+"}${Math.abs(coins).toLocaleString("en", format)}`;
}

const coins = (choice) => `${gain(choice, ONE_DECIMAL)} coins`;

/** The figure that ranks the moves, short enough for a badge. */
export function figure(choice) {
  if (!("coins" in choice)) return percent(choice.chance);
  return gain(choice, Math.abs(choice.coins) < 1000 ? ONE_DECIMAL : THOUSANDS);
}

/** The hint in a sentence, for the banner: on a phone the list is out of sight. */
export function advice({ choices: [best], exact }) {
  if (best.wins) return `Best: ${best.text}, which wins at once.`;
  const worth = "coins" in best ? `${coins(best)} on average` : percent(best.chance);
  return `Best: ${best.text} (${worth}, ${exact ? "exact" : "estimated"}).`;
}

export function withWorth(label, choice) {
  if (!("chance" in choice)) return label;
  return `${label}: ${"coins" in choice ? coins(choice) : percent(choice.chance)}`;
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
        // A bar of the chance would suggest an order that the coins do not follow.
        "--chance": `${100 * (forMoney ? choice.best : choice.chance)}%`,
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
