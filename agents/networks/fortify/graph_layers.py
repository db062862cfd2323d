"""The graph network's layers, forwards and backwards.

Each node has a vector of `channels` numbers. The first layer makes it from the node's inputs and
the position's. Each later one adds to it

    BRANCH_SCALE * relu([node, neighbours] @ local + [mean, rival] @ shared + bias)

where `neighbours` is a scaled sum over the node's neighbours, `mean` is over the whole board, and
`rival` is the vector of the rival's node.
"""

from typing import NamedTuple

from dicefort.agents.networks.fortify.graph_inputs import GRAPH_INPUTS, NO_NODE, NODE_INPUTS, Graphs
from dicefort.agents.networks.matrices import Matrix, add_product, transposed
from dicefort.agents.networks.vectors import LANES, Vector, load, relu, step, store
from dicefort.envs.engine.bits import unsigned
from dicefort.envs.engine.compile import kernel, routine, rule
from dicefort.envs.fortify.layout import neighbour_slots
from dicefort.support.arrays import Floats

BRANCH_SCALE = 0.5
BLOCK = 6
"""Positions taken through all the layers together, so few that they stay in the cache."""
_DEPTH_AT_ONCE = 256


class Weights(NamedTuple):
    """Flat views of the parameters, or of their gradient."""

    node_input: Floats
    graph_input: Floats
    biases: Floats
    heads: Floats
    mixing: Floats
    """For each later layer, `local` and then `shared`."""


class Pass(NamedTuple):
    channels: int
    layers: int
    nodes: Floats
    """A row for each layer, with `[node, neighbours]` for every node. If there will be no backward
    pass, one row serves all layers.
    """
    pools: Floats
    """Likewise, with `[mean, rival]` for every position."""
    sums: Floats
    """Working memory: what goes into the ReLU for each node of a block, or its gradient."""
    shared: Floats
    """The part of that which a position's nodes share."""


class Back(NamedTuple):
    """Memory for the backward pass. Each `by_` is a gradient of the loss."""

    by_nodes: Floats
    """For every node. It begins as that by the last layer's vectors."""
    by_local: Floats
    """By `[node, neighbours]`, for a block."""
    by_pools: Floats
    flipped: Floats
    """The mixing matrices, each transposed."""


class _Block(NamedTuple):
    first: int
    last: int
    first_node: int
    nodes: int


@routine
def _multiply(out: Matrix, left: Matrix, right: Matrix, rows: int, depth: int, width: int) -> None:
    """`out += left @ right`, in parts that fit the cache."""
    for done in range(0, depth, _DEPTH_AT_ONCE):
        columns = Matrix(left.values, left.first + done * left.across, left.down, left.across)
        part = Matrix(right.values, right.first + done * right.down, right.down, 1)
        add_product(out, columns, part, rows, min(depth - done, _DEPTH_AT_ONCE), width)


@rule
def _rows(values: Floats, first: int, width: int) -> Matrix:
    return Matrix(values, first * width, width, 1)


@rule
def _block_from(graphs: Graphs, first: int) -> _Block:
    last, starts = min(first + BLOCK, len(graphs.boards)), graphs.starts
    return _Block(first, last, starts[first], starts[last] - starts[first])


@rule
def _operands(graphs: Graphs, work: Pass, block: _Block, layer: int) -> tuple[Matrix, Matrix]:
    """What a layer reads for each node, and for each position."""
    if layer == 0:
        nodes = _rows(graphs.node_inputs, block.first_node, NODE_INPUTS)
        return nodes, _rows(graphs.graph_inputs, block.first, GRAPH_INPUTS)
    row, width = (layer - 1) % len(work.nodes), 2 * work.channels
    nodes = _rows(work.nodes[row], block.first_node, width)
    return nodes, _rows(work.pools[row], block.first, width)


@rule
def _matrices(weights: Weights, channels: int, layer: int) -> tuple[Matrix, Matrix]:
    """What a layer multiplies its operands by."""
    if layer == 0:
        return _rows(weights.node_input, 0, channels), _rows(weights.graph_input, 0, channels)
    first = 4 * channels * (layer - 1)
    local = _rows(weights.mixing, first, channels)
    return local, _rows(weights.mixing, first + 2 * channels, channels)


@rule
def neighbour_scale(degree: int) -> float:
    """A sum tells how many neighbours there are, but at a hub it must not grow without bound."""
    return 1 / 3 if degree <= 6 else 2 / degree


@rule
def add_vector(out: Floats, at: int, vector: Vector) -> None:
    store(out, at, load(out, at) + vector)


@rule
def _gather(graphs: Graphs, graph: int, channels: int, nodes: Floats, pools: Floats) -> None:
    """Fill in `neighbours`, `mean` and `rival`."""
    board, width = graphs.config[graphs.boards[graph] :], 2 * channels
    count, rival = graphs.starts[graph + 1] - graphs.starts[graph], graphs.rivals[graph]
    for lane in range(0, channels, LANES):
        first = graphs.starts[graph] * width + lane
        total = zero = load(nodes, first) * 0
        for node in range(count):
            near, slots = zero, neighbour_slots(board, node)
            for slot in slots:
                near += load(nodes, first + board[unsigned(slot)] * width)
            store(nodes, first + node * width + channels, near * neighbour_scale(len(slots)))
            total += load(nodes, first + node * width)
        store(pools, graph * width + lane, total * (1 / count))
        at_rival = zero if rival == NO_NODE else load(nodes, first + rival * width)
        store(pools, graph * width + channels + lane, at_rival)


