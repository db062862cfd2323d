"""Writing boards into a config, in the form that `layout` reads."""

import itertools
from collections.abc import Sequence

import numpy as np

from dicefort.envs.engine.bits import WORD_BITS, words_for
from dicefort.envs.fortify.boards import Board
from dicefort.envs.fortify.layout import BOARD_STARTS, BOARDS, NEIGHBOUR_STARTS, NODES, count_pairs
from dicefort.support.arrays import Flags, Ints


def board_config(shared: Ints, board: Board, index: int = 0) -> Ints:
    """`shared` holds the fields before BOARDS."""
    nodes = int(shared[NODES])
    owners, neighbours = _ends_of_lines(board)
    starts = NEIGHBOUR_STARTS + nodes + 1 + np.searchsorted(owners, np.arange(nodes + 1))
    joined = np.zeros((nodes, words_for(nodes) * WORD_BITS), np.bool_)
    joined[owners, neighbours] = True
    own = [0, index, len(board.nodes)]
    return np.concatenate([shared, own, starts, neighbours, _as_sets(joined).T.ravel()])


def many_boards_config(shared: Ints, boards: Sequence[Board]) -> Ints:
    configs = [
        np.concatenate([board_config(shared, board, index), _board_flags(board, shared[NODES])])
        for index, board in enumerate(boards)
    ]
    starts = np.cumsum([BOARD_STARTS + len(boards), *map(len, configs[:-1])])
    return np.concatenate([shared[:BOARDS], [len(boards)], starts, *configs])


def _ends_of_lines(board: Board) -> tuple[Ints, Ints]:
    """Each node, once for each of its neighbours, and that neighbour."""
    owners = np.repeat(np.arange(len(board.nodes)), [len(near) for near in board.neighbours])
    return owners, np.fromiter(itertools.chain.from_iterable(board.neighbours), np.int64)


def _board_flags(board: Board, nodes: int) -> Ints:
    """Which of `nodes` nodes exist, and then which pairs of the board's own are joined."""
    flags = np.zeros(words_for(nodes + count_pairs(len(board.nodes))) * WORD_BITS, np.bool_)
    flags[: len(board.nodes)] = True
    later, earlier = _ends_of_lines(board)
    flags[nodes + (later * (later - 1) // 2 + earlier)[earlier < later]] = True
    return _as_sets(flags)


def _as_sets(flags: Flags) -> Ints:
    return np.packbits(flags, axis=-1, bitorder="little").view("<i8")
