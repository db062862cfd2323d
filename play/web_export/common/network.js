// A network that reads features. Its first layer adds up a row of weights for each active one; the rest are dense.

export const MARGIN = 1e-6; // An estimate stays this far inside its bounds, so a real win comes before any.

const ACTIVATIONS = {
  relu: (x) => (x > 0 ? x : 0),
  tanh: Math.tanh,
  elu: (x) => (x > 0 ? x : Math.expm1(x)),
  silu: (x) => x / (1 + Math.exp(-x)),
  leaky_relu: (x) => (x > 0 ? x : 0.01 * x),
};

export class FeatureNetwork {
  #rules;
  #features;
  #layers;
  #isPolicy;
  #readsObservation;

  constructor({ network, values }, buffer, rules, features) {
    this.#rules = rules;
    this.#features = features;
    this.#layers = new Layers(network, buffer);
    this.#isPolicy = values !== "reward";
    this.#readsObservation = "observation" in network.tables;
  }

  /** Each action's expected reward for the mover, or else its logit. */
  scores(state, actions) {
    const logits = this.#isPolicy ? this.#outputs(state, state.mover) : null;
    return actions.map((action) => (logits ? logits[action] : this.#value(this.#rules.play(state, action), state.mover)));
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
    this.#features[this.#readsObservation ? "observe" : "list"](state, viewer, this.#layers.add);
    return this.#layers.outputs();
  }
}

class Layers {
  /** `description` is agent.json's `network`, and `buffer` holds weights.safetensors. */
  constructor(description, buffer) {
    const tensors = readSafetensors(buffer);
    this.activation = ACTIVATIONS[description.activation];
    this.layers = Array.from({ length: description.layers }, (_, layer) => ({
      weights: tensors[`layer${layer}.weight`], // (inputs, units)
      biases: tensors[`layer${layer}.bias`],
      units: new Float64Array(tensors[`layer${layer}.bias`].length),
    }));
    // Most features never occur in training, so the first layer has rows only for those that did.
    this.rowOf = new Int32Array(description.inputs).fill(-1);
    tensors["layer0.rows"].forEach((feature, row) => (this.rowOf[feature] = row));
    // The active inputs of a layer: their rows of weights, and how much of each to add.
    this.rows = [];
    this.amounts = [];
    this.count = 0;
  }

  /** Makes a feature active, for the next call of `outputs`. */
  add = (feature, weight = 1) => {
    if (this.rowOf[feature] >= 0) this.#activate(this.rowOf[feature], weight);
  };

  /** The last layer's units, which the next call overwrites. */
  outputs() {
    for (const layer of this.layers) {
      const units = this.#addRows(layer);
      if (layer === this.layers.at(-1)) return units;
      for (let unit = 0; unit < units.length; unit++) this.#activate(unit, this.activation(units[unit]));
    }
  }

  #activate(row, amount) {
    if (amount === 0) return;
    this.rows[this.count] = row;
    this.amounts[this.count++] = amount;
  }

  /** Two rows at a time, which halves the reading and writing of `units`. */
  #addRows({ weights, biases, units }) {
    const { rows, amounts, count } = this;
    const width = units.length;
    units.set(biases);
    for (let first = 0; first < count; first += 2) {
      const second = Math.min(first + 1, count - 1);
      const oneAt = rows[first] * width;
      const otherAt = rows[second] * width;
      const one = amounts[first];
      const other = second > first ? amounts[second] : 0;
      for (let unit = 0; unit < width; unit++) {
        units[unit] += one * weights[oneAt + unit] + other * weights[otherAt + unit];
      }
    }
    this.count = 0;
    return units;
  }
}

/** The format is the length of a JSON header, the header, and then little-endian arrays. */
export function readSafetensors(buffer) {
  const start = 8 + new DataView(buffer).getUint32(0, true);
  const header = JSON.parse(new TextDecoder().decode(buffer.slice(8, start)));
  const tensors = {};
  for (const [name, { dtype, data_offsets }] of Object.entries(header)) {
    const bytes = buffer.slice(start + data_offsets[0], start + data_offsets[1]);
    if (dtype === "F16") tensors[name] = widen(new Uint16Array(bytes));
    else tensors[name] = dtype === "I32" ? new Int32Array(bytes) : new Float32Array(bytes);
  }
  return tensors;
}

/** From 16-bit floats: a sign, five bits of exponent and ten of fraction. */
function widen(halves) {
  const table = new Float32Array(1 << 16).map((_, bits) => {
    const [exponent, fraction] = [(bits >> 10) & 31, (bits & 1023) / 1024];
    return (bits >> 15 ? -1 : 1) * (exponent ? 2 ** (exponent - 15) * (1 + fraction) : 2 ** -14 * fraction);
  });
  const floats = new Float32Array(halves.length);
  for (let index = 0; index < halves.length; index++) floats[index] = table[halves[index]];
  return floats;
}
