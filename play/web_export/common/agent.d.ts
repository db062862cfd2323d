import type { Position } from "./rules.js";

export type { Position };
export type Level = "easy" | "medium" | "hard" | "expert";

export interface Move {
  /** An index into `description.actions`. */
  action: number;
  text: string;
}

export interface Chance {
  /** Gives numbers from 0 to just below 1. The default is `Math.random`. */
  random?: () => number;
}

/** The content of agent.json. */
export interface Description {
  format_version: number;
  title: string;
  game: string;
  options: Record<string, unknown>;
  players: number;
  /** Seat `i` plays for side `i % sides`. */
  sides: number;
  /** Fortify: the nodes in the order that actions number them, and where to draw them, with y down. */
  board?: {
    nodes: string[];
    lines: [string, string][];
    points: [number, number][];
    /** The corners of each line, which goes round any node that lies in its way. */
    routes: [number, number][][];
    /** Set if the map is too dense for that. */
    warning: string | null;
    size: [number, number];
  };
  /** The text of each action. */
  actions: string[];
  /** What a move's `value` is: the mover's expected reward, or a policy's probability of it. */
  values: "reward" | "probability";
  /** Below expert, a level takes any immediate win, or else samples the moves. The higher this is, the more it errs. */
  levels: Record<Level, { relative_temperature: number }>;
  default_level: Level;
}

export interface Step {
  /** The next decision, or an ending, whose `to_move` is null. */
  position: Position;
  /** The dice that fell on the way. */
  rolls: { seat: number; face: number }[];
  /** Empty until the game ends. For money they are the survivors, who may still have lost coins. */
  winners: number[];
  /** At the end of a game for money: each seat's share of the pot, less its stake. */
  coins?: number[];
}

/** It keeps nothing between calls. A bad position, level or action throws an Error that names the cause. */
export interface Agent {
  readonly description: Description;
  readonly levels: Level[];
  choose(position: Position, options?: Chance & { level?: Level }): Move;
  /** Every legal move, best first. A move that `wins` at once leads, and a policy's has the value 1. */
  moves(position: Position): (Move & { value: number; wins: boolean })[];
  /** The moves that `choose` picks among. */
  policy(position: Position, options?: { level?: Level }): (Move & { probability: number })[];
  /** The rules, with fair dice, for a game that has none of its own. */
  start(options?: Chance): Step;
  step(position: Position, action: number, options?: Chance): Step;
}

/** Reads agent.json and weights.safetensors from beside this module, unless their content is given. */
export function load(files?: { description?: Description; weights?: ArrayBuffer | Uint8Array }): Promise<Agent>;
