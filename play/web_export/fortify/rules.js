// The rules of Fortify. With n nodes, action i goes to node i, n + i neutralises it, and 2n fortifies.
//
// A state has `mover` (null at the end), `placing`, `roll` (0 before the die lands), a node in
// `counters` for each seat, a side (or RUIN) in `forts` for each node, and the `turnsLeft` before
// sudden death, which are Infinity without that rule.

import { isPlainObject, listOf, objectWith, show, wholeNumber } from "./checks.js";

export const UNPLACED = -1;
export const DESTROYED = -2;
export const NO_FORT = -1;
export const RUIN = -2;
const NO_ORIGIN = -1;
const CLOSED = -1;

export class Rules {
  constructor({ players, sides, board, options }) {
    Object.assign(this, { players, sides, nodes: board.nodes, suddenDeath: options.sudden_death ?? Infinity });
    this.indices = new Map(board.nodes.map((name, node) => [name, node]));
    this.neighbours = board.nodes.map(() => []);
    /** The two ends of each line, in one flat list. */
    this.lines = Int32Array.from(board.lines.flat(), (name) => this.indices.get(name));
    this.lines.forEach((node, end) => this.neighbours[node].push(this.lines[end ^ 1]));
    // Working memory for `walks`: the latest line to reach each node, and where each line came from.
    this.reachedBy = new Int8Array(board.nodes.length);
    this.origins = Array.from({ length: 7 }, () => new Int16Array(board.nodes.length));
  }

  start(die) {
    const counters = Array(this.players).fill(UNPLACED);
    const forts = this.nodes.map(() => NO_FORT);
    return { mover: die(this.players) - 1, placing: true, roll: 0, counters, forts, turnsLeft: this.suddenDeath };
  }

  /** For walks of 1 to `lines` lines, the nodes where they can end, teammates' nodes included. */
  walks({ counters, forts }, seat, lines) {
    const side = seat % this.sides;
    const { reachedBy, origins } = this;
    for (let node = 0; node < forts.length; node++) {
      reachedBy[node] = forts[node] === NO_FORT || forts[node] === side ? 0 : CLOSED;
    }
    for (let other = 0; other < this.players; other++) {
      if (counters[other] >= 0 && other % this.sides !== side) reachedBy[counters[other]] = CLOSED;
    }
    // A walk may not turn straight back to its origin. A node that several neighbours reach has none.
    const ends = [];
    let frontier = [counters[seat]];
    origins[0][counters[seat]] = NO_ORIGIN;
    for (let line = 1; line <= lines; line++) {
      const before = origins[line - 1];
      const after = origins[line];
      const reached = [];
      for (const node of frontier) {
        for (const next of this.neighbours[node]) {
          if (next === before[node] || reachedBy[next] === CLOSED) continue;
          if (reachedBy[next] !== line) reached.push(next);
          after[next] = reachedBy[next] === line ? NO_ORIGIN : node;
          reachedBy[next] = line;
        }
      }
      ends.push((frontier = reached));
    }
    return ends;
  }

  /** The names of the nodes on one walk for a legal action, its start included; null if it is no walk. */
  path(state, action) {
    if (state.placing || action >= this.nodes.length) return null;
    const ends = [[state.counters[state.mover]], ...this.walks(state, state.mover, state.roll)];
    const path = [action];
    for (let line = state.roll - 1; line >= 0; line--) {
      const [node, next] = path;
      const leadsHere = (from) => ends[line].includes(from) && this.origins[line][from] !== node && from !== next;
      path.unshift(this.neighbours[node].find(leadsHere));
    }
    return path.map((node) => this.nodes[node]);
  }

  /** Whether the seat's next move would leave a ruin. */
  leavesRuinNext({ counters, mover, turnsLeft }, seat) {
    for (let other = mover; other !== seat; other = (other + 1) % this.players) {
      if (counters[other] !== DESTROYED) turnsLeft--;
    }
    return turnsLeft <= 0;
  }

  legalActions(state) {
    const { mover, roll, counters, forts } = state;
    const ends = state.placing ? [...this.nodes.keys()] : this.walks(state, mover, roll).at(-1);
    const actions = ends.filter((node) => (node === counters[mover] ? state.turnsLeft > 0 : !counters.includes(node)));
    if (roll === 6) actions.push(2 * this.nodes.length);
    if (roll === 1) {
      for (const node of this.neighbours[counters[mover]]) {
        if (forts[node] >= 0) actions.push(this.nodes.length + node);
      }
    }
    return actions.sort((one, other) => one - other);
  }

  /** A new state: the one after a legal action, before the next die lands. */
  play({ mover, placing, counters, forts, turnsLeft }, action) {
    const after = { mover, placing, roll: 0, counters: [...counters], forts: [...forts], turnsLeft };
    const size = this.nodes.length;
    if (action < size) after.counters[mover] = action;
    else if (action < 2 * size) after.forts[action - size] = NO_FORT;
    if (placing || action === 2 * size) after.forts[after.counters[mover]] = mover % this.sides;
    if (!placing) {
      if (turnsLeft) after.turnsLeft--;
      else if (action < size) after.forts[counters[mover]] = RUIN;
      return this.#handDieOn(after);
    }
    // Placing passes to the left, and the last to place moves first.
    for (let step = 1; step < this.players; step++) {
      const seat = (mover + this.players - step) % this.players;
      if (counters[seat] === UNPLACED) return { ...after, mover: seat };
    }
    return { ...after, placing: false };
  }

