// An opponent exported by dicefort, for browsers and Node. agent.d.ts describes how to use it.

import { isPlainObject, objectWith, oneOf, show } from "./checks.js";
import { Rules, VARIANT_KEYS, describeVariant, newNetwork } from "./game.js";

const FORMAT_VERSION = 2;
const LEAST_LOGIT = -100;
const LEAST_TEMPERATURE = 0.002;
const [SHORT_GAME, TURNS_PER_LOOP, LONGEST_HORIZON] = [13, 4, 120];

export async function load(options = {}) {
  objectWith("the options", options, [], [...VARIANT_KEYS, "description", "weights"]);
  // A browser's cache may hold an earlier export. agent.json is always fetched anew, and tells if the weights must be.
  let description = options.description ?? (await (await read(new URL("./agent.json", import.meta.url), "reload")).json());
  if (![1, FORMAT_VERSION].includes(description.format_version)) {
    throw new Error(`agent.json has format version ${description.format_version}, not ${FORMAT_VERSION}`);
  }
  const variant = describeVariant(description, options);
  if (variant) {
    if (!description.any_board) {
      throw new Error(
        `this export plays only ${description.title}, not ${variant.title}: ` +
          "export pretrained, or a network that was trained with any_board",
      );
    }
    description = { ...description, ...variant, ...description.any_board };
  }
  return new Agent(description, await readWeights(description.network, options.weights));
}

async function readWeights({ file = "weights.safetensors", adler32 }, given) {
  // Bundlers find only addresses that are written out, and most exports need no second file.
  const usual = new URL("./weights.safetensors", import.meta.url);
  const url = file === "weights.safetensors" ? usual : new URL(file, usual);
  for (const cache of ["default", "reload"]) {
    const bytes = new Uint8Array(given ?? (await (await read(url, cache)).arrayBuffer()));
    if (checksum(bytes) === adler32) return bytes.buffer;
  }
  throw new Error(`${file} is damaged, or comes from another export than agent.json`);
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
  #network;

  constructor(description, weights) {
    this.description = description;
    this.levels = Object.keys(description.levels);
    this.#rules = new Rules(description);
    this.#network = newNetwork(description, weights, this.#rules);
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
    if (typeof action !== "number") throw new Error(`step takes a move's action, which is a number, not ${show(action)}`);
    if (!this.#rules.legalActions(state).includes(action)) throw new Error(`action ${show(action)} is illegal here`);
    const path = this.#rules.path(state, action);
    return { ...this.#settle(this.#rules.play(state, action), random), ...(path && { path }) };
  }

  #settle(state, random) {
    const rolls = [];
    const destroyed = this.#rules.roll(state, (seat) => {
      rolls.push({ seat, face: dieOf(random)(6) });
      return rolls.at(-1).face;
    });
    const step = { position: this.#rules.write(state), rolls, destroyed, winners: this.#rules.winners(state) };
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
    const actions = this.#rules.legalActions(state);
    const moves = this.#network.scores(state, actions).map((score, index) => {
      // In both games, a move that ends the game at once wins it.
      return { action: actions[index], wins: this.#rules.play(state, actions[index]).mover === null, score };
    });
    moves.sort((one, other) => other.score - one.score);
    const least = this.description.values === "reward" ? -Infinity : moves[0].score + LEAST_LOGIT;
    for (const move of moves) move.score = Math.max(move.score, least);
    return moves;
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
