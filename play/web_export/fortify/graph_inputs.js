// What the graph network reads of a Fortify state: facts about each node, and about the whole position.
//
// The roll and the mover's counter are left out, so one pass values every move. The rival is the
// first opponent on the board who plays after the mover.

import { DESTROYED, NO_FORT, RUIN, UNPLACED } from "./rules.js";

// A node's inputs.
const [OWN_FORT, RIVAL_FORT, OTHER_FORT, IS_RUIN, DOOMED, DEAD_END, CORRIDOR, DEGREE] = [0, 1, 2, 3, 4, 5, 6, 7];
const [FROM_RIVAL, TO_RIVAL, FATAL_ROLLS, REACH, FORTS, WAIT] = [8, 9, 10, 11, 12, 13];
// Then these for each role that a counter can have. The last three say what it would cost that
// counter if the mover stood here.
const [COUNTER, LANDINGS, MORE_FATAL_ROLLS, LOST_REACH, LOST_MOVES] = [0, 1, 2, 3, 4];
const [RIVAL, OTHER_ENEMY, TEAMMATE] = [14, 19, 24];
// Then these for each terrain, which is a set of open nodes: how long a walk from here can be.
const [LENGTH, ANY_ROLL, ENDLESS, ON_LOOPS] = [0, 1, 2, 3];
const [OPEN_NOW, OPEN_TO_MOVER, OPEN_TO_RIVAL, ON_OWN_FORTS, ON_RIVAL_FORTS] = [0, 1, 2, 3, 4];
const [TERRAINS_AT, TERRAINS, WALK_INPUTS] = [29, 5, 4];
// Then these for the mover's side and for the rival's: the loops through a node whose other nodes are
// open to that side. A number counts its forts there.
const [TRIANGLES, TRIANGLE_OF_1, TRIANGLE_OF_2, SQUARE, SQUARE_OF_2, SQUARE_OF_3, CLOSES_LOOP] = [0, 1, 2, 3, 4, 5, 6];
const [OWN_LOOPS, LOOP_INPUTS] = [TERRAINS_AT + TERRAINS * WALK_INPUTS, 7];
const RIVAL_LOOPS = OWN_LOOPS + LOOP_INPUTS;
const NODE_INPUTS = RIVAL_LOOPS + LOOP_INPUTS;

const LONGEST_FATAL_ROLL = 5;
const LONGEST_MEASURED = 12;
const MOST_TRIANGLES = 4;
const MOST_TRIED = 12; // The mover is tried only on nodes so near to a counter that there are no more than this many.
const { min, max, sqrt } = Math;

// All terrains are handled at once, each in four bits of one number.
const lane = (terrain, isOpen) => (isOpen ? 1 << (4 * terrain) : 0);
const inLane = (lanes, terrain) => (lanes >> (4 * terrain)) & 15;

export class GraphInputs {
  /** A row for each node, which the next call of `encode` overwrites. */
  nodes;
  #rules;
  #open;

  constructor(rules) {
    this.#rules = rules;
    this.#open = new Int32Array(rules.nodes.length);
    this.nodes = rules.nodes.map(() => new Float64Array(NODE_INPUTS));
  }

