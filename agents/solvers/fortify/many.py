"""Perfect play in a game that draws its board, from the solution of each board."""

import functools
from collections.abc import Callable
from typing import cast

import numpy as np

from dicefort.agents.solvers.cache import Tables
from dicefort.agents.solvers.fortify.numbering import numbers_of
from dicefort.agents.solvers.fortify.tables import TableValues
from dicefort.agents.solvers.iteration import Solved
from dicefort.agents.solvers.solution import Solution
from dicefort.envs.fortify.boards import Board
from dicefort.envs.fortify.game import Fortify
from dicefort.envs.fortify.layout import board_at
from dicefort.support.arrays import Doubles, Ints
from dicefort.support.errors import InputError

_BOARDS_KEPT_OPEN = 160  # Each holds a file open, and macOS allows a process 256.


def values_on_boards(game: Fortify, solver: type[Solution]) -> TableValues:
    """A board is solved when a game on it is first met."""
    for board in game.boards:
        if obstacle := solver.obstacle(Fortify(board=board, sudden_death=game.sudden_death)):
            raise InputError(f"{game} cannot be solved exactly on {board.name}: {obstacle}")
    tables_of = functools.partial(_tables_of, solver)
    values, delays = (cast(Doubles, _Column(game, tables_of, name)) for name in Solved._fields)
    return TableValues(game, Solved(values, delays), np.asarray)


@functools.lru_cache(_BOARDS_KEPT_OPEN)
def _tables_of(solver: type[Solution], board: Board) -> Tables:
    return solver(Fortify(board=board)).tables


class _Column:
    """One table of every board, indexed by states that are about to roll."""

    def __init__(self, game: Fortify, tables_of: Callable[[Board], Tables], name: str) -> None:
        self.game, self.tables_of, self.name = game, tables_of, name
        self.sizes = np.array([len(board.nodes) for board in game.boards])

    def __getitem__(self, states: Ints) -> Doubles:
        boards = states[:, board_at(self.game.config)]
        numbers, found = np.empty(len(states), np.int64), np.empty(len(states))
        for nodes in np.unique(sizes := self.sizes[boards]).tolist():
            numbers[sizes == nodes] = numbers_of(self.game, states[sizes == nodes], nodes)
        order = np.argsort(boards)
        present, starts = np.unique(boards[order], return_index=True)
        for board, rows in zip(present.tolist(), np.split(order, starts[1:]), strict=False):
            tables = self.tables_of(self.game.boards[board])
            found[rows] = tables[self.name][tables["classes"][numbers[rows]]]
        return found
