"""One pass of the graph network over some positions: its memory, its scores and its gradient."""

import numpy as np

from dicefort.agents.networks.compiled import aligned_empty, aligned_zeros
from dicefort.agents.networks.fortify import graph_heads, graph_layers
from dicefort.agents.networks.fortify.graph_heads import MOVE_HEADS, Asked
from dicefort.agents.networks.fortify.graph_inputs import GRAPH_INPUTS, NODE_INPUTS, Graphs
from dicefort.agents.networks.fortify.graph_layers import BLOCK, Back, Pass, Weights
from dicefort.envs.engine.rules import MOVER, PLAYERS, SIDES
from dicefort.envs.fortify.layout import COUNTERS, NODES
from dicefort.support.arrays import Flags, Floats, Ints

# Rows of the heads. Only a policy network has the critic's.
STANDING = 0
MOVES = slice(1, 1 + MOVE_HEADS)
CRITIC = slice(MOVES.stop, MOVES.stop + MOVE_HEADS)


def weight_sizes(channels: int, layers: int, has_policy: bool) -> list[int]:
    """In the order of `Weights`."""
    heads = (CRITIC if has_policy else MOVES).stop
    rows = NODE_INPUTS, GRAPH_INPUTS, layers + 1, heads, layers * 4 * channels
    return [count * channels for count in rows]


class GraphPass:
    """Runs the layers. Without `for_gradient`, it keeps only the last one's vectors."""

    def __init__(self, graphs: Graphs, states: Ints, weights: Weights, for_gradient: bool) -> None:
        self.graphs, self.states, self.weights = graphs, states, weights
        channels = len(weights.graph_input) // GRAPH_INPUTS
        layers = len(weights.biases) // channels - 1
        rows, nodes = layers + 1 if for_gradient else 1, graphs.starts[-1]
        self.work = Pass(
            channels,
            layers,
            aligned_empty(rows * nodes * 2 * channels).reshape(rows, -1),
            aligned_empty(rows * len(states) * 2 * channels).reshape(rows, -1),
            aligned_empty(BLOCK * graphs.config[NODES] * channels),
            aligned_empty(BLOCK * channels),
        )
        graph_layers.forward(graphs, weights, self.work)
        self.vectors = self.work.nodes[-1].reshape(nodes, 2 * channels)
        """A row for each node. Its second half is unused."""
        self.heads = weights.heads.reshape(-1, channels)

    def scores(self, asked: Asked, heads: slice = MOVES) -> Floats:
        scores = np.empty(len(asked.actions), np.float32)
        graph_heads.score_moves(asked, self.vectors, self.heads[heads], scores)
        return scores

    def standings(self) -> Floats:
        """(positions, sides): the sum of a score for each counter but the mover's."""
        is_read, nodes = self._other_counters()
        scores = np.zeros(is_read.shape, np.float32)
        scores[is_read] = (self.vectors[nodes, : self.work.channels] * self.heads[STANDING]).sum(1)
        sums: Floats = scores.reshape(len(scores), -1, self.graphs.config[SIDES]).sum(axis=1)
        return sums

    def backward(
        self, by_standings: Floats, by_scores: list[tuple[Asked, slice, Floats]], gradient: Weights
    ) -> None:
        """Add to `gradient`, given the loss's by the standings and by each call of `scores`."""
        work, channels = self.work, self.work.channels
        by_vectors = aligned_zeros(len(self.vectors) * channels).reshape(-1, channels)
        by_heads = gradient.heads.reshape(-1, channels)
        is_read, nodes = self._other_counters()
        by_seats = np.tile(by_standings, is_read.shape[1] // by_standings.shape[1])[is_read, None]
        by_vectors[nodes] = by_seats * self.heads[STANDING]
        by_heads[STANDING] += (by_seats * self.vectors[nodes, :channels]).sum(axis=0)
        for asked, heads, by_moves in by_scores:
            graph_heads.back_through_moves(
                asked, self.vectors, self.heads[heads], by_moves, by_vectors, by_heads[heads]
            )
        flipped = aligned_empty(len(self.weights.mixing))
        mixing = self.weights.mixing.reshape(-1, 2 * channels, channels)
        flipped.reshape(-1, channels, 2 * channels)[:] = mixing.swapaxes(1, 2)
        by_local, by_pools = aligned_zeros(2 * len(work.sums)), aligned_zeros(2 * len(work.shared))
        back = Back(by_vectors.ravel(), by_local, by_pools, flipped)
        graph_layers.backward(self.graphs, work, back, gradient)

    def _other_counters(self) -> tuple[Flags, Ints]:
        """Which seats are on the board but not to move, and the rows of their nodes."""
        players = self.graphs.config[PLAYERS]
        counters = self.states[:, COUNTERS : COUNTERS + players]
        is_read = (counters >= 0) & (np.arange(players) != self.states[:, MOVER, None])
        return is_read, (self.graphs.starts[:-1, None] + counters)[is_read]
