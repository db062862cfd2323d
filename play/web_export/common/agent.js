// An opponent exported by dicefort, for browsers and Node. agent.d.ts describes how to use it.

import { isPlainObject, objectWith, oneOf, show } from "./checks.js";
import { Features } from "./features.js";
import { Network } from "./network.js";
import { Rules } from "./rules.js";

const FORMAT_VERSION = 2;
const MARGIN = 1e-6; // An estimate stays this far inside its bounds, so a real win comes before any.
const LEAST_LOGIT = -100;
const LEAST_TEMPERATURE = 0.002;
const [SHORT_GAME, TURNS_PER_LOOP, LONGEST_HORIZON] = [13, 4, 120];

export async function load(files = {}) {
  objectWith("the files", files, [], ["description", "weights"]);
  // A browser's cache may hold an earlier export. agent.json is always fetched anew, and tells if the weights must be.
  const readWeights = (cache) =>
    read(new URL("./weights.safetensors", import.meta.url), cache).then((file) => file.arrayBuffer());
  const [description, weights] = await Promise.all([
    files.description ?? read(new URL("./agent.json", import.meta.url), "reload").then((file) => file.json()),
    files.weights ?? readWeights("default"),
  ]);
  if (![1, FORMAT_VERSION].includes(description.format_version)) {
    throw new Error(`agent.json has format version ${description.format_version}, not ${FORMAT_VERSION}`);
  }
  let bytes = new Uint8Array(weights);
  if (checksum(bytes) !== description.network.adler32) {
    bytes = new Uint8Array(files.weights ?? (await readWeights("reload")));
    if (checksum(bytes) !== description.network.adler32) {
      throw new Error("weights.safetensors is damaged, or comes from another export than agent.json");
    }
  }
  return new Agent(description, bytes.buffer);
}

async function read(url, cache) {
  if (url.protocol === "file:") {
    const name = "node:fs/promises"; // In a variable, so that a bundler for browsers leaves it alone.
    const { readFile } = await import(/* webpackIgnore: true */ /* @vite-ignore */ name);
    return new Response(await readFile(url));
  }
  const response = await fetch(url, { cache });
  if (!response.ok) throw new Error(`cannot load ${url}: HTTP ${response.status}`);
  return response;
}

/** Adler-32. */
function checksum(bytes) {
  let [low, high] = [1, 0];
  for (let index = 0; index < bytes.length; index++) {
    low = (low + bytes[index]) % 65521;
    high = (high + low) % 65521;
  }
  return high * 65536 + low;
}

class Agent {
  #rules;
  #features;
  #network;

  constructor(description, weights) {
    this.description = description;
    this.levels = Object.keys(description.levels);
    this.#rules = new Rules(description);
    this.#features = new Features(this.#rules, description.network.tables);
    this.#network = new Network(description.network, weights);
  }

