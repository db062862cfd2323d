// The move list.

import { html } from "./dom.js";
import { die, mark, sideOf } from "./pieces.js";

const flag = (text) => html("span", { class: "flag" }, text);

function row(match, number) {
  const { view, frames } = match;
  const { events } = frames[number];
  const roll = frames[number - 1]?.roll;
  const side = events[0] && sideOf(view, events[0].seat);
  const reviewed = match.review?.moves[number - 1];
  // In Fortify a roll belongs to the next move, which shows it as a die.
  const told = events.filter((event) => view.game !== "fortify" || event.kind !== "roll");
  const look = (event, index) => (event.kind === "destroyed" ? "death" : index > 0 && "aside");
  return html(
    "button",
    {
      id: `move-${number}`,
      class: "move",
      tabindex: number === match.cursor ? 0 : -1,
      "aria-current": number === match.cursor && "step",
      onclick: () => match.goTo(number),
    },
    html("span", { class: "number" }, number || ""),
    side && (roll ? die(roll, side) : mark(side)),
    html(
      "span",
      { class: "told" },
      !told.length && "The starting position.",
      told.map((event, index) => [
        html("span", { class: look(event, index) }, event.text),
        event.path?.length > 2 && html("span", { class: "aside" }, event.path.join(" › ")),
      ]),
      reviewed?.blunder && flag(`Blunder. Better: ${reviewed.better.text}`),
      reviewed?.note && flag(`“${reviewed.note}”`),
    ),
  );
}

export const moveList = (match) => match.frames.map((_, number) => row(match, number));

/** Scrolls the list alone; `scrollIntoView` would drag a phone's page away from the board. */
export function revealCurrentMove(panel) {
  const current = panel.querySelector(".move[aria-current]");
  if (!current) return;
  const lowest = current.offsetTop + current.offsetHeight - panel.clientHeight + 8;
  panel.scrollTop = Math.min(Math.max(panel.scrollTop, lowest), current.offsetTop);
}
