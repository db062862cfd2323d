"""A sparse network's arithmetic, forwards and backwards, one state at a time.

Every layer adds up a row of weights for each input that is not 0: the first for each active
feature, and the later ones for each unit that ReLU lets through. An output is the last layer times
a row of the *head*, and is found only when it is wanted. All weights lie in one flat array.
"""

from typing import NamedTuple

import numpy as np

from dicefort.agents.networks.vectors import LANES, load, positive_lanes, relu, store, total
from dicefort.envs.core.features import FeatureList
from dicefort.envs.engine.bits import lowest_bit, unsigned, without_lowest_bit
from dicefort.envs.engine.compile import kernel, rule
from dicefort.envs.engine.rules import LEGAL_AT, LEGAL_WORDS
from dicefort.support.arrays import Flags, Floats, Ints

# Columns of `Layers.layout`, which has a row for each layer and a last one for the head.
WEIGHTS = 0
BIASES = 1
WIDTH = 2  # Of a row of weights: a whole number of vectors.
UNITS = 3  # Where the layer's units are, among all the hidden ones.

HEAD = -1


class Layers(NamedTuple):
    parameters: Floats
    layout: Ints
    active: FeatureList
    """Working memory, for the units of a layer that are not 0."""


class Gradient(NamedTuple):
    """Laid out as the parameters are. `touched` flags each vector that has been added to."""

    values: Floats
    touched: Flags


@rule
def list_legal(config: Ints, state: Ints, actions: Ints) -> int:
    count = 0
    for word in range(config[LEGAL_WORDS]):
        waiting = state[config[LEGAL_AT] + word]
        while waiting:
            actions[unsigned(count)] = 64 * word + lowest_bit(waiting)
            count, waiting = count + 1, without_lowest_bit(waiting)
    return count


@rule
def _list_active(layers: Layers, layer: int, hidden: Floats) -> int:
    count, units = 0, layers.layout[layer, UNITS]
    for first in range(0, layers.layout[layer, WIDTH], LANES):
        waiting = positive_lanes(load(hidden, units + first))
        while waiting:
            unit = first + lowest_bit(waiting)
            layers.active.indices[unsigned(count)] = unit
            layers.active.weights[unsigned(count)] = hidden[unsigned(units + unit)]
            count, waiting = count + 1, without_lowest_bit(waiting)
    return count


@rule
def _apply_layer(
    layers: Layers, layer: int, inputs: FeatureList, first: int, last: int, hidden: Floats
) -> None:
    parameters, indices, weights = layers.parameters, inputs.indices, inputs.weights
    rows, width = layers.layout[layer, WEIGHTS], layers.layout[layer, WIDTH]
    for lane in range(0, width, LANES):
        # Two sums, since each addition must wait for the one before it.
        even = load(parameters, layers.layout[layer, BIASES] + lane)
        odd = even * 0
        for entry in range(first, last - 1, 2):
            one, other = unsigned(entry), unsigned(entry + 1)
            even += weights[one] * load(parameters, rows + indices[one] * width + lane)
            odd += weights[other] * load(parameters, rows + indices[other] * width + lane)
        if (last - first) & 1:
            one = unsigned(last - 1)
            even += weights[one] * load(parameters, rows + indices[one] * width + lane)
        store(hidden, layers.layout[layer, UNITS] + lane, relu(even + odd))


@rule
def _apply_narrow_layer(layers: Layers, layer: int, hidden: Floats) -> None:
    """For rows of one vector, adding them all is quicker than finding those that count."""
    parameters, rows = layers.parameters, layers.layout[layer, WEIGHTS]
    inputs = hidden[layers.layout[layer - 1, UNITS] :]
    first = load(parameters, layers.layout[layer, BIASES])
    second = third = fourth = first * 0
    for unit in range(0, layers.layout[layer - 1, WIDTH], 4):
        at, four = rows + unit * LANES, inputs[unsigned(unit) :]
        first += four[0] * load(parameters, at)
        second += four[1] * load(parameters, at + LANES)
        third += four[2] * load(parameters, at + 2 * LANES)
        fourth += four[3] * load(parameters, at + 3 * LANES)
    store(hidden, layers.layout[layer, UNITS], relu(first + second + third + fourth))


@rule
def find_hidden(layers: Layers, features: FeatureList, first: int, last: int, out: Floats) -> None:
    _apply_layer(layers, 0, features, first, last, out)
    for layer in range(1, len(layers.layout) - 1):
        if layers.layout[layer, WIDTH] == LANES:
            _apply_narrow_layer(layers, layer, out)
        else:
            _apply_layer(layers, layer, layers.active, 0, _list_active(layers, layer - 1, out), out)


