"""The kernels of Gumbel search (Danihelka et al., 2022), with a chance node for every die.

All the trees share one pool of nodes and one of edges, and tree `i` has its root at node `i`. A
decision has an edge for each legal action, and a die one for each face. A die shows each of its
faces before it repeats one, and counts each once, so its value becomes exact after a few visits.
"""

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dicefort.envs.engine.compile import kernel, rule
from dicefort.envs.engine.dice import below, branch
from dicefort.envs.engine.rules import DIE, MOVER, NOBODY, Rules, copy_state, count_legal, nth_legal
from dicefort.support.arrays import Doubles, Floats, Ints

NONE = -1

# Columns of `Forest.nodes`.
PARENT = 0
PARENT_EDGE = 1
FIRST_EDGE = 2
EDGES = 3
FACE_OFFSET = 4
NODE_COLUMNS = 5

# Columns of `Forest.edges`.
ACTION = 0
CHILD = 1
VISITS = 2
EDGE_COLUMNS = 3

# Columns of `Forest.scores`. Each seat's value follows, and then the network's first estimates.
LOGIT = 0
POLICY = 1
COVERAGE = 2  # The total chance of the rolls below the edge that have been tried.
VALUES = 3

# Fields of `Forest.used`.
NODES_USED = 0
EDGES_USED = 1


class Forest(NamedTuple):
    states: Ints
    nodes: NDArray[np.int32]
    edges: NDArray[np.int32]
    scores: Floats
    used: Ints
    least_weight: float
    """A value's weight against a logit is this, plus the most visits of any action there."""


@rule
def edges_of(forest: Forest, node: int) -> range:
    first = forest.nodes[node, FIRST_EDGE]
    return range(first, first + forest.nodes[node, EDGES])


@rule
def add_edges(config: Ints, forest: Forest, node: int) -> bool:
    """Count the node in, if there is room for its edges."""
    state, first = forest.states[node], forest.used[EDGES_USED]
    count = state[DIE] if state[DIE] else count_legal(config, state)
    if first + count > len(forest.edges):
        return False
    forest.nodes[node, FIRST_EDGE], forest.nodes[node, EDGES] = first, count
    for rank in range(count):
        forest.edges[first + rank, ACTION] = rank if state[DIE] else nth_legal(config, state, rank)
        forest.edges[first + rank, CHILD], forest.edges[first + rank, VISITS] = NONE, 0
    forest.used[NODES_USED], forest.used[EDGES_USED] = node + 1, first + count
    return True


@kernel
def plant(config: Ints, forest: Forest, roots: Ints, keys: Ints) -> None:
    for root in range(len(roots)):
        copy_state(roots[root], forest.states[root])
        forest.nodes[root, PARENT] = NONE
        forest.nodes[root, FACE_OFFSET] = below(keys[root], 1 << 20)
        add_edges(config, forest, root)


@rule
def value_weight(forest: Forest, node: int) -> float:
    most = 0
    for edge in edges_of(forest, node):
        most = max(most, forest.edges[edge, VISITS])
    return forest.least_weight + most


@rule
def root_edge(forest: Forest, root: int, noise: Doubles, visits: int) -> int:
    """Sequential halving: the most promising action of those that have had this many visits."""
    column, weight = VALUES + forest.states[root, MOVER], value_weight(forest, root)
    best, highest = NONE, -math.inf
    for edge in edges_of(forest, root):
        promise = noise[edge] + forest.scores[edge, LOGIT] + weight * forest.scores[edge, column]
        if forest.edges[edge, VISITS] == visits and (best == NONE or promise > highest):
            best, highest = edge, promise
    return best


