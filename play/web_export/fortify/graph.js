// The graph network, whose one set of weights plays any board and seating.
//
// Each node has a vector. The first layer makes it from the node's inputs and the position's. Each
// later one adds half of relu(own @ A + neighbours @ B + mean @ C + rival @ D + bias), where A to D
// are that layer's part of `mixing`.

import { GraphInputs } from "./graph_inputs.js";
import { MARGIN, readSafetensors } from "./network.js";

const BRANCH_SCALE = 0.5;
// The rows of `heads`. CONTRAST reads how the erased node's vector exceeds the mover's.
const [STANDING, STAND, BUILD, ERASE, CONTRAST] = [0, 1, 2, 3, 4];

export class GraphNetwork {
  #rules;
  #inputs;
  #weights;
  #layers;
  #isPolicy;
  /** For each node: its vector, and what goes into the ReLU. */
  #vectors;
  #sums;

  constructor({ network, values }, buffer, rules) {
    const perNode = () => rules.nodes.map(() => new Float64Array(network.channels));
    this.#rules = rules;
    this.#inputs = new GraphInputs(rules);
    this.#weights = readSafetensors(buffer);
    this.#layers = network.layers;
    this.#isPolicy = values !== "reward";
    this.#vectors = perNode();
    this.#sums = perNode();
  }

  /** Each action's expected reward for the mover, or else its logit. */
  scores(state, actions) {
    this.#run(state);
    const scores = actions.map((action) => this.#score(state, action));
    if (this.#isPolicy) return scores;
    // The sides' chances are a softmax of their standings, with the move's score added to the mover's.
    const { sides } = this.#rules;
    const standings = new Map([...this.#rules.sidesLeft(state)].map((side) => [side, 0]));
    state.counters.forEach((node, seat) => {
      if (node < 0 || seat === state.mover) return;
      standings.set(seat % sides, standings.get(seat % sides) + this.#head(STANDING, this.#vectors[node]));
    });
    const own = state.mover % sides;
    return scores.map((score) => {
      let odds = 0;
      for (const [side, standing] of standings) if (side !== own) odds += Math.exp(standing - standings.get(own) - score);
      const chance = MARGIN + (1 - standings.size * MARGIN) / (1 + odds);
      return chance - (1 - chance) / (sides - 1);
    });
  }

  /** That of standing where the move ends, plus what it builds or erases. */
  #score({ mover, counters, forts, placing }, action) {
    const size = forts.length;
    const end = this.#vectors[action < size ? action : counters[mover]];
    const builds = placing || (action === 2 * size && forts[counters[mover]] !== mover % this.#rules.sides);
    const score = this.#head(STAND, end) + (builds ? this.#head(BUILD, end) : 0);
    if (action < size || action === 2 * size) return score;
    const erased = this.#vectors[action - size];
    const excess = erased.map((value, channel) => Math.max(value - end[channel], 0));
    return score + this.#head(ERASE, erased) + this.#head(CONTRAST, excess);
  }

  #head(row, vector) {
    const { heads } = this.#weights;
    return vector.reduce((sum, value, channel) => sum + value * heads[row * vector.length + channel], 0);
  }

  #run(state) {
    const { whole, rival } = this.#inputs.encode(state);
    const { node_input: nodeInput, graph_input: graphInput, biases, mixing } = this.#weights;
    const [vectors, sums] = [this.#vectors, this.#sums];
    const channels = vectors[0].length;
    const [shared, pooled] = [0, 1].map(() => new Float64Array(channels));
    shared.set(biases.subarray(0, channels));
    addProduct(shared, whole, graphInput, 0);
    this.#inputs.nodes.forEach((inputs, node) => {
      sums[node].set(shared);
      addProduct(sums[node], inputs, nodeInput, 0);
      addPositive(vectors[node].fill(0), sums[node], 1);
    });
    for (let layer = 0; layer < this.#layers; layer++) {
      const [own, near, mean, atRival] = [0, 1, 2, 3].map((matrix) => (4 * layer + matrix) * channels * channels);
      shared.set(biases.subarray((layer + 1) * channels, (layer + 2) * channels));
      pooled.fill(0);
      for (const vector of vectors) addPositive(pooled, vector, 1 / vectors.length);
      addProduct(shared, pooled, mixing, mean);
      if (rival !== null) addProduct(shared, vectors[rival], mixing, atRival);
      this.#rules.neighbours.forEach((others, node) => {
        // A sum tells how many neighbours there are, but at a hub it must not grow without bound.
        const scale = Math.min(1 / 3, 2 / others.length);
        pooled.fill(0);
        for (const other of others) addPositive(pooled, vectors[other], scale);
        sums[node].set(shared);
        addProduct(sums[node], vectors[node], mixing, own);
        addProduct(sums[node], pooled, mixing, near);
      });
      vectors.forEach((vector, node) => addPositive(vector, sums[node], BRANCH_SCALE));
    }
  }
}

/** out += scale * relu(vector). A node's vector is never negative, so this adds those too. */
function addPositive(out, vector, scale) {
  for (let index = 0; index < out.length; index++) out[index] += scale * Math.max(vector[index], 0);
}

/** out += vector @ matrix, which begins at `weights[first]`. Four rows at a time, for speed. */
function addProduct(out, vector, weights, first) {
  const width = out.length;
  let row = 0;
  for (; row + 4 <= vector.length; row += 4) {
    const a = vector[row];
    const b = vector[row + 1];
    const c = vector[row + 2];
    const d = vector[row + 3];
    for (let unit = 0, at = first + row * width; unit < width; unit++, at++) {
      out[unit] += a * weights[at] + b * weights[at + width] + c * weights[at + 2 * width] + d * weights[at + 3 * width];
    }
  }
  for (; row < vector.length; row++) {
    for (let unit = 0; unit < width; unit++) out[unit] += vector[row] * weights[first + row * width + unit];
  }
}
