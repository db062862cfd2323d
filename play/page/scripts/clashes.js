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
  const deed = onWall ? "attacks" : "fights";
  return html(
    "figure",
    { class: ["clash", number < match.cursor && "earlier", isFresh && "fresh"] },
    html("figcaption", {}, `Move ${number}: ${view.seats[attacker.seat].name} ${deed}`),
    fighter(view, attacker, false),
    fighter(view, defender, onWall),
  );
}

/** Before the latest move: the last by the person who is to move, or else by any person. */
function earlierMove({ view, frames, frame, cursor }) {
  const movers = frames.slice(0, cursor).map(({ clash }) => clash?.[0].seat);
  const last = view.people[frame.to_move]
    ? movers.lastIndexOf(frame.to_move)
    : movers.findLastIndex((seat) => view.people[seat]);
  return last > 0 && cursor - last < view.seats.length ? last : cursor - 1;
}

/** The latest move, and a person's own, which the agents' replies must not push off the board. */
export function recentClashes(match, animate) {
  const { cursor } = match;
  const numbers = [earlierMove(match), cursor].filter((number) => number > 0);
  return html(
    "div",
    { class: "clashes" },
    numbers.map((number) => clash(match, number, animate && number === cursor)),
    !cursor && html("p", {}, match.frame.events.at(-1)?.text),
  );
}
