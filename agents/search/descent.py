"""How a simulation walks down a tree to its next leaf, and makes the nodes on the way."""

import functools
import math
from collections.abc import Callable

from dicefort.agents.search.forest import (
    CHANCE,
    EDGES_USED,
    NODES_USED,
    NONE,
    Forest,
    back_up,
    edges_of,
    move_value,
    open_move,
)
from dicefort.envs.core.hooks import Heuristic
from dicefort.envs.core.scoring import Workspace, estimating
from dicefort.envs.engine.compile import kernel, routine, rule
from dicefort.envs.engine.dice import below, branch
from dicefort.envs.engine.rules import DIE, MOVER, Rules, copy_state, count_legal, nth_legal
from dicefort.support.arrays import Doubles, Ints
from dicefort.support.errors import InputError

VALUE_WEIGHT = 15.0
"""A value's weight against a logit, before visits add to it. Values begin noisy, so it is low."""

_FACE_OFFSETS = 1 << 20


@rule
def most_visits(forest: Forest, node: int) -> int:
    most = 0
    for move in edges_of(forest.nodes, node):
        most = max(most, forest.edges.visits[move])
    return most


@rule
def improved_logit(forest: Forest, move: int, mover: int, weight: float) -> float:
    logit: float = forest.edges.logits[move] + weight * move_value(forest.edges, move, mover)
    return logit


@rule
def root_logit(forest: Forest, move: int, mover: int, weight: float) -> float:
    """A move tends to lose value once the replies to it are seen, so one with many outcomes would
    win by being less covered. Its untried outcomes are taken to lose as much as its tried ones.
    """
    logit, coverage = improved_logit(forest, move, mover, weight), forest.edges.coverage[move]
    if coverage and not forest.settings.has_policy:
        loss = max(forest.first_values[move] - move_value(forest.edges, move, mover), 0.0)
        logit -= weight * loss * (1 - coverage) / coverage
    return logit


@kernel
def write_root_logits(forest: Forest, roots: int, logits: Doubles) -> None:
    for root in range(roots):
        weight = forest.settings.root_weight + most_visits(forest, root)
        for move in edges_of(forest.nodes, root):
            logits[move] = root_logit(forest, move, forest.nodes.movers[root], weight)