@rule
def inner_edge(forest: Forest, node: int) -> int:
    """A die's next face, or the action whose visits lag furthest behind the improved policy."""
    visits, first, count = 0, forest.nodes[node, FIRST_EDGE], forest.nodes[node, EDGES]
    for edge in edges_of(forest, node):
        visits += forest.edges[edge, VISITS]
    if forest.states[node, DIE]:
        turn = (forest.nodes[node, FACE_OFFSET] + visits) % count
        # Low and high faces alternate, so that a few rolls already average well.
        return int(first + (turn // 2 if turn % 2 == 0 else count - 1 - turn // 2))
    best, highest = first, -math.inf
    for edge in edges_of(forest, node):
        lag = forest.scores[edge, POLICY] * (1 + visits) - forest.edges[edge, VISITS]
        if lag > highest:
            best, highest = edge, lag
    return int(best)


@functools.cache
def descending(rules: Rules) -> Callable[..., int]:
    play, land = rules.play, rules.land

    @rule
    def add_child(config: Ints, forest: Forest, node: int, edge: int, scratch: Ints) -> bool:
        child = forest.used[NODES_USED]
        action: Any = np.int64(forest.edges[edge, ACTION])  # The rules are compiled for int64.
        if child == len(forest.nodes):
            return False
        state, offset = forest.states[child], forest.nodes[node, FACE_OFFSET]
        copy_state(forest.states[node], state)
        if state[DIE]:
            land(config, state, action + 1, scratch)
            offset = below(branch(offset, action), 1 << 20)
        else:  # Rival actions share their offset, so that they are compared on the same rolls.
            play(config, state, action, 0)
        forest.nodes[child, PARENT], forest.nodes[child, PARENT_EDGE] = node, edge
        forest.nodes[child, FACE_OFFSET] = offset
        if not add_edges(config, forest, child):
            return False
        forest.edges[edge, CHILD] = child
        return True

    @kernel
    def descend(
        config: Ints,
        forest: Forest,
        first: int,
        noise: Doubles,
        visits: Ints,
        scratch: Ints,
        leaves: Ints,
    ) -> int:
        """Find each tree's next new decision, or an ending. Return where room ran out, if so."""
        for root in range(first, len(leaves)):
            node, edge = root, root_edge(forest, root, noise, visits[root])
            while True:
                is_new = forest.edges[edge, CHILD] == NONE
                if is_new and not add_child(config, forest, node, edge, scratch):
                    return root
                node = forest.edges[edge, CHILD]
                if not forest.states[node, DIE] and (
                    is_new or forest.states[node, MOVER] == NOBODY
                ):
                    break
                edge = inner_edge(forest, node)
            leaves[root] = node
        return len(leaves)

    return descend


@rule
def improve_policy(forest: Forest, node: int, values: Doubles) -> None:
    """A decision's softmax of logits and weighted values; and each seat's value under it."""
    scores, column = forest.scores, VALUES + forest.states[node, MOVER]
    weight, highest, total = value_weight(forest, node), -math.inf, 0.0
    for edge in edges_of(forest, node):
        highest = max(highest, scores[edge, LOGIT] + weight * scores[edge, column])
    for edge in edges_of(forest, node):
        scores[edge, POLICY] = math.exp(
            scores[edge, LOGIT] + weight * scores[edge, column] - highest
        )
        total += scores[edge, POLICY]
    for seat in range(len(values)):
        values[seat] = 0
    for edge in edges_of(forest, node):
        scores[edge, POLICY] /= total
        for seat in range(len(values)):
            values[seat] += scores[edge, POLICY] * scores[edge, VALUES + seat]


@rule
def average_faces(forest: Forest, node: int, values: Doubles) -> float:
    """Each seat's mean value over the rolls that were tried. Return their total chance."""
    covered = 0.0
    for seat in range(len(values)):
        values[seat] = 0
    for edge in edges_of(forest, node):
        if forest.edges[edge, VISITS]:
            covered += forest.scores[edge, COVERAGE]
            for seat in range(len(values)):
                values[seat] += forest.scores[edge, COVERAGE] * forest.scores[edge, VALUES + seat]
    for seat in range(len(values)):
        values[seat] /= covered
    return float(covered / forest.nodes[node, EDGES])


@kernel
def set_estimates(forest: Forest, leaves: Ints, logits: Floats, estimates: Doubles) -> None:
    """Give the edges of new decisions, in order, their logits and (edges, seats) values."""
    move, seats = 0, estimates.shape[1]
    for leaf in leaves:
        for edge in edges_of(forest, leaf):
            forest.scores[edge, LOGIT] = logits[move]
            for seat in range(seats):
                forest.scores[edge, VALUES + seat] = estimates[move, seat]
                forest.scores[edge, VALUES + seats + seat] = estimates[move, seat]
            move += 1


@kernel
def back_up(forest: Forest, leaves: Ints, values: Doubles, has_move_values: bool) -> None:
    """`values` has the leaves' returns, which is all that endings need. It gets the roots' values.

    Rolls not yet tried count at the move's first estimate. If that is the move's own, rather than
    its parent's, it is better than any few rolls, and so it stands until all have been tried.
    """
    scores, seats = forest.scores, values.shape[1]
    for root in range(len(leaves)):
        node, found, coverage = leaves[root], values[root], 1.0
        if forest.nodes[node, EDGES]:
            improve_policy(forest, node, found)
        while forest.nodes[node, PARENT] != NONE:
            edge, node = forest.nodes[node, PARENT_EDGE], forest.nodes[node, PARENT]
            forest.edges[edge, VISITS] += 1
            scores[edge, COVERAGE] = coverage
            if forest.states[node, DIE]:
                for seat in range(seats):
                    scores[edge, VALUES + seat] = found[seat]
                coverage = average_faces(forest, node, found)
                continue
            trust = 0.0 if has_move_values and coverage < 1 else coverage
            for seat in range(seats):
                estimate = scores[edge, VALUES + seats + seat]
                scores[edge, VALUES + seat] = estimate + trust * (found[seat] - estimate)
            improve_policy(forest, node, found)
            coverage = 1.0