  moves(position) {
    const moves = this.#score(position);
    const isPolicy = this.description.values !== "reward";
    const values = isPolicy ? softmax(moves, 1) : moves.map(({ score }) => score);
    return moves
      .map(({ action, wins }, index) => ({ ...this.#named(action), value: isPolicy && wins ? 1 : values[index], wins }))
      .sort((one, other) => other.wins - one.wins);
  }

  policy(position, options = {}) {
    const { level = this.description.default_level } = objectWith("the options", options, [], ["level", "random"]);
    const rule = this.description.levels[oneOf("level", level, this.levels)];
    let moves = this.#score(position);
    if (level === "expert") moves = [moves[0]];
    else if (moves.some(({ wins }) => wins)) moves = moves.filter(({ wins }) => wins);
    // In format 1, a level is a plain temperature.
    const chances = typeof rule === "number" ? softmax(moves, rule || 1) : withLapses(moves, rule, this.description);
    return moves.map(({ action }, index) => ({ ...this.#named(action), probability: chances[index] }));
  }

  choose(position, options = {}) {
    const moves = this.policy(position, options);
    let left = (options.random ?? Math.random)();
    return this.#named((moves.find(({ probability }) => (left -= probability) < 0) ?? moves[0]).action);
  }

  start({ random = Math.random } = {}) {
    return this.#settle(this.#rules.start(dieOf(random)), random);
  }

  step(position, action, { random = Math.random } = {}) {
    const state = this.#read(position);
    if (!this.#rules.legalActions(state).includes(action)) throw new Error(`action ${show(action)} is illegal here`);
    return this.#settle(this.#rules.play(state, action), random);
  }

  #settle(state, random) {
    const rolls = [];
    this.#rules.roll(state, (seat) => {
      rolls.push({ seat, face: dieOf(random)(6) });
      return rolls.at(-1).face;
    });
    const step = { position: this.#rules.write(state), rolls, winners: this.#rules.winners(state) };
    return state.mover === null && this.description.options.gambling ? { ...step, coins: this.#rules.coins(state) } : step;
  }

  #read(position) {
    if (isPlainObject(position) && position.to_move === null) {
      throw new Error("to_move is null, so the game is over: a position must be a decision");
    }
    return this.#rules.read(position);
  }

  #named(action) {
    return { action, text: this.description.actions[action] };
  }

  /** Each legal move, best first, with its expected reward or else its logit. */
  #score(position) {
    const state = this.#read(position);
    const logits = this.description.values === "reward" ? null : this.#outputs(state, state.mover);
    const moves = this.#rules.legalActions(state).map((action) => {
      const after = this.#rules.play(state, action);
      // In both games, a move that ends the game at once wins it.
      return { action, wins: after.mover === null, score: logits ? logits[action] : this.#value(after, state.mover) };
    });
    moves.sort((one, other) => other.score - one.score);
    if (logits) for (const move of moves) move.score = Math.max(move.score, moves[0].score + LEAST_LOGIT);
    return moves;
  }

  /** The expected reward of the seat that has just moved, before any die lands. */
  #value(state, seat) {
    const rules = this.#rules;
    if (state.mover === null) return rules.bounds(state, seat)[1];
    const viewer = rules.sides === 2 ? state.mover : seat;
    const share = 1 / (1 + Math.exp(-this.#outputs(state, viewer)[0]));
    const [low, high] = rules.bounds(state, viewer);
    const value = low + (high - low) * (MARGIN + share * (1 - 2 * MARGIN));
    return viewer % rules.sides === seat % rules.sides ? value : -value;
  }

  #outputs(state, viewer) {
    const method = this.description.network.tables.observation === undefined ? "list" : "observe";
    this.#features[method](state, viewer, this.#network.add);
    return this.#network.outputs();
  }
}

const dieOf = (random) => (faces) => 1 + Math.floor(random() * faces);

/** A level is nearly greedy, except in a lapse, when its temperature follows the spread of the scores. */
function withLapses(moves, level, description) {
  const unit = moves.reduce((sum, { score }) => sum + (moves[0].score - score), 0) / moves.length ** 2;
  const inLapse = softmax(moves, LEAST_TEMPERATURE + level.relative_temperature * unit);
  const rate = lapseRate(description);
  return softmax(moves, LEAST_TEMPERATURE).map((chance, index) => rate * inLapse[index] + (1 - rate) * chance);
}

/** Lapses are rarer where games are long: on a board with many loops, and no early sudden death. */
function lapseRate({ board, options }) {
  const loops = board ? board.lines.length - board.nodes.length + 1 : 0;
  const horizon = Math.min(TURNS_PER_LOOP * loops, LONGEST_HORIZON, options.sudden_death ?? Infinity);
  return SHORT_GAME / Math.max(horizon, SHORT_GAME);
}

/** `moves` come best first. */
function softmax(moves, temperature) {
  const weights = moves.map(({ score }) => Math.exp((score - moves[0].score) / temperature));
  const total = weights.reduce((sum, weight) => sum + weight);
  return weights.map((weight) => weight / total);
}
