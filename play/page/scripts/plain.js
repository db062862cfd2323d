// A game with no scene of its own shows its picture or its position as text, and its moves as buttons.

import { html } from "./dom.js";
import { picking, withWorth } from "./hints.js";

function drawn(markup) {
  const unstyled = markup.replace(/ style="[^"]*"/, ""); // The page's policy forbids inline styles.
  const picture = new DOMParser().parseFromString(unstyled, "image/svg+xml").documentElement;
  return html("div", { class: "picture" }, picture);
}

export function plainScene(match) {
  const preview = () => {};
  const button = (choice) =>
    html("button", picking(match, choice, preview), withWorth(choice.text, choice));
  const { position, picture, events } = match.frame;
  const lines = Object.entries(position).map(([key, value]) => `${key}: ${JSON.stringify(value)}`);
  const text = html("pre", {}, lines.join("\n"));
  return {
    element: [
      picture ? [drawn(picture), html("details", {}, html("summary", {}, "As text"), text)] : text,
      html("p", { class: "news" }, events.map((event) => html("span", {}, event.text))),
      html("div", { class: "actions" }, match.choices.map(button)),
    ],
    instruction: "Choose a move.",
    preview,
  };
}
