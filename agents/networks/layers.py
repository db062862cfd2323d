"""A sparse network's arithmetic, forwards and backwards.

The first layer adds up a row of weights for each active feature. For a single state, the later ones
do the same for each unit that is not 0; for many, they are matrix products. An output is
the last layer times a row of the *head*, and is found only when it is wanted. All weights lie in
one flat array.
"""

from typing import NamedTuple

from dicefort.agents.networks.activations import RELU, activate
from dicefort.agents.networks.matrices import Matrix, add_product, transposed
from dicefort.agents.networks.vectors import (
    LANES,
    Vector,
    load,
    positive_lanes,
    relu,
    step,
    store,
    total,
)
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
BLOCK = 48
"""States taken together, so few that their units stay in the processor's cache."""


class Layers(NamedTuple):
    parameters: Floats
    layout: Ints
    activation: int
    units: int
    """Of all hidden layers. Unless the activation is ReLU, their derivatives follow them."""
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
        values = load(hidden, units + first)
        waiting = positive_lanes(values * values)
        while waiting:
            unit = first + lowest_bit(waiting)
            layers.active.indices[unsigned(count)] = unit
            layers.active.weights[unsigned(count)] = hidden[unsigned(units + unit)]
            count, waiting = count + 1, without_lowest_bit(waiting)
    return count


@rule
def _rectified(layers: Layers, sums: Vector) -> Vector:
    """ReLU is applied before the sums leave their registers, and any other by `_activate`."""
    return relu(sums) if layers.activation == RELU else sums


@rule
def _activate(layers: Layers, layer: int, hidden: Floats) -> None:
    if layers.activation != RELU:
        first, width = layers.layout[layer, UNITS], layers.layout[layer, WIDTH]
        activate(layers.activation, hidden, first, width, layers.units)


@rule
def _derivative(layers: Layers, hidden: Floats, at: int) -> Vector:
    return step(load(hidden, at)) if layers.activation == RELU else load(hidden, at + layers.units)


@rule
def _apply_layer(
    layers: Layers, layer: int, inputs: FeatureList, first: int, last: int, hidden: Floats
) -> None:
    parameters, indices, weights = layers.parameters, inputs.indices, inputs.weights
    rows, width = layers.layout[layer, WEIGHTS], layers.layout[layer, WIDTH]
    biases, units = layers.layout[layer, BIASES], layers.layout[layer, UNITS]
    # Two vectors at once, since each addition must wait for the one before it. An odd one repeats.
    for left in range(0, width, 2 * LANES):
        right = min(left + LANES, width - LANES)
        left_sum, right_sum = load(parameters, biases + left), load(parameters, biases + right)
        for entry in range(unsigned(first), unsigned(last)):
            row = rows + indices[entry] * width
            left_sum += weights[entry] * load(parameters, row + left)
            right_sum += weights[entry] * load(parameters, row + right)
        store(hidden, units + left, _rectified(layers, left_sum))
        store(hidden, units + right, _rectified(layers, right_sum))
    _activate(layers, layer, hidden)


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
    store(hidden, layers.layout[layer, UNITS], _rectified(layers, first + second + third + fourth))
    _activate(layers, layer, hidden)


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
    """Flat, with `units` for each state."""
    units: int
    wanted: Ints
    """Working memory, with room for each output."""
    grad_hidden: Floats
    """Working memory: the loss's gradient by each hidden unit of a block."""
    weights_t: Floats
    """Working memory: the later layers' weights, transposed."""


@rule
def _units_of(layers: Layers, layer: int, values: Floats, units: int, row: int) -> Matrix:
    return Matrix(values, row * units + layers.layout[layer, UNITS], units, 1)


@rule
def _weights_of(layers: Layers, layer: int, values: Floats) -> Matrix:
    return Matrix(values, layers.layout[layer, WEIGHTS], layers.layout[layer, WIDTH], 1)


@rule
def _apply_to_block(layers: Layers, layer: int, work: Pass, first: int, rows: int) -> None:
    layout, hidden, width = layers.layout, work.hidden, layers.layout[layer, WIDTH]
    inputs = _units_of(layers, layer - 1, hidden, work.units, first)
    out = _units_of(layers, layer, hidden, work.units, first)
    for row in range(rows):
        for lane in range(0, width, LANES):
            biases = load(layers.parameters, layout[layer, BIASES] + lane)
            store(hidden, out.first + row * out.down + lane, biases)
    weights = _weights_of(layers, layer, layers.parameters)
    add_product(out, inputs, weights, rows, layout[layer - 1, WIDTH], width)
    for row in range(rows):
        for lane in range(0, width, LANES):
            at = out.first + row * out.down + lane
            store(hidden, at, _rectified(layers, load(hidden, at)))
        _activate(layers, layer, hidden[(first + row) * work.units :])


