export interface Position {
  to_move: number | null;
  /** The faces of each seat's dice, in any order. */
  walls: number[][];
  monsters: number[][];
  /** Each seat's stake in coins, only in a game for money. */
  stakes?: number[];
}

/** An export of Fortress plays one variant. */
export interface Variant {}
