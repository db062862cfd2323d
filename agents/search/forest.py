"""Many search trees in flat arrays, and how a value is backed up through one.

The trees share one pool of nodes and one of edges. Tree `i` has its root at node `i`, and the
roots' edges come first, in the order of `Moves`. A decision has an edge for each legal action, and
a die has one for each face.

A decision is worth its best move. A move is worth `found + untried`: the outcomes of its dice that
are in the tree, each weighted by its chance, plus an estimate for the rest.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dicefort.agents.search.expectimax import DISCOUNT
from dicefort.envs.core.game import Game
from dicefort.envs.engine.compile import kernel, rule
from dicefort.support.arrays import Doubles, Floats, Ints
from dicefort.support.errors import InputError

NONE = -1
CHANCE = -2

# Fields of `Forest.used`.
NODES_USED = 0
EDGES_USED = 1

_FULL_COVERAGE = 1 - 1e-9  # Sixths do not add up to exactly 1.
_LEAST_PRIOR = 1e-30


class Nodes(NamedTuple):
    states: Ints
    movers: NDArray[np.int32]
    """The seat to move; `CHANCE` at a die, and `NOBODY` at an ending."""
    parents: NDArray[np.int32]
    parent_edges: NDArray[np.int32]
    first_edges: NDArray[np.int32]
    edge_counts: NDArray[np.int32]
    visits: NDArray[np.int32]
    """The simulations that reached it, counting the one that made it."""
    face_offsets: NDArray[np.int32]
    """Where the next die begins its round of the faces."""
    estimates: Doubles
    """(nodes, seats): the guide's value of a decision, or the returns of an ending."""
    values: Doubles
    """(nodes, seats): the value that was last backed up from it."""


class Edges(NamedTuple):
    """A face of a die uses only `children`."""

    children: NDArray[np.int32]
    visits: Ints
    logits: Floats
    priors: Floats
    """The policy's probabilities, up to a factor."""
    improved: Doubles
    """Working memory: the improved policy's, likewise."""
    coverage: Doubles
    """The total chance of the move's outcomes that are in the tree."""
    found: Doubles
    untried: Doubles


class Settings(NamedTuple):
    simulations: int
    max_considered: int
    """How many of a root's moves sequential halving begins with."""
    root_weight: float
    """At a root, a value's weight against a logit is this, plus the most visits of any move."""
    has_policy: bool
    before_roll: bool


class Forest(NamedTuple):
    nodes: Nodes
    edges: Edges
    used: Ints
    noise: Doubles
    """The Gumbel noise of each of the roots' moves."""
    first_values: Doubles
    """What each of them was worth to its mover before the search."""
    settings: Settings


def empty_pools(game: Game, nodes: int, edges: int) -> tuple[Nodes, Edges]:
    if edges > np.iinfo(np.int32).max:
        raise InputError("the trees would be too large: search fewer states at a time")
    each_seat = (np.float64, game.num_players)
    node_fields = _interleaved(nodes, *[np.int32] * 7, each_seat, each_seat)
    move_fields = _interleaved(
        edges, np.int64, np.float32, np.float32, float, float, each_seat, each_seat
    )
    states, children = np.empty((nodes, game.state_size), np.int64), np.empty(edges, np.int32)
    return Nodes(states, *node_fields), Edges(children, *move_fields)


def _interleaved(length: int, *dtypes: Any) -> list[NDArray[Any]]:
    """Views of one array of records, since a walk's time goes on cache misses."""
    fields = [(str(index), dtype) for index, dtype in enumerate(dtypes)]
    records = np.empty(length, np.dtype(fields, align=True))
    return [records[str(index)] for index in range(len(dtypes))]


@rule
def edges_of(nodes: Nodes, node: int) -> range:
    first = max(nodes.first_edges[node], 0)  # So the compiler need not allow for negative indices.
    return range(first, first + nodes.edge_counts[node])


@rule
def open_move(edges: Edges, move: int, logit: float) -> None:
    """Set up all but `untried`. The logit is at most 0."""
    edges.visits[move], edges.coverage[move] = 0, 0.0
    edges.logits[move], edges.priors[move] = logit, max(math.exp(logit), _LEAST_PRIOR)
    for seat in range(edges.found.shape[1]):
        edges.found[move, seat] = 0.0


