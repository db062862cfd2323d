// The bar above the board: whose turn it is and what to do, or how the game ended.

import { capitalised, count, html } from "./dom.js";
import { advice } from "./hints.js";
import { die, mark, sideOf, yourSeat } from "./pieces.js";

const HINT_WAIT =
  "Working out the hint. The first may have to solve the game, which can take a minute…";

/** Who was destroyed in the last round. Once no person is left, theirs stay on show. */
function deaths({ view, frames, cursor, frame }) {
  const all = frames
    .slice(0, cursor + 1)
    .flatMap(({ events }, number) => events.map((event) => ({ ...event, number })))
    .filter((event) => event.kind === "destroyed");
  const noneLeft = view.people.every((is, seat) => !is || all.some((each) => each.seat === seat));
  const round = frame.to_move === null ? 1 : view.seats.length;
  return all.filter(
    ({ seat, number }) => number > cursor - round || (noneLeft && view.people[seat]),
  );
}

/** A fatal roll needs no decision, so its die would otherwise never be seen. */
const death = (view, { seat, roll, text }) =>
  html("span", { class: "death" }, roll && die(roll, sideOf(view, seat)), `${text} `);

function verdict({ headline, winners, coins }, you) {
  if (you === null || !winners.length) return headline;
  if (!winners.includes(you)) return `Defeat. ${headline}`;
  if (!coins) return `Victory! ${headline}`;
  const amount = count(Math.abs(coins[you]), "coin");
  if (coins[you] > 0) return `Victory! You gain ${amount}`;
  return coins[you] ? `You survive, but lose ${amount}` : "You survive, and break even";
}

function ending({ view, frame }) {
  const { winners } = view.result;
  const oneSide = new Set(winners.map((seat) => view.seats[seat].side)).size === 1;
  const side = oneSide && sideOf(view, winners[0]);
  return { side, title: verdict(view.result, yourSeat(view)), detail: frame.pot };
}

const countdown = ({ countdown: words, position }) =>
  words && html("div", { class: ["countdown", !position.turns_left && "begun"] }, words);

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
    const waits = view.awaits && !match.isRunning ? " The game waits at its latest position." : "";
    return { side, roll, title, detail: `${name} is to move${rolled}.${waits}` };
  }
  if (view.awaits === "agent") {
    const detail = match.isRunning ? "Thinking…" : "Paused.";
    const out = deaths(match).some((each) => each.seat === yourSeat(view)) ? "You are out. " : "";
    return { side, roll, title: `${out}${name} to move${rolled}`, detail };
  }
  const title = seat === yourSeat(view) ? `Your move${rolled}` : `${name} to move${rolled}`;
  const detail = match.wantsHint ? HINT_WAIT : match.hint ? advice(match.hint) : scene.instruction;
  return { side, roll, title, detail };
}

export function prompt(match, scene) {
  const ended = match.isLive && match.view.result;
  const { side, roll, title, detail } = ended ? ending(match) : turn(match, scene);
  const told = deaths(match).map((event) => death(match.view, event));
  const body = html(
    "div",
    { class: ["prompt-body", ended && "ended"], "--side": side?.colour },
    side && html("span", { class: "emblem" }, roll ? die(roll, side) : mark(side)),
    html(
      "div",
      { class: "words" },
      html("h2", {}, capitalised(title)),
      html("p", {}, told, detail),
    ),
  );
  return [body, countdown(match.frame)];
}
