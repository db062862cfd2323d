// The page's words for Fortress, and the table's drawing of it.

import { count } from "./table/dom.js";

export { fortressScene as drawScene } from "./table/fortress.js";
export const newMap = () => null;
export const subtitle = ({ players, options }) => `${players} players${options.gambling ? ", for money" : ""}`;

export const choiceOf = ({ description }, position, action) => ({
  action,
  text: description.actions[action],
  kind: action % 12 < 6 ? "attack" : "fight",
  monster: Math.floor(action / 12) + 1,
  target: (action % 6) + 1,
  target_seat: (position.to_move + 1) % description.players,
});

export function sceneOf({ step, choice, before, nameOf }) {
  function fighter(seat, face) {
    if (choice.kind === "attack") return { seat, face, fate: "gone" };
    const rolled = step.rolls.find((roll) => roll.seat === seat);
    return { seat, face, fate: rolled ? "re-rolled" : face < 6 ? "grows" : "stays", became: rolled?.face ?? Math.min(face + 1, 6) };
  }
  const clash = choice && [fighter(before.to_move, choice.monster), fighter(choice.target_seat, choice.target)];
  return { clash, pot: pot(step, nameOf) };
}

function pot({ position: { stakes }, winners, coins }, nameOf) {
  if (!stakes) return null;
  const total = count(stakes.reduce((sum, stake) => sum + stake), "coin");
  if (!coins) return `The pot is ${total}.`;
  const shares = winners.map((seat) => `${(stakes[seat] + coins[seat]).toLocaleString("en")} to ${nameOf(seat)}`);
  return `The pot of ${total} is paid out: ${shares.join(", ")}.`;
}

export function eventsOf({ step, choice, before, nameOf }) {
  const told = (kind, seat, words) => ({ kind, seat, text: `${nameOf(seat)}${words}.` });
  if (!choice) return [told("start", step.position.to_move, ` starts, with ${whyFirst(step.position)}`)];
  const { kind, monster, target, target_seat: defender } = choice;
  const deed = kind === "attack" ? `breaks ${nameOf(defender)}'s wall die` : `fights ${nameOf(defender)}'s monster`;
  return [
    told(kind, before.to_move, `'s monster ${monster} ${deed} ${target}`),
    ...step.rolls.map(({ seat, face }) => told("roll", seat, ` re-rolls their monster: a ${face}`)),
    ...step.destroyed.map(({ seat }) => told("destroyed", seat, " is destroyed: their last wall die is gone")),
  ];
}

function whyFirst({ to_move: first, walls }) {
  const totals = walls.map((wall) => wall.reduce((sum, face) => sum + face));
  const isTied = totals.filter((total) => total === totals[first]).length > 1;
  return isTied ? `the lowest monsters of those whose walls tie at ${totals[first]}` : `the lowest wall: ${totals[first]}`;
}
