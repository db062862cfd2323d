// A small game against the agent, as an example of its use. You have seat 0.

import { load } from "./agent.js";
import { draw, label, prompt, stalled } from "./view.js";

const PAUSE_MS = 600;
const MAX_MOVES = 1000; // Both games can go on for ever.
const COLOURS = ["#1f6fc0", "#c8402f", "#2c8a4b", "#8a4fb8", "#b87500", "#444444"];

const find = (selector) => document.querySelector(selector);
const nameOf = (seat) => (seat === 0 ? "You" : `Player ${seat}`);
const say = (text) => (find("#status").textContent = text);

const agent = await load().catch((error) => {
  say(error.message);
  throw error;
});
const { description } = agent;
let position, played, timer;

/** Names come from the board's author, so they only ever go into the page as text. */
function element(tag, text, properties = {}) {
  return Object.assign(document.createElement(tag), { textContent: text }, properties);
}

function shape(parent, tag, attributes, text = "") {
  const made = parent.appendChild(document.createElementNS("http://www.w3.org/2000/svg", tag));
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.textContent = text;
  return made;
}

function show(step) {
  position = step.position;
  for (const { seat, face } of step.rolls) find("#log").prepend(element("li", `${nameOf(seat)} rolled ${face}`));
  const isOver = position.to_move === null || played >= MAX_MOVES;
  // In the order of actions, since best first would be a hint.
  const moves = !isOver && position.to_move === 0 ? agent.moves(position).sort((a, b) => a.action - b.action) : [];
  const colourOf = (seat) => COLOURS[seat % description.sides];
  find("#board").replaceChildren();
  draw(shape(find("#board"), "svg", {}), { description, position, moves, shape, colourOf, nameOf });
  find("#moves").replaceChildren();
  for (const move of moves) {
    find("#moves").appendChild(element("button", label(move, position))).dataset.action = move.action;
  }
  document.body.dataset.turn = isOver ? "nobody" : moves.length ? "you" : "agent";
  if (step.coins) say(payout(step));
  else if (step.winners.length) say(step.winners.includes(0) ? "You win!" : "You lose.");
  else if (isOver) say(`Nobody has won after ${MAX_MOVES} moves.${stalled(position)}`);
  else if (moves.length) say(prompt(position));
  else {
    say(`${position.out?.includes(0) ? "You are destroyed. " : ""}${nameOf(position.to_move)} is to move.`);
    timer = setTimeout(() => play(agent.choose(position, { level: find("#level").value })), PAUSE_MS);
  }
}

/** A survivor whose stake was above their share of the pot loses money. */
function payout({ coins, winners, position: { stakes } }) {
  const counted = (number) => `${number} ${number === 1 ? "coin" : "coins"}`;
  const loser = coins.findIndex((_, seat) => !winners.includes(seat));
  const [gain, stake] = [coins[0], stakes[0]];
  const result = gain ? `You ${gain > 0 ? "win" : "lose"} ${counted(Math.abs(gain))}` : "You break even";
  const fallen = loser ? `${nameOf(loser)}'s wall has fallen` : "Your wall has fallen";
  return `${result}. ${fallen}: you staked ${stake}, and get ${stake + gain} from the pot.`;
}

function play(move) {
  const seat = position.to_move;
  const step = agent.step(position, move.action);
  find("#log").prepend(element("li", `${nameOf(seat)}: ${label(move, position)}`));
  played++;
  show(step);
  for (const out of step.position.out ?? []) {
    if (step.rolls.some((roll) => roll.seat === out)) find("#log").prepend(element("li", `${nameOf(out)}: destroyed`));
  }
}

function begin() {
  clearTimeout(timer);
  played = 0;
  find("#log").replaceChildren();
  show(agent.start());
}

document.title = find("h1").textContent = description.title;
find("#level").append(...agent.levels.map((level) => element("option", level)));
find("#level").value = description.default_level;
find("#new").onclick = begin;
find("main").onclick = ({ target, detail }) => {
  const action = target.dataset.action;
  // The second click of a double click must not play another move.
  if (action !== undefined && detail < 2) play({ action: Number(action), text: description.actions[action] });
};
begin();
