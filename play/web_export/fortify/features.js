// What the network reads of a Fortify state. A feature is a few small facts that index a table.
//
// A counter's region is what it could reach if only forts and ruins barred the way. The region's core
// is what is left once dead ends are pruned: its loops, and the roads between them.

import { DESTROYED, RUIN, UNPLACED } from "./rules.js";

const [VIEWER_TO_MOVE, ENEMY, TEAMMATE, VIEWER, ENEMY_TO_MOVE] = [0, 1, 2, 3, 4];
const [SITE_KINDS, SPOT_KINDS, ROLL_KINDS, BARRIER_KINDS] = [64, 768, 96, 72];
const RADIUS = 9;
const PRUNINGS = 6;
const USUAL_REGION = 8; // The nodes of a larger region share this much weight.
const COUNTDOWN = 32; // Until so few turns are left, sudden death has no features.
const MOST_ROOM = 31;
const { min, max } = Math;

// A survey marks each node with these bits.
const [REGION, CORE, JUNCTION, ENEMY_FORT, BESIDE_FORT, IN_REACH, ENEMY_COUNTER] = [1, 2, 4, 8, 16, 32, 64];
const flag = (condition) => (condition ? 1 : 0);
const has = (marks, bit) => (marks & bit ? 1 : 0);

export class Features {
  /** `tables` gives the first feature of each table that the network has. */
  constructor(rules, tables) {
    Object.assign(this, { rules, tables, neighbours: rules.neighbours, sites: siteKinds(rules.neighbours) });
    // Working memory, since making it anew would take longer than filling it.
    const perNode = () => new Uint8Array(rules.nodes.length);
    this.surveys = Array.from({ length: rules.players }, () => ({ marks: perNode(), rollsTo: perNode() }));
    this.enemyMarks = perNode();
  }

  list(state, viewer, add) {
    const { players, sides } = this.rules;
    const { counters, mover } = state;
    const isAlly = (seat) => seat % sides === viewer % sides;
    let [allies, enemies, wait] = [0, 0, 0];
    for (let step = 0; step < players; step++) {
      const seat = (mover + step) % players;
      if (seat === viewer) wait = allies + enemies;
      if (counters[seat] === DESTROYED) continue;
      if (isAlly(seat)) allies++;
      else enemies++;
    }
    add(this.tables.turn + (((flag(sides > 2) * 4 + allies) * 6 + enemies) * 6 + wait) * 2 + flag(state.placing));
    if (state.turnsLeft < COUNTDOWN) add(this.tables["turns left"] + state.turnsLeft);
    if ("forts" in this.tables) this.#addForts(state, viewer, this.tables.forts, add);
    for (let seat = 0; seat < players; seat++) if (counters[seat] >= 0) this.#survey(state, seat);
    for (let seat = 0; seat < players; seat++) {
      let role = seat === mover ? ENEMY_TO_MOVE : ENEMY;
      if (seat === viewer) role = seat === mover ? VIEWER_TO_MOVE : VIEWER;
      else if (isAlly(seat)) role = TEAMMATE;
      const weight = 1 / max(isAlly(seat) ? allies : enemies, 1);
      if (counters[seat] === UNPLACED) add(this.tables.unplaced + role, weight);
      if (counters[seat] < 0) continue;
      this.#addSurroundings(state, seat, role, weight, add);
      if ("places" in this.tables) this.#addPlaces(state, viewer, seat, role, add);
    }
  }

  /** The observation of the environment `fortify_v0`, which a plain MLP reads instead. */
  observe({ counters, forts, roll, placing, mover, turnsLeft }, viewer, add) {
    const { players, sides, suddenDeath } = this.rules;
    const rolls = (players + sides) * forts.length;
    const ruins = rolls + 7 + 2 * players;
    for (let place = 0; place < players; place++) {
      const seat = (viewer + place) % players;
      if (counters[seat] >= 0) add(place * forts.length + counters[seat]);
      if (seat === mover) add(rolls + 7 + place);
      if (counters[seat] === DESTROYED) add(rolls + 7 + players + place);
    }
    forts.forEach((side, node) => {
      if (side >= 0) add((players + ((side - viewer + players) % sides)) * forts.length + node);
      if (side === RUIN) add(ruins + node);
    });
    if (turnsLeft < Infinity) add(ruins + forts.length, turnsLeft / max(suddenDeath, 1));
    add(rolls + (placing ? 6 : roll - 1));
  }

