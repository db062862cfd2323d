// What agent.js needs of Fortify: its rules, its networks, and the variants that `load` can choose.

import { readBoard } from "./board.js";
import { wholeNumber } from "./checks.js";
import { Features } from "./features.js";
import { GraphNetwork } from "./graph.js";
import { FeatureNetwork } from "./network.js";

export { Rules } from "./rules.js";
export const VARIANT_KEYS = ["board", "players", "teams", "suddenDeath"];
const MAX_SUDDEN_DEATH = 1_000_000;

export function newNetwork(description, weights, rules) {
  if (description.network.kind === "graph") return new GraphNetwork(description, weights, rules);
  return new FeatureNetwork(description, weights, rules, new Features(rules, description.network.tables));
}

/** The entries of the description that differ in the chosen variant; null if it is the exported one. */
export function describeVariant(exported, chosen) {
  const { teams: exportedTeams, sudden_death: exportedTurns = null } = exported.options;
  const { players = exported.players, teams = exportedTeams, suddenDeath = exportedTurns } = chosen;
  wholeNumber("players", players, 2, 6);
  if (teams !== null && (players % wholeNumber("teams", teams, 2, 3) || players === teams)) {
    throw new Error(
      `${players} players cannot form ${teams} equal teams of two or more: ` +
        "2 teams need 4 or 6 players, 3 teams need 6, and teams: null plays without",
    );
  }
  if (suddenDeath !== null) wholeNumber("suddenDeath", suddenDeath, 0, MAX_SUDDEN_DEATH);
  const board = chosen.board === undefined ? exported.board : readBoard(chosen.board);
  const { nodes, name = "custom" } = board;
  if (players > nodes.length) throw new Error(`${players} players need ${players} nodes, but the board has ${nodes.length}`);
  const isSameBoard = JSON.stringify(board.lines) === JSON.stringify(exported.board.lines);
  if (isSameBoard && players === exported.players && teams === exportedTeams && suddenDeath === exportedTurns) return null;

  const seats = `${players} players${teams ? ` in ${teams} teams` : ""}`;
  const turns = `${suddenDeath?.toLocaleString("en")} turn${suddenDeath === 1 ? "" : "s"}`;
  return {
    title: `fortify (${seats}, board ${name}${suddenDeath === null ? "" : `, sudden death after ${turns}`})`,
    options: { num_players: players, teams, ...(suddenDeath !== null && { sudden_death: suddenDeath }) },
    players,
    sides: teams ?? players,
    board,
    actions: [...nodes.map((node) => `go to ${node}`), ...nodes.map((node) => `neutralise ${node}`), "fortify"],
  };
}
