// A game with no scene of its own shows its position as text, and its moves as buttons.

import { html } from "./dom.js";
import { choosing, withChance } from "./hints.js";

export function plainScene(match) {
  const preview = () => {};
  const button = (choice) =>
    html(
      "button",
      { "data-pick": true, ...choosing(match, choice, preview) },
      withChance(choice.text, choice),
    );
  return {
    element: html("pre", {}, JSON.stringify(match.frame.position, null, 2)),
    instruction: "Choose a move.",
    actions: match.choices.map(button),
    preview,
  };
}