  #addForts({ forts }, viewer, first, add) {
    const own = viewer % this.rules.sides;
    for (let node = 0; node < forts.length; node++) {
      if (forts[node] >= 0) add(first + flag(forts[node] !== own) * forts.length + node);
    }
  }

  #addPlaces(state, viewer, seat, role, add) {
    const { tables } = this;
    const { counters, roll, mover } = state;
    const size = this.neighbours.length;
    const place = role * size + counters[seat];
    add(tables.places + place);
    if (roll && seat === mover) add(tables.rolled + (roll - 1) * size + counters[seat]);
    if (!("fort pairs" in tables)) return;
    this.#addForts(state, viewer, tables["fort pairs"] + place * 2 * size, add);
    if (seat !== viewer && counters[viewer] >= 0) add(tables["counter pairs"] + place * size + counters[viewer]);
  }

  #addSurroundings({ counters, forts, turnsLeft }, seat, role, weight, add) {
    const { tables, neighbours } = this;
    const { marks, rollsTo, region, landings, loops, openLoops, distance } = this.surveys[seat];
    const here = counters[seat];
    const side = seat % this.rules.sides;
    const enemyMarks = this.enemyMarks.fill(0);
    let enemyLoops = 3;
    for (let other = 0; other < counters.length; other++) {
      if (counters[other] < 0 || other % this.rules.sides === side) continue;
      const enemy = this.surveys[other];
      enemyLoops = min(enemyLoops, enemy.loops);
      for (const node of enemy.region) enemyMarks[node] |= enemy.marks[node];
    }
    const loopKind = min(loops, 3) * 4 + enemyLoops;
    const spot = (node) => role * SPOT_KINDS + spotKind(loopKind, marks[node], enemyMarks[node], forts[node] === side);
    let built = 0;
    for (const owner of forts) built += flag(owner === side);
    add(tables.sites + role * SITE_KINDS + this.sites[here], weight);
    add(tables.loops + (role * 8 + min(loops, 7)) * 8 + min(openLoops, 7), weight);
    add(tables.standings + (role * 8 + min(built, 7)) * (RADIUS + 1) + distance, weight);
    add(tables.spots + spot(here), weight);

    // For each roll, how many nodes it offers, and the best kinds among them.
    for (let roll = 0; roll < 6; roll++) {
      let own = 0;
      let enemy = 0;
      for (const node of landings[roll]) {
        own |= marks[node];
        enemy |= enemyMarks[node];
      }
      let kind = (min(landings[roll].length, 3) * 2 + min(loops, 1)) * 2 + has(own, CORE);
      kind = (kind * 3 + has(enemy, CORE) + has(enemy, JUNCTION)) * 2 + has(own, BESIDE_FORT);
      add(tables.rolls + (role * 6 + roll) * ROLL_KINDS + kind, weight);
      if (turnsLeft === 0) add(tables["last rolls"] + (role * 6 + roll) * ROLL_KINDS + kind, weight);
    }
    if (turnsLeft < COUNTDOWN) {
      const stage = flag(turnsLeft > 0) + flag(turnsLeft > 4) + flag(turnsLeft > 12);
      add(tables.room + (role * 4 + stage) * (MOST_ROOM + 1) + min(region.length, MOST_ROOM), weight);
    }
    const share = (weight * USUAL_REGION) / max(region.length, USUAL_REGION);
    for (const node of region) add(tables.ground + spot(node) * 3 + min(rollsTo[node], 2), share);

    // Each enemy fort at the region's edge, by what neutralising it would join up.
    for (let node = 0; node < marks.length; node++) {
      const inside = marks[node] & ENEMY_FORT && this.#countNear(marks, node, REGION);
      if (!inside) continue;
      const kind = (min(loops, 3) * 3 + min(inside, 3) - 1) * 3 + min(neighbours[node].length - inside, 2);
      add(tables.barriers + role * BARRIER_KINDS + kind * 2 + flag(neighbours[here].includes(node)), weight);
    }
  }

  #survey(state, seat) {
    const { counters, forts } = state;
    const survey = this.surveys[seat];
    const marks = survey.marks.fill(0);
    const side = seat % this.rules.sides;
    for (let node = 0; node < forts.length; node++) {
      if (forts[node] < 0 || forts[node] === side) continue;
      marks[node] |= ENEMY_FORT;
      for (const near of this.neighbours[node]) marks[near] |= BESIDE_FORT;
    }
    for (let other = 0; other < counters.length; other++) {
      if (counters[other] >= 0 && other % this.rules.sides !== side) marks[counters[other]] |= ENEMY_COUNTER;
    }
    marks[counters[seat]] |= REGION | IN_REACH;

    const region = (survey.region = [counters[seat]]);
    survey.distance = 0; // To the nearest enemy counter in the region.
    for (let lines = 1, first = 0; lines <= RADIUS; lines++) {
      for (const end = region.length; first < end; first++) {
        for (const node of this.neighbours[region[first]]) {
          if (marks[node] & (REGION | ENEMY_FORT) || forts[node] === RUIN) continue;
          marks[node] |= REGION;
          region.push(node);
          if (marks[node] & ENEMY_COUNTER) survey.distance ||= lines;
        }
      }
    }
    survey.landings = this.rules.walks(state, seat, 6);
    if (this.rules.leavesRuinNext(state, seat)) {
      survey.landings = survey.landings.map((nodes) => nodes.filter((node) => node !== counters[seat]));
    }
    survey.rollsTo.fill(0);
    for (const nodes of survey.landings) {
      for (const node of nodes) {
        marks[node] |= IN_REACH;
        survey.rollsTo[node]++;
      }
    }
    survey.loops = this.#countLoops(marks, region, REGION);
    survey.openLoops = this.#countLoops(marks, region, IN_REACH);
    if (survey.loops) this.#markCore(marks, region);
  }

  #markCore(marks, region) {
    for (const node of region) marks[node] |= CORE;
    for (let pruning = 0; pruning < PRUNINGS; pruning++) {
      const deadEnds = [];
      for (const node of region) {
        if (!(marks[node] & CORE)) continue;
        const lines = this.#countNear(marks, node, CORE);
        marks[node] = lines >= 3 ? marks[node] | JUNCTION : marks[node] & ~JUNCTION;
        if (lines < 2) deadEnds.push(node);
      }
      if (!deadEnds.length) break;
      for (const node of deadEnds) marks[node] &= ~CORE;
    }
  }

  #countNear(marks, node, bit) {
    let count = 0;
    for (const near of this.neighbours[node]) count += has(marks[near], bit);
    return count;
  }

  /** A connected set has as many independent loops as it has lines beyond a tree's. */
  #countLoops(marks, region, bit) {
    let spareEnds = 0;
    for (const node of region) if (marks[node] & bit) spareEnds += this.#countNear(marks, node, bit) - 2;
    return (spareEnds >> 1) + 1;
  }
}