  /** Fills in `nodes`. Returns the inputs of the `whole` position, and the node of the `rival`, if there is one. */
  encode(state) {
    const { players, sides } = this.#rules;
    const { mover, counters, placing, turnsLeft } = state;
    const later = Array.from({ length: players - 1 }, (_, step) => (mover + step + 1) % players);
    const rival = later.find((seat) => counters[seat] >= 0 && seat % sides !== mover % sides) ?? mover;
    const position = { ...state, counters: [...counters], forts: [...state.forts] };
    position.counters[mover] = UNPLACED;
    for (const inputs of this.nodes) inputs.fill(0);
    if (counters[mover] >= 0 && turnsLeft === 0) {
      position.forts[counters[mover]] = RUIN;
      this.nodes[counters[mover]][DOOMED] = 1;
    }
    this.#writePieces(position, rival);
    this.#writeWalks();
    this.#writeLoops(OPEN_TO_MOVER, ON_OWN_FORTS, OWN_LOOPS);
    this.#writeLoops(OPEN_TO_RIVAL, ON_RIVAL_FORTS, RIVAL_LOOPS);

    const living = later.filter((seat) => counters[seat] !== DESTROYED);
    const isTeammate = (seat) => seat % sides === mover % sides;
    living.forEach((seat, wait) => {
      if (counters[seat] === UNPLACED) return;
      this.#writeCounter(position, seat, seat === rival ? RIVAL : isTeammate(seat) ? TEAMMATE : OTHER_ENEMY);
      this.nodes[counters[seat]][WAIT] = wait / 2;
    });
    const rivalsNode = rival === mover ? null : counters[rival];
    if (rivalsNode !== null) {
      this.#writeNearness(rivalsNode, OPEN_TO_RIVAL, FROM_RIVAL);
      this.#writeNearness(rivalsNode, OPEN_TO_MOVER, TO_RIVAL);
    }
    const teammates = living.filter(isTeammate).length;
    const whole = Float64Array.of(
      placing,
      living.filter((seat) => counters[seat] === UNPLACED).length / 2,
      (living.length - teammates - 1) / 2,
      (this.#rules.sidesLeft(state).size - 2) / 2,
      teammates,
      24 / (this.nodes.length + 12),
      this.#fortCount(position, mover),
      this.nodes[rivalsNode]?.[FATAL_ROLLS] ?? 0,
      this.nodes[rivalsNode]?.[REACH] ?? 0,
      Math.exp(-turnsLeft / 15),
      turnsLeft <= 1,
      turnsLeft === 0,
    );
    return { whole, rival: rivalsNode };
  }

  /** Also sets out the terrains. */
  #writePieces({ mover, counters, forts }, rival) {
    const { sides, neighbours } = this.#rules;
    const enemies = counters.filter((_, seat) => seat % sides !== mover % sides);
    this.nodes.forEach((inputs, node) => {
      const [isFree, isOwn] = [forts[node] === NO_FORT, forts[node] === mover % sides];
      const isRivals = !isOwn && forts[node] === rival % sides;
      const hasEnemy = enemies.includes(node);
      const degree = neighbours[node].length;
      if (!isFree) inputs[isOwn ? OWN_FORT : isRivals ? RIVAL_FORT : forts[node] === RUIN ? IS_RUIN : OTHER_FORT] = 1;
      inputs[DEAD_END] = Number(degree === 1);
      inputs[CORRIDOR] = Number(degree === 2);
      inputs[DEGREE] = min(degree, 8) / 4;
      this.#open[node] =
        lane(OPEN_NOW, (isFree || isOwn) && !hasEnemy) |
        lane(OPEN_TO_MOVER, isFree || isOwn) |
        lane(OPEN_TO_RIVAL, isFree || isRivals) |
        lane(ON_OWN_FORTS, isOwn && !hasEnemy) |
        lane(ON_RIVAL_FORTS, isRivals);
    });
  }

  /** A walk along a line can go one line further if its far end has a way on, other than straight back. */
  #writeWalks() {
    const { lines } = this.#rules;
    const [lengths, once, twice] = [0, 1, 2].map(() => new Int32Array(this.nodes.length));
    // Lines are flat pairs of ends. So `end ^ 1` is the far one, and `ways[end]` says if a walk leaves that way.
    const ways = lines.map((_, end) => this.#open[lines[end ^ 1]]);
    for (let round = 0; round < LONGEST_MEASURED; round++) {
      once.fill(0);
      twice.fill(0);
      for (let end = 0; end < lines.length; end++) {
        twice[lines[end]] |= once[lines[end]] & ways[end];
        once[lines[end]] |= ways[end];
      }
      for (let node = 0; node < lengths.length; node++) lengths[node] += once[node];
      for (let end = 0; end < lines.length; end += 2) {
        const out = ways[end];
        const back = ways[end + 1];
        ways[end] &= twice[lines[end + 1]] | (once[lines[end + 1]] & ~back);
        ways[end + 1] &= twice[lines[end]] | (once[lines[end]] & ~out);
      }
    }
    this.nodes.forEach((inputs, node) => {
      for (let terrain = 0; terrain < TERRAINS; terrain++) {
        const at = TERRAINS_AT + terrain * WALK_INPUTS;
        const length = inLane(lengths[node], terrain);
        inputs[at + LENGTH] = min(length, LONGEST_FATAL_ROLL) / LONGEST_FATAL_ROLL;
        inputs[at + ANY_ROLL] = Number(length >= LONGEST_FATAL_ROLL);
        inputs[at + ENDLESS] = Number(length === LONGEST_MEASURED);
        inputs[at + ON_LOOPS] = inLane(twice[node], terrain);
      }
    });
  }

