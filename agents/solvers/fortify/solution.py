"""Looking Fortify positions up in a board's solved table."""

import functools
from typing import Any, ClassVar

import numpy as np

from dicefort.agents.solvers.arena import Arena
from dicefort.agents.solvers.cache import Tables
from dicefort.agents.solvers.exact_values import ExactValues, MatchupSolver
from dicefort.agents.solvers.fortify.many import values_on_boards
from dicefort.agents.solvers.fortify.matchups import PlayedOut, swap_seats
from dicefort.agents.solvers.fortify.numbering import count_positions, numbers_of
from dicefort.agents.solvers.fortify.symmetry import classify, symmetries_of
from dicefort.agents.solvers.fortify.tables import TableValues, turns_at
from dicefort.agents.solvers.iteration import Solved, solve_arena
from dicefort.agents.solvers.solution import Label, Solution
from dicefort.envs.core.tree import Moves
from dicefort.envs.fortify.game import Fortify
from dicefort.support.arrays import Doubles, Ints
from dicefort.support.errors import InputError
from dicefort.support.progress import Report, part_of

ANY_BOARD_NODES = 10
SYMMETRIC_BOARD_NODES = 12


class FortifySolution(Solution):
    """`classes` gives each position's entry in `values` and `delays`."""

    version = 1
    labels: ClassVar = {
        "first_placer_value": Label("The first placer's expected reward", "{:+.6f}"),
        "first_placements": Label("Where to place first", "{:+.6f}", "Node"),
    }
    game: Fortify

    @staticmethod
    def obstacle(game: Fortify) -> str | None:
        if game.draws_board:
            return "the solver takes one board, so solve each of its boards alone"
        if game.sudden_death is not None:
            return "the solver's tables have no place for ruins or the turns left"
        nodes = len(game.board.nodes)
        if nodes <= ANY_BOARD_NODES:
            return None
        limit = f"the board has {nodes} nodes, and the solver takes up to {ANY_BOARD_NODES}"
        if nodes > SYMMETRIC_BOARD_NODES:
            return f"{limit} ({SYMMETRIC_BOARD_NODES} if the board is highly symmetric)"
        needed = -(-count_positions(nodes) // count_positions(ANY_BOARD_NODES))
        found = symmetries_of(game.board).order
        if found < needed:
            return f"{limit}, or {nodes} with {needed} or more symmetries; this board has {found}"
        return None

    @classmethod
    def in_parts(cls, game: Fortify) -> ExactValues | None:
        return values_on_boards(game, cls) if game.draws_board else None

    def variant(self) -> str:
        return repr(self.game.board.neighbours)

    def build(self, report: Report) -> Tables:
        classes, firsts = classify(self.game.board)
        nodes_of = functools.partial(self._classes_of, classes)
        pieces = turns_at(self.game, 0, firsts, nodes_of, part_of(report, 0, 0.2))
        arena = Arena.join([turns.choosing() for turns in pieces])
        values, delays = solve_arena(arena, part_of(report, 0.2, 1))
        return {"values": values, "delays": delays.astype(np.float32), "classes": classes}

    @property
    def positions(self) -> int:
        return len(self.tables["classes"])

    def move_values(self, moves: Moves) -> Doubles:
        return self._evaluator.move_values(moves)

    def delays(self, moves: Moves) -> Doubles:
        return self._evaluator.delays(moves)

    def findings(self) -> dict[str, Any]:
        """The first placer moves second."""
        by_node = self.action_values(self.game.openings()[0][1])
        return {
            "first_placer_value": max(by_node.values()),
            "first_placements": {self.game.board.nodes[node]: by_node[node] for node in by_node},
        }

    @staticmethod
    def matchup_solver(game: Fortify) -> MatchupSolver:
        if game.draws_board or game.sudden_death is not None:
            return Solution.matchup_solver(game)
        if (nodes := len(game.board.nodes)) > ANY_BOARD_NODES:
            raise InputError(
                f"an agent need not share the board's symmetries, so exact results against one "
                f"take a board of up to {ANY_BOARD_NODES} nodes, not {nodes}"
            )
        return MatchupSolver(
            functools.partial(PlayedOut, game), functools.partial(swap_seats, game)
        )

    @functools.cached_property
    def _evaluator(self) -> TableValues:
        nodes_of = functools.partial(self._classes_of, self.tables["classes"])
        return TableValues(
            self.game, Solved(self.tables["values"], self.tables["delays"]), nodes_of
        )

    def _classes_of(self, classes: np.ndarray, states: Ints) -> np.ndarray:
        found: np.ndarray = classes[numbers_of(self.game, states)]
        return found
