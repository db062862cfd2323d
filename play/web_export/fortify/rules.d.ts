export interface Position {
  to_move: number | null;
  /** null while counters are being placed. */
  roll: number | null;
  /** A node's name for each seat; null for one that is out or has yet to place. */
  counters: (string | null)[];
  /** The seats that are destroyed. */
  out?: number[];
  /** From a node's name to the side whose fort is on it. */
  forts?: Record<string, number>;
  /** With sudden death only: the nodes that nobody may enter. */
  ruins?: string[];
  /** With sudden death only: the turns before moves leave ruins. */
  turns_left?: number;
}

/** A number is read as a name. */
type Name = string | number;
type Lines = readonly (readonly Name[] | { source: Name; target: Name })[];

export interface EdgeList {
  edges: readonly (readonly Name[])[];
  name?: string;
  /** The agent ignores them. */
  coordinates?: Record<string, readonly number[]>;
}

/** What `dicefort boards convert` and networkx write, or an agent's own `description.board`. */
export type NodeLink = { nodes: readonly (Name | { id: Name })[]; name?: string } & (
  | { edges: Lines }
  | { links: Lines }
  | { lines: Lines }
);

/** What `load` can choose. Whatever is left out stays as it was exported. */
export interface Variant {
  /** A connected map of 2 to 1,024 nodes. */
  board?: EdgeList | NodeLink;
  /** 2 to 6. */
  players?: number;
  /** 2 or 3 equal teams, or null for none. */
  teams?: number | null;
  /** The turns before moves leave ruins, or null to play without that rule. */
  suddenDeath?: number | null;
}