@rule
def _apply_layer(graphs: Graphs, weights: Weights, work: Pass, block: _Block, layer: int) -> None:
    channels, count = work.channels, block.last - block.first
    nodes, pools = _operands(graphs, work, block, layer)
    local, shared = _matrices(weights, channels, layer)
    for graph in range(count):
        if layer:
            _gather(graphs, block.first + graph, channels, nodes.values, pools.values)
        for lane in range(0, channels, LANES):
            bias = load(weights.biases, layer * channels + lane)
            store(work.shared, graph * channels + lane, bias)
    _multiply(_rows(work.shared, 0, channels), pools, shared, count, pools.down, channels)
    starts = graphs.starts[block.first :]
    for graph in range(count):
        for lane in range(0, channels, LANES):
            common = load(work.shared, graph * channels + lane)
            for node in range(starts[graph] - starts[0], starts[graph + 1] - starts[0]):
                store(work.sums, node * channels + lane, common)
    _multiply(_rows(work.sums, 0, channels), nodes, local, block.nodes, nodes.down, channels)
    out = work.nodes[layer % len(work.nodes)]
    for lane in range(0, channels, LANES):
        for node in range(block.nodes):
            at = (block.first_node + node) * 2 * channels + lane
            branch = relu(load(work.sums, node * channels + lane))
            store(out, at, load(nodes.values, at) + BRANCH_SCALE * branch if layer else branch)


@kernel
def forward(graphs: Graphs, weights: Weights, work: Pass) -> None:
    """Leaves the last layer's vectors in the last row of `work.nodes`."""
    for first in range(0, len(graphs.boards), BLOCK):
        for layer in range(work.layers + 1):
            _apply_layer(graphs, weights, work, _block_from(graphs, first), layer)


@rule
def _back_through_relu(
    graphs: Graphs, work: Pass, back: Back, block: _Block, layer: int, by_biases: Floats
) -> None:
    """Fill `work.sums` and `work.shared` with their gradients."""
    channels, after, before = work.channels, work.nodes[layer], work.nodes[max(layer - 1, 0)]
    for graph in range(block.first, block.last):
        for lane in range(0, channels, LANES):
            total = load(by_biases, lane) * 0
            for node in range(graphs.starts[graph], graphs.starts[graph + 1]):
                at = node * 2 * channels + lane
                if layer:
                    slope = BRANCH_SCALE * step(load(after, at) - load(before, at))
                else:
                    slope = step(load(after, at))
                gradient = slope * load(back.by_nodes, node * channels + lane)
                store(work.sums, (node - block.first_node) * channels + lane, gradient)
                total += gradient
            store(work.shared, (graph - block.first) * channels + lane, total)
            add_vector(by_biases, layer * channels + lane, total)


@rule
def _scatter(graphs: Graphs, graph: int, channels: int, back: Back, block: _Block) -> None:
    """The reverse of `_gather`. It leaves `by_local` and `by_pools` at 0 for the next layer."""
    board, width = graphs.config[graphs.boards[graph] :], 2 * channels
    count, rival = graphs.starts[graph + 1] - graphs.starts[graph], graphs.rivals[graph]
    by_nodes, by_local, by_pools = back.by_nodes, back.by_local, back.by_pools
    for lane in range(0, channels, LANES):
        first, pool = graphs.starts[graph] * channels + lane, (graph - block.first) * width + lane
        by_mean = load(by_pools, pool) * (1 / count)
        zero = by_mean * 0
        if rival != NO_NODE:
            add_vector(by_nodes, first + rival * channels, load(by_pools, pool + channels))
        store(by_pools, pool, zero)
        store(by_pools, pool + channels, zero)
        for node in range(count):
            at = (graphs.starts[graph] - block.first_node + node) * width + lane
            slots = neighbour_slots(board, node)
            add_vector(by_nodes, first + node * channels, load(by_local, at) + by_mean)
            by_near = load(by_local, at + channels) * neighbour_scale(len(slots))
            for slot in slots:
                add_vector(by_nodes, first + board[unsigned(slot)] * channels, by_near)
            store(by_local, at, zero)
            store(by_local, at + channels, zero)


@rule
def _back_through_layer(
    graphs: Graphs, work: Pass, back: Back, block: _Block, layer: int, gradient: Weights
) -> None:
    channels, width, count = work.channels, 2 * work.channels, block.last - block.first
    _back_through_relu(graphs, work, back, block, layer, gradient.biases)
    by_sums, by_shared = _rows(work.sums, 0, channels), _rows(work.shared, 0, channels)
    nodes, pools = _operands(graphs, work, block, layer)
    local, shared = _matrices(gradient, channels, layer)
    _multiply(local, transposed(nodes), by_sums, nodes.down, block.nodes, channels)
    _multiply(shared, transposed(pools), by_shared, pools.down, count, channels)
    if layer:
        local = _rows(back.flipped, (layer - 1) * width, width)
        shared = _rows(back.flipped, (layer - 1) * width + channels, width)
        _multiply(_rows(back.by_local, 0, width), by_sums, local, block.nodes, channels, width)
        _multiply(_rows(back.by_pools, 0, width), by_shared, shared, count, channels, width)
        for graph in range(block.first, block.last):
            _scatter(graphs, graph, channels, back, block)


@kernel
def backward(graphs: Graphs, work: Pass, back: Back, gradient: Weights) -> None:
    """After `forward`, add to `gradient`. `by_local` and `by_pools` must begin at 0."""
    for first in range(0, len(graphs.boards), BLOCK):
        for layer in range(work.layers, -1, -1):
            _back_through_layer(graphs, work, back, _block_from(graphs, first), layer, gradient)