@rule
def move_value(edges: Edges, move: int, seat: int) -> float:
    value: float = edges.found[move, seat] + edges.untried[move, seat]
    return value


@rule
def best_move(forest: Forest, node: int) -> int:
    mover, best, highest = forest.nodes.movers[node], int(forest.nodes.first_edges[node]), -math.inf
    for move in edges_of(forest.nodes, node):
        value = move_value(forest.edges, move, mover)
        if value > highest:
            best, highest = move, value
    return best


@rule
def mix_values(forest: Forest, node: int) -> None:
    """Give all that is untried at a decision the Gumbel paper's mixed value.

    That is the prior's mean of what has been found, with the critic's value as one more visit.
    """
    nodes, edges, visits = forest.nodes, forest.edges, forest.nodes.visits[node]
    for seat in range(nodes.values.shape[1]):
        found, covered = 0.0, 0.0
        for move in edges_of(nodes, node):
            found += edges.priors[move] * edges.found[move, seat]
            covered += edges.priors[move] * edges.coverage[move]
        mixed = nodes.estimates[node, seat]
        if covered:
            mixed = (mixed + (visits - 1) * found / covered) / visits
        for move in edges_of(nodes, node):
            edges.untried[move, seat] = (1 - edges.coverage[move]) * mixed


@rule
def update_move(forest: Forest, move: int, outcome: int, chance: float) -> None:
    """Take in the latest value of one of a move's outcomes, a decision or an ending."""
    nodes, edges = forest.nodes, forest.edges
    best, is_new = best_move(forest, outcome), nodes.visits[outcome] == 1
    edges.visits[move] += 1
    if is_new:
        edges.coverage[move] += chance
    for seat in range(nodes.values.shape[1]):
        value = nodes.estimates[outcome, seat]
        if nodes.edge_counts[outcome]:
            value = DISCOUNT * move_value(edges, best, seat)
        change = chance * (value if is_new else value - nodes.values[outcome, seat])
        nodes.values[outcome, seat] = value
        edges.found[move, seat] += change
        if edges.coverage[move] > _FULL_COVERAGE:
            edges.untried[move, seat] = 0
        elif forest.settings.before_roll:  # The move's own estimate beats that of a few rolls.
            edges.untried[move, seat] -= change
        elif is_new:  # The move's estimate is a mean of its outcomes', so take this one's out.
            edges.untried[move, seat] -= chance * nodes.estimates[outcome, seat]


@rule
def back_up(forest: Forest, node: int) -> None:
    """From a leaf that has its estimates, up to its root."""
    nodes = forest.nodes
    while True:
        nodes.visits[node] += 1
        if forest.settings.has_policy:
            mix_values(forest, node)
        if nodes.parents[node] == NONE:
            return
        outcome, chance = node, 1.0
        while nodes.movers[nodes.parents[node]] == CHANCE:
            node = nodes.parents[node]
            nodes.visits[node] += 1
            chance /= nodes.edge_counts[node]
        update_move(forest, nodes.parent_edges[node], outcome, chance)
        node = nodes.parents[node]


@kernel
def back_up_all(
    forest: Forest, leaves: Ints, logits: Doubles, move_values: Doubles, values: Doubles
) -> None:
    """Store the `Estimates` of those leaves that are decisions, and back up from every leaf."""
    nodes, edges, decision, first = forest.nodes, forest.edges, 0, 0
    for leaf in leaves:
        count = nodes.edge_counts[leaf]
        if count:
            highest = -math.inf
            for rank in range(count):
                highest = max(highest, logits[first + rank])
            for rank, move in enumerate(edges_of(nodes, leaf)):
                open_move(edges, move, logits[first + rank] - highest)
                for seat in range(move_values.shape[1]):
                    edges.untried[move, seat] = move_values[first + rank, seat]
            for seat in range(values.shape[1]):
                nodes.estimates[leaf, seat] = values[decision, seat]
            decision, first = decision + 1, first + count
        back_up(forest, leaf)