/** A node's part in each side's loops, and the forts on it and beside it. */
function spotKind(loopKind, own, enemy, hasOwnFort) {
  let kind = loopKind * 3 + has(own, CORE) + has(own, JUNCTION);
  kind = kind * 4 + has(enemy, REGION) + has(enemy, CORE) + has(enemy, JUNCTION);
  return (kind * 2 + flag(hasOwnFort)) * 2 + has(own, BESIDE_FORT);
}

/** What never changes about each node: its lines, its way to a loop, and how central it is. */
function siteKinds(neighbours) {
  const around = (values) => neighbours.map((near) => near.reduce((sum, node) => sum + values[node], 0));
  let near = neighbours.map(() => true);
  for (let before = []; String(before) !== String(near); ) {
    before = near;
    near = around(before).map((count, node) => before[node] && count >= 2);
  }
  let depths = neighbours.map(() => 0);
  for (let step = 0; step < 3; step++) {
    depths = depths.map((depth, node) => depth + !near[node]);
    near = around(near).map((count, node) => near[node] || count > 0);
  }
  let walks = neighbours.map(() => 1);
  for (let step = 0; step < 6; step++) walks = around(walks).map((count, node) => count + walks[node]);
  const most = max(...walks);
  return neighbours.map((lines, node) => {
    const centrality = [0.3, 0.6, 0.9].filter((bound) => bound < walks[node] / most).length;
    return (min(lines.length - 1, 3) * 4 + depths[node]) * 4 + centrality;
  });
}
