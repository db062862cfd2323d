// A game with no scene of its own shows its position as text, and its moves as buttons.

import { html } from "./dom.js";
import { picking, withChance } from "./hints.js";

export function plainScene(match) {
  const preview = () => {};
  const button = (choice) =>
    html("button", picking(match, choice, preview), withChance(choice.text, choice));
  return {
    element: [
      html("pre", {}, JSON.stringify(match.frame.position, null, 2)),
      html("div", { class: "actions" }, match.choices.map(button)),
    ],
    instruction: "Choose a move.",
    preview,
  };
}
