"""Tracing one walk back through the frontiers, to show how a counter gets somewhere."""

import numpy as np

from dicefort.envs.engine.compile import kernel
from dicefort.envs.engine.rules import MOVER
from dicefort.envs.fortify.layout import NODES, neighbour_slots
from dicefort.envs.fortify.walks import begin_walk, extend_walk, frontier_node, origin_of
from dicefort.support.arrays import Ints

UNREACHED = -2


@kernel
def _write_origins(config: Ints, state: Ints, scratch: Ints, origins: Ints) -> None:
    size = begin_walk(config, state, state[MOVER], scratch)
    for lines in range(len(origins)):
        for entry in range(size):
            node = frontier_node(scratch, entry)
            origins[lines, node] = origin_of(config, scratch, node)
        size = extend_walk(config, scratch, size)


def walk_origins(config: Ints, state: Ints, roll: int, scratch: Ints) -> Ints:
    """Row `k` has the origin of each node that the mover can reach in `k` lines, or UNREACHED."""
    origins = np.full((roll + 1, config[NODES]), UNREACHED, np.int64)
    _write_origins(config, state.copy(), scratch, origins)
    return origins


def trace_path(config: Ints, origins: Ints, destination: int) -> list[int]:
    """The nodes of one legal walk to `destination`, its start included."""
    backwards = [destination]
    for earlier in origins[-2::-1]:
        node = backwards[-1]
        neighbours = (int(config[slot]) for slot in neighbour_slots(config, node))
        backwards.append(
            next(
                neighbour
                for neighbour in neighbours
                if earlier[neighbour] not in (UNREACHED, node) and neighbour not in backwards[-2:-1]
            )
        )
    return backwards[::-1]
