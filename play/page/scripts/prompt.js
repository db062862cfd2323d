// The bar above the board: whose turn it is and what to do, or how the game ended.

import { capitalised, html } from "./dom.js";
import { die, mark, sideOf, yourSeat } from "./pieces.js";

const lastDeath = (frame) => frame.events.findLast((event) => event.kind === "destroyed");

function ending(match) {
  const { view } = match;
  const { headline, winners } = view.result;
  const you = yourSeat(view);
  const verdict = winners.includes(you) ? "Victory! " : "Defeat. ";
  const oneSide = new Set(winners.map((seat) => view.seats[seat].side)).size === 1;
  return {
    side: oneSide && sideOf(view, winners[0]),
    title: you !== null && winners.length ? verdict + headline : headline,
    detail: lastDeath(match.frame)?.text,
  };
}

function turn(match, scene) {
  const { view, lesson } = match;
  const { to_move: seat, roll } = match.frame;
  const { name } = view.seats[seat];
  const side = sideOf(view, seat);
  const rolled = roll ? ` with a ${roll}` : "";
  if (lesson) {
    const points = Math.round(100 * lesson.cost);
    const detail = `${name} chose “${lesson.played.text}”, and gave up ${points} points.`;
    return { side, roll, title: `Better: ${lesson.better.text}`, detail };
  }
  if (!match.isLive) {
    const title = match.cursor ? `After move ${match.cursor}` : "The opening";
    return { side, roll, title, detail: `${name} is to move${rolled}.` };
  }
  if (view.awaits === "agent") {
    const detail = match.paused ? "Paused." : "Thinking…";
    return { side, roll, title: `${name} to move${rolled}`, detail };
  }
  const title = seat === yourSeat(view) ? `Your move${rolled}` : `${name} to move${rolled}`;
  return { side, roll, title, detail: scene.instruction };
}

export function prompt(match, scene) {
  const ended = match.isLive && match.view.result;
  const { side, roll, title, detail } = ended ? ending(match) : turn(match, scene);
  return html(
    "div",
    { class: ["prompt-body", ended && "ended"], "--side": side?.colour },
    side && html("span", { class: "emblem" }, roll ? die(roll, side) : mark(side)),
    html("div", { class: "words" }, html("h2", {}, capitalised(title)), html("p", {}, detail)),
  );
}
