"""Positions that a symmetry of the board turns into each other are solved once."""

import functools
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dicefort.agents.solvers.fortify.numbering import (
    Numbering,
    count_positions,
    number_of,
    numbering,
    position_at,
)
from dicefort.envs.engine.compile import kernel
from dicefort.envs.fortify.boards import Board
from dicefort.support.arrays import Ints

Numbers = NDArray[np.int32]

_UNSEEN = -1


class Symmetries(NamedTuple):
    order: int
    """How many there are."""
    generators: Ints
    """Rows of permuted nodes, which combine into all the symmetries."""


@functools.lru_cache(maxsize=64)
def symmetries_of(board: Board) -> Symmetries:
    """Found one node at a time, with the earlier nodes held still: there may be millions."""
    import networkx as nx

    nodes = range(len(board.nodes))
    graph = nx.from_dict_of_lists(dict(enumerate(board.neighbours)))
    image, orbits = graph.copy(), nx.utils.UnionFind(nodes)
    count, generators = 1, []
    for node in reversed(nodes):
        for target in nodes[node + 1 :]:
            if orbits[node] == orbits[target]:
                continue
            for marked, moved in (graph, node), (image, target):
                marks = {other: min(other, node) for other in nodes} | {moved: -1}
                nx.set_node_attributes(marked, marks, "mark")
            if found := nx.vf2pp_isomorphism(graph, image, node_label="mark"):
                generators.append([found[other] for other in nodes])
                for pair in found.items():
                    orbits.union(*pair)
        count *= sum(orbits[other] == orbits[node] for other in nodes)
    return Symmetries(count, np.array(generators, np.int64).reshape(-1, len(nodes)))


def classify(board: Board) -> tuple[Numbers, Ints]:
    """Each position's class of equivalent ones, and the first position of each class."""
    nodes, generators = len(board.nodes), symmetries_of(board).generators
    members = np.arange(1 << nodes)[:, None] >> np.arange(nodes) & 1
    moved_sets = (1 << generators) @ members.T
    classes = np.full(count_positions(nodes), _UNSEEN, np.int32)
    firsts, stack = np.empty_like(classes), np.empty_like(classes)
    count = _flood(numbering(nodes), generators, moved_sets, classes, firsts, stack)
    return classes, firsts[:count].astype(np.int64)


@kernel
def _flood(
    numbers: Numbering,
    generators: Ints,
    moved_sets: Ints,
    classes: Numbers,
    firsts: Numbers,
    stack: Numbers,
) -> int:
    count = 0
    for first in range(len(classes)):
        if classes[first] != _UNSEEN:
            continue
        classes[first], firsts[count], stack[0], waiting = count, first, first, 1
        while waiting:
            waiting -= 1
            own, enemy, own_forts, enemy_forts = position_at(numbers, stack[waiting])
            for each in range(len(generators)):
                counters = generators[each, own], generators[each, enemy]
                forts = moved_sets[each, own_forts], moved_sets[each, enemy_forts]
                image = number_of(numbers, counters + forts)
                if classes[image] == _UNSEEN:
                    classes[image], stack[waiting] = count, image
                    waiting += 1
        count += 1
    return count