@rule
def sweeps_before(simulation: int, simulations: int, considered: int) -> int:
    """Sequential halving's schedule. A sweep gives one visit to each move still considered."""
    phases, sweeps = math.ceil(math.log2(considered)), 0
    while considered > 2:
        in_phase = max(simulations // (phases * considered), 1)
        if simulation < in_phase * considered:
            break
        simulation, sweeps = simulation - in_phase * considered, sweeps + in_phase
        considered = max(considered // 2, 2)
    return sweeps + simulation // considered


@rule
def choose_at_root(forest: Forest, root: int) -> int:
    """The best move, with its noise, of those that the present sweep has yet to visit."""
    nodes, settings = forest.nodes, forest.settings
    considered = min(nodes.edge_counts[root], settings.max_considered)
    sweeps = sweeps_before(nodes.visits[root] - 1, settings.simulations, considered)
    mover, weight = nodes.movers[root], settings.root_weight + most_visits(forest, root)
    best, highest = NONE, -math.inf
    for move in edges_of(nodes, root):
        if forest.edges.visits[move] == sweeps:
            score = forest.noise[move] + root_logit(forest, move, mover, weight)
            if best == NONE or score > highest:
                best, highest = move, score
    return best


@rule
def choose_move(forest: Forest, node: int) -> int:
    """The move whose visits lag furthest behind its share under the improved policy."""
    nodes, mover = forest.nodes, forest.nodes.movers[node]
    weight = VALUE_WEIGHT + most_visits(forest, node)
    improved, highest, total = forest.edges.improved, -math.inf, 0.0
    for move in edges_of(nodes, node):
        improved[move] = improved_logit(forest, move, mover, weight)
        highest = max(highest, improved[move])
    for move in edges_of(nodes, node):
        improved[move] = math.exp(improved[move] - highest)
        total += improved[move]
    best, longest, scale = int(nodes.first_edges[node]), -math.inf, nodes.visits[node] / total
    for move in edges_of(nodes, node):
        lag = improved[move] * scale - forest.edges.visits[move]
        if lag > longest:
            best, longest = move, lag
    return best


@rule
def choose_face(forest: Forest, node: int) -> int:
    """Every face in turn. Low and high ones alternate, so that a few already average well."""
    nodes, faces = forest.nodes, forest.nodes.edge_counts[node]
    turn = (nodes.face_offsets[node] + nodes.visits[node]) % faces
    return int(nodes.first_edges[node] + (faces - 1 - turn // 2 if turn % 2 else turn // 2))


@rule
def add_node(config: Ints, forest: Forest, parent: int, face_offset: int) -> bool:
    """Count in the next node, whose state is written, if there is room for its edges."""
    nodes, edges = forest.nodes, forest.edges
    node, first = forest.used[NODES_USED], forest.used[EDGES_USED]
    state = nodes.states[node]
    count = state[DIE] or count_legal(config, state)
    if first + count > len(edges.children):
        return False
    forest.used[NODES_USED], forest.used[EDGES_USED] = node + 1, first + count
    nodes.parents[node], nodes.face_offsets[node], nodes.visits[node] = parent, face_offset, 0
    nodes.first_edges[node], nodes.edge_counts[node] = first, count
    nodes.movers[node] = CHANCE if state[DIE] else state[MOVER]
    for edge in edges_of(nodes, node):
        edges.children[edge] = NONE
    return True


@kernel
def plant(config: Ints, forest: Forest, roots: Ints, key: int) -> None:
    for root in range(len(roots)):
        copy_state(roots[root], forest.nodes.states[root])
        # The checksum makes a tree's dice follow from its position, whatever else is searched.
        add_node(config, forest, NONE, below(branch(key, roots[root, -1]), _FACE_OFFSETS))


@functools.cache
def descending(rules: Rules) -> Callable[[Ints, Forest, int, Ints], int]:
    play, land, payoff = rules.play, rules.land, rules.payoff

    @rule
    def add_child(config: Ints, forest: Forest, node: int, edge: int, scratch: Ints) -> bool:
        nodes, child = forest.nodes, forest.used[NODES_USED]
        if child == len(nodes.states):
            return False
        state, rank = nodes.states[child], edge - nodes.first_edges[node]
        offset = nodes.face_offsets[node]
        copy_state(nodes.states[node], state)
        if state[DIE]:
            land(config, state, rank + 1, scratch)
            offset = below(branch(offset, rank), _FACE_OFFSETS)
        else:  # Rival moves share their offset, so that they are compared on the same rolls.
            play(config, state, nth_legal(config, state, rank), 0)
        if not add_node(config, forest, node, offset):
            return False
        forest.edges.children[edge], nodes.parent_edges[child] = child, edge
        if not nodes.edge_counts[child]:
            for seat in range(nodes.estimates.shape[1]):
                nodes.estimates[child, seat] = payoff(config, state, seat)
        return True

    @rule
    def descend(config: Ints, forest: Forest, root: int, scratch: Ints) -> int:
        """The tree's next leaf, a new decision or an ending; or NONE if room runs out.

        Until that leaf is backed up, asking again gives the same one.
        """
        nodes, children, node = forest.nodes, forest.edges.children, root
        while nodes.movers[node] == CHANCE or (nodes.visits[node] and nodes.edge_counts[node]):
            if node == root:
                edge = choose_at_root(forest, root)
            elif nodes.movers[node] == CHANCE:
                edge = choose_face(forest, node)
            else:
                edge = choose_move(forest, node)
            if children[edge] == NONE and not add_child(config, forest, node, edge, scratch):
                return NONE
            node = children[edge]
        return node

    return descend


@functools.cache
def finding_leaves(rules: Rules) -> Callable[[Ints, Forest, Ints, Ints], bool]:
    descend = descending(rules)

    @kernel
    def find_leaves(config: Ints, forest: Forest, scratch: Ints, leaves: Ints) -> bool:
        """Write each tree's next leaf. Return whether there was room."""
        for root in range(len(leaves)):
            leaves[root] = descend(config, forest, root, scratch)
            if leaves[root] == NONE:
                return False
        return True

    return find_leaves


@functools.cache
def simulating(rules: Rules, heuristic: Heuristic) -> Callable[..., bool]:
    """Whole simulations in one kernel. A heuristic is compiled, so its leaves need no batching."""
    play, descend, estimate = rules.play, descending(rules), estimating(rules, heuristic)

    @routine
    def write_estimate(config: Ints, work: Workspace, out: Doubles) -> None:
        if not estimate(config, work, 0, len(out)):
            raise InputError("this game's dice can fall in too many ways to list")
        for seat in range(len(out)):
            out[seat] = work.values[seat]

    @rule
    def estimate_leaf(config: Ints, forest: Forest, leaf: int, work: Workspace) -> None:
        state, trial = forest.nodes.states[leaf], work.stack.states[0]
        copy_state(state, trial)
        write_estimate(config, work, forest.nodes.estimates[leaf])
        for rank, move in enumerate(edges_of(forest.nodes, leaf)):
            copy_state(state, trial)
            play(config, trial, nth_legal(config, state, rank), 0)
            write_estimate(config, work, forest.edges.untried[move])
            open_move(forest.edges, move, 0.0)

    @kernel
    def simulate(config: Ints, forest: Forest, roots: int, visits: int, work: Workspace) -> bool:
        """Bring each root up to this many visits. Return whether there was room."""
        for root in range(roots):
            while forest.nodes.visits[root] < visits:
                leaf = descend(config, forest, root, work.scratch)
                if leaf == NONE:
                    return False
                estimate_leaf(config, forest, leaf, work)
                back_up(forest, leaf)
        return True

    return simulate