  /** Roll until a player has a move. Returns those who had none and were destroyed, and why. */
  roll(state, die) {
    const destroyed = [];
    while (state.mover !== null && !state.placing) {
      state.roll = die(state.mover);
      if (this.legalActions(state).length) break;
      const ends = this.walks(state, state.mover, state.roll).at(-1);
      const cause = ends.includes(state.counters[state.mover]) ? "ruin" : ends.length ? "teammate" : "blocked";
      destroyed.push({ seat: state.mover, cause, roll: state.roll });
      state.counters[state.mover] = DESTROYED;
      state.roll = 0;
      if (this.sidesLeft(state).size === 1) state.mover = null;
      else this.#handDieOn(state);
    }
    return destroyed;
  }

  sidesLeft({ counters }) {
    return new Set(counters.flatMap((node, seat) => (node === DESTROYED ? [] : [seat % this.sides])));
  }

  winners(state) {
    if (state.mover !== null) return [];
    return [...state.counters.keys()].filter((seat) => this.sidesLeft(state).has(seat % this.sides));
  }

  /** The least and the most reward that a seat can end with. */
  bounds() {
    return [-1 / (this.sides - 1), 1];
  }

  write({ mover, roll, counters, forts, turnsLeft }) {
    const ruins = this.nodes.filter((_, node) => forts[node] === RUIN);
    return {
      to_move: mover,
      roll: roll || null,
      counters: counters.map((node) => this.nodes[node] ?? null),
      out: [...counters.keys()].filter((seat) => counters[seat] === DESTROYED),
      forts: Object.fromEntries(forts.flatMap((side, node) => (side < 0 ? [] : [[this.nodes[node], side]]))),
      ...(turnsLeft < Infinity && { ruins, turns_left: turnsLeft }),
    };
  }

  read(position) {
    const optional = ["out", "forts", ...(this.suddenDeath < Infinity ? ["ruins", "turns_left"] : [])];
    const given = objectWith("the position", position, ["to_move", "roll", "counters"], optional);
    const mover = wholeNumber("to_move", given.to_move, 0, this.players - 1);
    const placing = given.roll === null;
    const roll = placing ? 0 : wholeNumber("roll", given.roll, 1, 6);
    const forts = this.#readForts(given);
    const state = { mover, placing, roll, forts, counters: this.#readCounters(given, forts), turnsLeft: Infinity };
    if (this.suddenDeath < Infinity) this.#readRuins(given, state);
    if (state.counters[mover] === DESTROYED) throw new Error(`to_move is player ${mover}, who is out`);
    if (this.sidesLeft(state).size < 2) throw new Error("all sides but one are out, so the game is over");
    if (placing && state.counters[mover] >= 0) {
      throw new Error(`roll is null, which means placing, but player ${mover} has placed`);
    }
    if (!this.legalActions(state).length) throw new Error(`player ${mover} has no legal action with a roll of ${roll}`);
    return state;
  }

  #readForts({ forts: given = {} }) {
    if (!isPlainObject(given)) throw new Error("forts must map node names to sides, in a plain object");
    const forts = this.nodes.map(() => NO_FORT);
    for (const [name, side] of Object.entries(given)) {
      forts[this.#node(name)] = wholeNumber(`the side of the fort on ${show(name)}`, side, 0, this.sides - 1);
    }
    return forts;
  }

  #readRuins({ ruins = [], turns_left: turnsLeft }, state) {
    listOf("ruins", ruins);
    if (turnsLeft === undefined) state.turnsLeft = ruins.length ? 0 : this.suddenDeath;
    else state.turnsLeft = wholeNumber("turns_left", turnsLeft, 0, this.suddenDeath);
    if (ruins.length && (state.turnsLeft || state.placing)) {
      throw new Error("the position has ruins, but sudden death has not begun");
    }
    for (const name of ruins) {
      const node = this.#node(name);
      if (state.forts[node] === RUIN) throw new Error(`ruins lists ${show(name)} twice`);
      if (state.forts[node] !== NO_FORT || state.counters.includes(node)) {
        throw new Error(`the ruin on ${show(name)} has a fort or a counter`);
      }
      state.forts[node] = RUIN;
    }
  }

  #readCounters({ counters, roll, out = [] }, forts) {
    for (const seat of listOf("out", out)) wholeNumber("a seat in out", seat, 0, this.players - 1);
    if (new Set(out).size < out.length) throw new Error("out lists a seat twice");
    return listOf("counters (one a player)", counters, this.players).map((name, seat) => {
      if (name === null) {
        if (out.includes(seat)) return DESTROYED;
        if (roll === null) return UNPLACED;
        throw new Error(`player ${seat} has no counter, yet is not out and placing is over`);
      }
      const node = this.#node(name);
      if (out.includes(seat)) throw new Error(`player ${seat} is out, but has a counter on ${show(name)}`);
      if (counters.indexOf(name) < seat) throw new Error(`two counters share node ${show(name)}`);
      if (forts[node] !== NO_FORT && forts[node] !== seat % this.sides) {
        throw new Error(`player ${seat}'s counter stands on an enemy fort on ${show(name)}`);
      }
      return node;
    });
  }

  #node(name) {
    if (typeof name !== "string") throw new Error(`node names are strings, unlike ${show(name)}`);
    if (!this.indices.has(name)) throw new Error(`unknown node ${show(name)}`);
    return this.indices.get(name);
  }

  #handDieOn(state) {
    do state.mover = (state.mover + 1) % this.players;
    while (state.counters[state.mover] === DESTROYED);
    return state;
  }
}
