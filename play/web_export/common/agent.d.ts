import type { Position, Variant } from "./rules.js";

export type { Position, Variant };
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

/** Fortify: the nodes in the order that actions number them, and the lines between them. */
export interface Board {
  name?: string;
  nodes: string[];
  lines: [string, string][];
}

/** The exported board also says where to draw it, with y down. */
export interface DrawnBoard extends Board {
  points: [number, number][];
  /** The corners of each line, which goes round any node that lies in its way. */
  routes: [number, number][][];
  /** Set if the map is too dense for that. */
  warning: string | null;
  size: [number, number];
}

/** The content of agent.json, with whatever `load` has changed. */
export interface Description<B extends Board = DrawnBoard> {
  format_version: number;
  title: string;
  game: string;
  options: Record<string, unknown>;
  players: number;
  /** Seat `i` plays for side `i % sides`. */
  sides: number;
  board?: B;
  /** Present if `load` can choose another variant: the network that then plays, and the `file` of its weights. */
  any_board?: { network: { file?: string } };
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
  /** Fortify, after a walk: the nodes that it passes, from its start to its end. */
  path?: string[];
  /**
   * Who was destroyed on the way. In Fortify, the `roll` allowed no walk ("blocked"), or only walks that
   * end on a "teammate", or on the "ruin" that they would leave. In Fortress, the "last_wall" die fell.
   */
  destroyed: { seat: number; cause: "blocked" | "teammate" | "ruin" | "last_wall"; roll?: number }[];
  /** Empty until the game ends. For money they are the survivors, who may still have lost coins. */
  winners: number[];
  /** At the end of a game for money: each seat's share of the pot, less its stake. */
  coins?: number[];
}

/** It keeps nothing between calls. A bad position, level or action throws an Error that names the cause. */
export interface Agent<B extends Board = DrawnBoard> {
  readonly description: Description<B>;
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

/** The content of agent.json and of the weights' file. What is not given is read from beside this module. */
export interface Files {
  description?: Description;
  weights?: ArrayBuffer | Uint8Array;
}

export function load(options?: Files): Promise<Agent>;
/** It rejects a bad variant, and any but the exported one if the network knows only that. */
export function load(options: Files & Variant): Promise<Agent<Board>>;
