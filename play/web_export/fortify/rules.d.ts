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
