// The network. Its first layer adds up a row of weights for each active feature; the rest are dense.

const ACTIVATIONS = {
  relu: (x) => (x > 0 ? x : 0),
  tanh: Math.tanh,
  elu: (x) => (x > 0 ? x : Math.expm1(x)),
  silu: (x) => x / (1 + Math.exp(-x)),
  leaky_relu: (x) => (x > 0 ? x : 0.01 * x),
};

export class Network {
  /** `description` is agent.json's `network`, and `buffer` holds weights.safetensors. */
  constructor(description, buffer) {
    const tensors = readSafetensors(buffer);
    this.activate = ACTIVATIONS[description.activation];
    this.layers = Array.from({ length: description.layers }, (_, layer) => ({
      weights: tensors[`layer${layer}.weight`], // (inputs, units)
      biases: tensors[`layer${layer}.bias`],
      units: new Float64Array(tensors[`layer${layer}.bias`].length),
    }));
    // Most features never occur in training, so the first layer has rows only for those that did.
    this.rowOf = new Int32Array(description.inputs).fill(-1);
    tensors["layer0.rows"].forEach((feature, row) => (this.rowOf[feature] = row));
  }

  /** The outputs, until the next call. `list(add)` calls `add(feature, weight)` for each active one. */
  outputs(list) {
    let layer = this.layers[0];
    layer.units.set(layer.biases);
    list((feature, weight = 1) => {
      if (this.rowOf[feature] >= 0) addRow(layer, this.rowOf[feature], weight);
    });
    for (const next of this.layers.slice(1)) {
      next.units.set(next.biases);
      for (let unit = 0; unit < layer.units.length; unit++) {
        const input = this.activate(layer.units[unit]);
        if (input) addRow(next, unit, input);
      }
      layer = next;
    }
    return layer.units;
  }
}

function addRow({ weights, units }, row, weight) {
  const first = row * units.length;
  for (let unit = 0; unit < units.length; unit++) units[unit] += weight * weights[first + unit];
}

/** The format is the length of a JSON header, the header, and then little-endian arrays. */
function readSafetensors(buffer) {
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
  return new Float32Array(halves.length).map((_, index) => table[halves[index]]);
}