@rule
def _dot(parameters: Floats, row: int, vector: Floats, first: int, width: int) -> float:
    products = load(parameters, row) * load(vector, first)
    for lane in range(LANES, width, LANES):
        products += load(parameters, row + lane) * load(vector, first + lane)
    return total(products)


@rule
def find_output(layers: Layers, hidden: Floats, output: int) -> float:
    head, parameters = layers.layout[HEAD], layers.parameters
    row, bias = head[WEIGHTS] + output * head[WIDTH], parameters[unsigned(head[BIASES] + output)]
    found: float = bias + _dot(parameters, row, hidden, head[UNITS], head[WIDTH])
    return found


@rule
def _list_wanted(config: Ints, state: Ints, logits: int, outputs: int, wanted: Ints) -> int:
    """The legal actions, if the network has logits, and then its values."""
    count = list_legal(config, state, wanted) if logits else 0
    for output in range(logits, outputs):
        wanted[count + output - logits] = output
    return count + outputs - logits


class Pass(NamedTuple):
    """The features of many states, one after another, and the hidden units that they gave."""

    features: FeatureList
    starts: Ints
    hidden: Floats
    wanted: Ints
    """Working memory, with room for each output."""
    slopes: Floats
    """Working memory: the loss's gradient by each hidden unit."""


@kernel
def forward(
    config: Ints, states: Ints, layers: Layers, work: Pass, logits: int, outputs: Floats
) -> None:
    """Fill in `work.hidden`, and the outputs but for those of illegal actions."""
    for row in range(len(states)):
        hidden = work.hidden[row]
        find_hidden(layers, work.features, work.starts[row], work.starts[row + 1], hidden)
        for entry in range(
            _list_wanted(config, states[row], logits, len(work.wanted), work.wanted)
        ):
            output = work.wanted[entry]
            outputs[row, unsigned(output)] = find_output(layers, hidden, output)


@rule
def _add_to(
    gradient: Gradient, row: int, scale: float, vector: Floats, first: int, width: int
) -> None:
    for lane in range(0, width, LANES):
        at = row + lane
        store(gradient.values, at, load(gradient.values, at) + scale * load(vector, first + lane))
        gradient.touched[unsigned(at) // unsigned(LANES)] = True


@rule
def _back_through_head(
    layers: Layers, hidden: Floats, output: int, slope: float, slopes: Floats, gradient: Gradient
) -> None:
    head = layers.layout[HEAD]
    row, bias = head[WEIGHTS] + output * head[WIDTH], unsigned(head[BIASES] + output)
    _add_to(gradient, row, slope, hidden, head[UNITS], head[WIDTH])
    gradient.values[bias] += slope
    gradient.touched[bias // unsigned(LANES)] = True
    for lane in range(0, head[WIDTH], LANES):
        at = head[UNITS] + lane
        store(slopes, at, load(slopes, at) + slope * load(layers.parameters, row + lane))


@rule
def _back_through_layers(layers: Layers, work: Pass, row: int, gradient: Gradient) -> None:
    layout, hidden, slopes = layers.layout, work.hidden[row], work.slopes
    for layer in range(len(layout) - 2, -1, -1):
        units, width = layout[layer, UNITS], layout[layer, WIDTH]
        _add_to(gradient, layout[layer, BIASES], 1, slopes, units, width)
        inputs, first, last = work.features, work.starts[row], work.starts[row + 1]
        if layer:
            inputs, first, last = layers.active, 0, _list_active(layers, layer - 1, hidden)
        for entry in range(unsigned(first), unsigned(last)):
            at = layout[layer, WEIGHTS] + inputs.indices[entry] * width
            _add_to(gradient, at, inputs.weights[entry], slopes, units, width)
            if layer:
                unit = unsigned(layout[layer - 1, UNITS] + inputs.indices[entry])
                slopes[unit] = _dot(layers.parameters, at, slopes, units, width)


@kernel
def backward(
    config: Ints,
    states: Ints,
    layers: Layers,
    work: Pass,
    logits: int,
    by_output: Floats,
    gradient: Gradient,
) -> None:
    """After `forward`: add to `gradient`, given the loss's gradient by each output."""
    slopes = work.slopes
    for row in range(len(states)):
        hidden = work.hidden[row]
        for unit in range(len(slopes)):
            slopes[unit] = 0
        for entry in range(
            _list_wanted(config, states[row], logits, len(work.wanted), work.wanted)
        ):
            output = work.wanted[entry]
            _back_through_head(layers, hidden, output, by_output[row, output], slopes, gradient)
        for unit in range(unsigned(layers.layout[HEAD, UNITS]), unsigned(len(slopes))):
            slopes[unit] *= np.float32(hidden[unit] > 0)
        _back_through_layers(layers, work, row, gradient)