  /** A node two lines away makes a triangle if it is a neighbour, and a square if it is reached twice. */
  #writeLoops(open, onForts, at) {
    const forts = this.#open.map((lanes) => inLane(lanes, onForts));
    const around = this.#rules.neighbours.map((near) => near.filter((node) => inLane(this.#open[node], open)));
    const [ways, waysByForts] = [0, 1].map(() => new Int32Array(forts.length));
    this.nodes.forEach((inputs, node) => {
      let [corners, inTriangle, inSquare] = [0, 0, -1]; // The last two are the most forts in one.
      ways.fill(0);
      waysByForts.fill(0);
      for (const middle of around[node]) {
        for (const far of around[middle]) {
          waysByForts[far] += forts[middle];
          if (far !== node && ++ways[far] > 1) inSquare = max(inSquare, min(waysByForts[far], 2) + forts[far]);
        }
      }
      for (const near of around[node]) {
        corners += ways[near];
        if (ways[near]) inTriangle = max(inTriangle, min(waysByForts[near], 1) + forts[near]);
      }
      inputs[at + TRIANGLES] = min(corners / 2, MOST_TRIANGLES) / 2;
      inputs[at + TRIANGLE_OF_1] = Number(inTriangle >= 1);
      inputs[at + TRIANGLE_OF_2] = Number(inTriangle === 2);
      inputs[at + SQUARE] = Number(inSquare >= 0);
      inputs[at + SQUARE_OF_2] = Number(inSquare >= 2);
      inputs[at + SQUARE_OF_3] = Number(inSquare === 3);
    });
    this.#writeClosings(forts, at + CLOSES_LOOP);
  }

  /** A fort would close a loop, of any length, on a node that touches one group of forts twice. */
  #writeClosings(forts, input) {
    const seenFrom = new Int32Array(forts.length).fill(-1);
    forts.forEach((isFort, first) => {
      if (!isFort || seenFrom[first] >= 0) return;
      const group = new Set([first]);
      for (const node of group) {
        for (const next of this.#rules.neighbours[node]) {
          if (forts[next]) group.add(next);
          else if (seenFrom[next] === first) this.nodes[next][input] = 1;
          seenFrom[next] = first;
        }
      }
    });
  }

  #writeNearness(start, terrain, input) {
    const distances = new Map([[start, 0]]);
    for (const [node, distance] of distances) {
      this.nodes[node][input] = 4 / (3 + max(distance, 1));
      if (node !== start && !inLane(this.#open[node], terrain)) continue;
      for (const next of this.#rules.neighbours[node]) if (!distances.has(next)) distances.set(next, distance + 1);
    }
  }

  #writeCounter(position, seat, role) {
    const { landings, fatalRolls, reach, moves } = this.#survey(position, seat);
    const here = this.nodes[position.counters[seat]];
    here[role + COUNTER] = 1;
    here[FATAL_ROLLS] = fatalRolls / 2;
    here[REACH] = sqrt(min(reach, 64)) / 4;
    here[FORTS] = this.#fortCount(position, seat);
    const near = new Set();
    let tried = [];
    for (const ends of landings) {
      for (const node of ends) {
        this.nodes[node][role + LANDINGS] += 1 / 3;
        near.add(node);
      }
      // All of a roll's nodes or none, so that their numbering does not matter.
      if (near.size <= MOST_TRIED) tried = [...near];
    }
    for (const node of tried) {
      if (!inLane(this.#open[node], OPEN_NOW)) continue;
      position.counters[position.mover] = node;
      const after = this.#survey(position, seat);
      this.nodes[node][role + MORE_FATAL_ROLLS] += (after.fatalRolls - fatalRolls) / 2;
      this.nodes[node][role + LOST_REACH] += (2 * (reach - after.reach)) / reach;
      this.nodes[node][role + LOST_MOVES] += (2 * (moves - after.moves)) / max(moves, 1);
    }
    position.counters[position.mover] = UNPLACED;
  }

  /** Of one seat's walks, over all rolls. */
  #survey(position, seat) {
    const rules = this.#rules;
    const { counters, forts } = position;
    const taken = counters.filter((_, mate) => mate !== seat && mate % rules.sides === seat % rules.sides);
    if (rules.leavesRuinNext(position, seat)) taken.push(counters[seat]);
    const canNeutralise = rules.neighbours[counters[seat]].some((node) => forts[node] >= 0);
    const survey = { landings: rules.walks(position, seat, 6), fatalRolls: 0, reach: 0, moves: 0 };
    const isReached = new Uint8Array(forts.length);
    for (let roll = 1; roll <= 6; roll++) {
      const earlierMoves = survey.moves;
      for (const node of survey.landings[roll - 1]) {
        if (!isReached[node]) survey.reach++;
        if (!taken.includes(node)) survey.moves++;
        isReached[node] = 1;
      }
      const isSaved = roll === 6 || (roll === 1 && canNeutralise);
      if (survey.moves === earlierMoves && !isSaved) survey.fatalRolls++;
    }
    return survey;
  }

  #fortCount({ forts }, seat) {
    return sqrt(min(forts.filter((side) => side === seat % this.#rules.sides).length, 36)) / 3;
  }
}
