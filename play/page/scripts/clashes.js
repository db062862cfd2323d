// What the last Fortress moves did to their two dice.

import { html } from "./dom.js";
import { die, nameTag, sideOf } from "./pieces.js";

function fighter(view, { seat, face, fate, became }, isWall) {
  const side = !isWall && sideOf(view, seat);
  return html(
    "div",
    { class: "fighter", "data-fate": fate },
    nameTag(view, seat),
    html("span", { class: "before" }, die(face, side)),
    became && html("span", { class: "arrow" }, "→"),
    became && html("span", { class: "after" }, die(became, side)),
    html("small", {}, became ? fate : isWall ? "wall broken" : "monster spent"),
  );
}

function clash(match, number, isFresh) {
  const { view } = match;
  const { events, clash: [attacker, defender] } = match.frames[number];
  const onWall = events[0].kind === "attack";
  const deed = onWall ? "breaks a wall die" : "picks a fight";
  return html(
    "figure",
    { class: ["clash", number < match.cursor && "earlier", isFresh && "fresh"] },
    html("figcaption", {}, `Move ${number}: ${view.seats[attacker.seat].name} ${deed}`),
    fighter(view, attacker, false),
    fighter(view, defender, onWall),
  );
}

/** The last two, so that an agent's reply does not hide what a person has just rolled. */
export function recentClashes(match, animate) {
  const { cursor } = match;
  const numbers = [cursor - 1, cursor].filter((number) => number > 0);
  return html(
    "div",
    { class: "clashes" },
    numbers.map((number) => clash(match, number, animate && number === cursor)),
    !cursor && html("p", {}, match.frame.events.at(-1)?.text),
  );
}
