"""The kinds of site that a board's nodes are, which Fortify's features read."""

import functools

import numpy as np

from dicefort.envs.engine.rules import FACES
from dicefort.envs.fortify.boards import MAX_BOARDS, Board

SITE_KINDS = 4 * 4 * 4


@functools.lru_cache(MAX_BOARDS)
def site_kinds(board: Board) -> tuple[int, ...]:
    """What never changes about each node: its lines, its way to a loop, and how central it is."""
    degrees = np.array([len(near) for near in board.neighbours])
    starts, ends = degrees.cumsum() - degrees, np.concatenate(board.neighbours)

    def around(values: np.ndarray) -> np.ndarray:
        sums: np.ndarray = np.add.reduceat(values[ends], starts)
        return sums

    core = np.ones(len(degrees), np.int64)
    while (dead_ends := core & (around(core) < 2)).any():
        core -= dead_ends
    depth, near_core = np.zeros_like(core), core > 0
    for _ in range(3):
        depth += ~near_core
        near_core |= around(near_core.astype(np.int64)) > 0
    walks = np.ones(len(degrees))
    for _ in range(FACES):
        walks += around(walks)
    centrality = np.searchsorted([0.3, 0.6, 0.9], walks / walks.max())
    return tuple(((np.minimum(degrees - 1, 3) * 4 + depth) * 4 + centrality).tolist())
