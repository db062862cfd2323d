// A game with no scene of its own shows its position as text, and its moves as buttons.

import { html } from "./dom.js";
import { picking, withChance } from "./hints.js";

export function plainScene(match) {
  const preview = () => {};
  const button = (choice) =>
    html("button", picking(match, choice, preview), withChance(choice.text, choice));
  const { position, events } = match.frame;
  const lines = Object.entries(position).map(([key, value]) => `${key}: ${JSON.stringify(value)}`);
  return {
    element: [
      html("pre", {}, lines.join("\n")),
      html("p", { class: "news" }, events.map((event) => html("span", {}, event.text))),
      html("div", { class: "actions" }, match.choices.map(button)),
    ],
    instruction: "Choose a move.",
    preview,
  };
}
