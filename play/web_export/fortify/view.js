// The page's words for Fortify, and the table's drawing of it.

import { capitalised, count } from "./table/dom.js";
import { MapDrawing } from "./table/map.js";

export { fortifyScene as drawScene } from "./table/fortify.js";
export const newMap = ({ board }) => new MapDrawing(board);

export function subtitle({ board, players, options: { teams } }) {
  const name = board.name.replace(/\.[a-z]+$/i, "").replace(/[-_]+/g, " "); // It is often a file's.
  const place = name === "custom" ? "" : `${capitalised(name)}, `;
  return `${place}${players} players${teams ? ` in ${teams} teams` : ""}`;
}

export function choiceOf(agent, position, action) {
  const { board, actions } = agent.description;
  const kind = position.roll ? ["move", "neutralise", "fortify"][Math.floor(action / board.nodes.length)] : "place";
  const node = kind === "fortify" ? position.counters[position.to_move] : board.nodes[action % board.nodes.length];
  // Only the path is wanted, so any die will do for the next player.
  const { path } = agent.step(position, action, { random: () => 0.99 });
  return { action, kind, node, path, text: kind === "place" ? `place on ${node}` : actions[action] };
}

export function sceneOf({ step: { position } }) {
  const { to_move: mover, roll, turns_left: turns } = position;
  if (turns === undefined || mover === null) return { roll };
  return { roll, countdown: turns ? `Sudden death in ${count(turns, "turn")}` : "Sudden death: each move leaves a ruin" };
}

export function eventsOf({ step, choice, before, nameOf }) {
  const told = (kind, seat, words) => ({ kind, seat, text: `${nameOf(seat)}${words}.` });
  if (!choice) return [told("start", step.position.to_move, " wins the roll and places first")];
  const seat = before.to_move;
  const events = [{ ...choice, ...told(choice.kind, seat, ` ${deed(choice)}`) }];
  if (choice.path && before.turns_left === 0) events.push(told("ruin", seat, ` leaves a ruin on ${choice.path[0]}`));
  if (before.turns_left > 0 && step.position.turns_left === 0) {
    events.push(told("sudden_death", seat, "'s turn was the last before sudden death: moves now leave ruins"));
  }
  const destroyed = (death) => ({ ...death, ...told("destroyed", death.seat, ` is destroyed: ${reason(death)}`) });
  return [...events, ...step.destroyed.map(destroyed)];
}

function deed({ kind, node, path }) {
  if (path) return path[0] === node ? `moves round a loop, back to ${node}` : `moves from ${path[0]} to ${node}`;
  return `${{ place: "places on", neutralise: "neutralises the fort on", fortify: "fortifies" }[kind]} ${node}`;
}

function reason({ cause, roll }) {
  const walk = `walk of ${count(roll, "line")}`;
  if (cause === "blocked") return `no ${walk} is open`;
  if (cause === "teammate") return `every ${walk} ends on a teammate`;
  return `the only free end of a ${walk} is the ruin that it would leave`;
}