@kernel
def forward(
    config: Ints, states: Ints, layers: Layers, work: Pass, logits: int, outputs: Floats
) -> None:
    """Fill in `work.hidden`, and the outputs but for those of illegal actions."""
    starts, wanted = work.starts, work.wanted
    for first in range(0, len(states), BLOCK):
        last = min(first + BLOCK, len(states))
        for row in range(first, last):
            hidden = work.hidden[row * work.units :]
            _apply_layer(layers, 0, work.features, starts[row], starts[row + 1], hidden)
        for layer in range(1, len(layers.layout) - 1):
            _apply_to_block(layers, layer, work, first, last - first)
        for row in range(first, last):
            hidden = work.hidden[row * work.units :]
            for entry in range(_list_wanted(config, states[row], logits, len(wanted), wanted)):
                outputs[row, unsigned(wanted[entry])] = find_output(layers, hidden, wanted[entry])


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
    layers: Layers,
    hidden: Floats,
    output: int,
    grad_output: float,
    grad_hidden: Floats,
    gradient: Gradient,
) -> None:
    head = layers.layout[HEAD]
    row, bias = head[WEIGHTS] + output * head[WIDTH], unsigned(head[BIASES] + output)
    _add_to(gradient, row, grad_output, hidden, head[UNITS], head[WIDTH])
    gradient.values[bias] += grad_output
    gradient.touched[bias // unsigned(LANES)] = True
    for lane in range(0, head[WIDTH], LANES):
        at = head[UNITS] + lane
        store(
            grad_hidden,
            at,
            load(grad_hidden, at) + grad_output * load(layers.parameters, row + lane),
        )


@rule
def _weights_t(layers: Layers, layer: int, work: Pass) -> Matrix:
    first = layers.layout[layer, WEIGHTS] - layers.layout[0, BIASES]
    return Matrix(work.weights_t, first, layers.layout[layer - 1, WIDTH], 1)


@rule
def _transpose(layers: Layers, layer: int, work: Pass, gradient: Gradient) -> None:
    """Transpose a later layer's weights. All of them are about to be touched."""
    weights = _weights_of(layers, layer, layers.parameters)
    weights_t = _weights_t(layers, layer, work)
    for row in range(weights_t.down):
        for column in range(weights.down):
            at = unsigned(weights.first + row * weights.down + column)
            target = unsigned(weights_t.first + column * weights_t.down + row)
            work.weights_t[target] = weights.values[at]
            gradient.touched[at // unsigned(LANES)] = True


@rule
def _back_through_layer(
    layers: Layers, layer: int, work: Pass, first: int, rows: int, gradient: Gradient
) -> None:
    layout, units = layers.layout, work.units
    start, width = layout[layer, UNITS], layout[layer, WIDTH]
    for row in range(rows):
        hidden = work.hidden[(first + row) * units :]
        grad_hidden = work.grad_hidden[row * units :]
        for at in range(start, start + width, LANES):
            store(grad_hidden, at, load(grad_hidden, at) * _derivative(layers, hidden, at))
        _add_to(gradient, layout[layer, BIASES], 1, grad_hidden, start, width)
        if layer == 0:
            features, starts = work.features, work.starts[first + row :]
            for entry in range(unsigned(starts[0]), unsigned(starts[1])):
                at = layout[0, WEIGHTS] + features.indices[entry] * width
                _add_to(gradient, at, features.weights[entry], grad_hidden, start, width)
    if layer:
        depth = layout[layer - 1, WIDTH]
        inputs = transposed(_units_of(layers, layer - 1, work.hidden, units, first))
        grad_units = _units_of(layers, layer, work.grad_hidden, units, 0)
        grad_inputs = _units_of(layers, layer - 1, work.grad_hidden, units, 0)
        grad_weights = _weights_of(layers, layer, gradient.values)
        add_product(grad_weights, inputs, grad_units, depth, rows, width)
        add_product(grad_inputs, grad_units, _weights_t(layers, layer, work), rows, width, depth)


@kernel
def backward(
    config: Ints,
    states: Ints,
    layers: Layers,
    work: Pass,
    logits: int,
    grad_outputs: Floats,
    gradient: Gradient,
) -> None:
    """After `forward`: add to `gradient`, given the loss's gradient by each output."""
    wanted, last_layer = work.wanted, len(layers.layout) - 2
    for layer in range(1, last_layer + 1):
        _transpose(layers, layer, work, gradient)
    for first in range(0, len(states), BLOCK):
        rows = min(BLOCK, len(states) - first)
        for at in range(unsigned(rows * work.units)):
            work.grad_hidden[at] = 0
        for row in range(first, first + rows):
            hidden = work.hidden[row * work.units :]
            grad_hidden = work.grad_hidden[(row - first) * work.units :]
            for entry in range(_list_wanted(config, states[row], logits, len(wanted), wanted)):
                output = wanted[entry]
                grad_output = grad_outputs[row, output]
                _back_through_head(layers, hidden, output, grad_output, grad_hidden, gradient)
        for layer in range(last_layer, -1, -1):
            _back_through_layer(layers, layer, work, first, rows, gradient)
