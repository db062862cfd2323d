"""One pass of the graph network over some positions: its memory, its scores and its gradient."""

import itertools
from collections.abc import Iterable

import numpy as np

from dicefort.agents.networks.compiled import aligned_empty, aligned_zeros
from dicefort.agents.networks.fortify import graph_heads, graph_layers
from dicefort.agents.networks.fortify.graph_heads import MOVE_HEADS, Asked
from dicefort.agents.networks.fortify.graph_inputs import GRAPH_INPUTS, NODE_INPUTS, Graphs
from dicefort.agents.networks.fortify.graph_layers import BLOCK, Back, Pass, Weights
from dicefort.envs.engine.rules import SIDES
from dicefort.envs.fortify.layout import NODES
from dicefort.support.arrays import Floats

# Rows of the heads. Only a policy network has the critic's.
STANDING = 0
MOVES = slice(1, 1 + MOVE_HEADS)
CRITIC = slice(MOVES.stop, MOVES.stop + MOVE_HEADS)


def weight_sizes(channels: int, layers: int, has_policy: bool) -> list[int]:
    """In the order of `Weights`."""
    heads = (CRITIC if has_policy else MOVES).stop
    rows = NODE_INPUTS, GRAPH_INPUTS, layers + 1, heads, layers * 4 * channels
    return [count * channels for count in rows]


def split(flat: Floats, sizes: Iterable[int]) -> list[Floats]:
    bounds = itertools.accumulate(sizes, initial=0)
    return [flat[first:last] for first, last in itertools.pairwise(bounds)]


class GraphPass:
    """Runs the layers. Without `for_gradient`, it keeps only the last one's vectors."""

    def __init__(self, graphs: Graphs, weights: Weights, for_gradient: bool) -> None:
        self.graphs, self.weights = graphs, weights
        channels = len(weights.graph_input) // GRAPH_INPUTS
        layers = len(weights.biases) // channels - 1
        rows, count = layers + 1 if for_gradient else 1, int(graphs.starts[-1])
        counts = (
            2 * rows * count,
            2 * rows * len(graphs.boards),
            BLOCK * graphs.config[NODES],
            BLOCK,
        )
        sizes = [each * channels for each in counts]
        nodes, pools, *block = split(aligned_empty(sum(sizes)), sizes)
        self.work = Pass(channels, layers, nodes.reshape(rows, -1), pools.reshape(rows, -1), *block)
        graph_layers.forward(graphs, weights, self.work)
        self.vectors = self.work.nodes[-1].reshape(count, 2 * channels)
        """A row for each node. Its second half is unused."""
        self.heads = weights.heads.reshape(-1, channels)

    def scores(self, asked: Asked, heads: slice = MOVES) -> Floats:
        scores = np.empty(len(asked.actions), np.float32)
        graph_heads.score_moves(asked, self.vectors, self.heads[heads], scores)
        return scores

    def standings(self, asked: Asked) -> Floats:
        standings = np.empty((len(asked.states), asked.config[SIDES]), np.float32)
        graph_heads.score_sides(asked, self.vectors, self.heads[STANDING], standings)
        return standings

    def backward(
        self, by_standings: Floats, by_scores: list[tuple[Asked, slice, Floats]], gradient: Weights
    ) -> None:
        """Add to `gradient`, given the loss's by the standings and by each call of `scores`."""
        work, channels, mixing = self.work, self.work.channels, self.weights.mixing
        sizes = len(self.vectors) * channels, 2 * len(work.sums), 2 * len(work.shared), len(mixing)
        back = Back._make(split(aligned_zeros(sum(sizes)), sizes))
        by_vectors, by_heads = (
            back.by_nodes.reshape(-1, channels),
            gradient.heads.reshape(-1, channels),
        )
        for asked, heads, by_moves in by_scores:
            graph_heads.back_through_moves(
                asked, self.vectors, self.heads[heads], by_moves, by_vectors, by_heads[heads]
            )
        graph_heads.back_through_sides(
            asked, self.vectors, self.heads[STANDING], by_standings, by_vectors, by_heads[STANDING]
        )
        flipped = back.flipped.reshape(-1, channels, 2 * channels)
        flipped[:] = mixing.reshape(-1, 2 * channels, channels).swapaxes(1, 2)
        graph_layers.backward(self.graphs, work, back, gradient)
