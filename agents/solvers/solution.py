"""What every solved game offers."""

import functools
import os
from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dicefort.agents.solvers.arena import TIE
from dicefort.agents.solvers.cache import Tables, cached_tables, short_digest, table_path
from dicefort.agents.solvers.policies import Players
from dicefort.agents.values import Evaluator, for_movers, in_chunks
from dicefort.envs.core.game import Game
from dicefort.envs.core.state import State
from dicefort.envs.core.tree import Moves
from dicefort.envs.engine.compile import fingerprint
from dicefort.envs.engine.rules import Rules
from dicefort.support.arrays import Doubles, Flags, Ints
from dicefort.support.errors import InputError
from dicefort.support.progress import Report, progress_bar


class OpeningValues(NamedTuple):
    """Every first decision, with its chance and what seat 0 can expect from it."""

    chances: Doubles
    states: Ints
    values: Doubles


class Label(NamedTuple):
    """A finding's name and format. A dict of rewards gets a table, with its keys under `column`."""

    text: str
    form: str = "{}"
    column: str | None = None


class Solution(Evaluator, ABC):
    """The value of every position under perfect play. A game that never ends is worth 0."""

    may_put_off_wins = True
    version: ClassVar[int] = 1
    """Raised whenever a solver's tables change, so that stored ones are left behind."""
    labels: ClassVar[Mapping[str, Label]] = {}
    """How `dicefort solve` prints each of the `findings`."""

    def __init__(self, game: Game) -> None:
        super().__init__(game)
        self._name = f"{game.name}-{short_digest(self.variant())}"
        self._key = f"{self.version} {_rules_digest(game.rules)}"
        self.tables = cached_tables(self._name, self._key, self._build_with_bar)

    def value(self, state: State) -> float:
        """The mover's expected reward."""
        return float(self.values(self._decision(state))[0, state.to_move])

    def action_values(self, state: State) -> dict[int, float]:
        """The mover's expected reward after each legal action. A finished game has none."""
        if self.game.check_state(state).is_over:
            return {}
        moves = Moves(self.game, self._decision(state))
        scores = for_movers(moves, self.move_values(moves))
        return dict(zip(moves.actions.tolist(), scores.tolist(), strict=True))

    def best_actions(self, states: Ints) -> Ints:
        """For each decision, the one of its best moves that brings the end nearest."""
        return in_chunks(self._best_actions, self.game, states).astype(np.int64, copy=False)

    def _best_actions(self, states: Ints) -> NDArray[Any]:
        moves = Moves(self.game, states)
        scores = for_movers(moves, self.move_values(moves))
        highest = np.maximum.reduceat(scores, moves.starts[:-1])
        is_best: Flags = scores >= highest[moves.parents] - TIE
        return moves.actions[moves.best(np.where(is_best, scores - self.delays(moves), -np.inf))]

    @property
    def path(self) -> Path | None:
        """The file that holds the tables; None if they could not be stored."""
        path = table_path(self._name, self._key)
        # Path.is_file raises where the folder may not be read.
        return path if path and os.path.isfile(path) else None  # noqa: PTH113

    # What a solver defines, besides `move_values` or `decision_values`. Only `build` is required.

    @abstractmethod
    def build(self, report: Report) -> Tables:
        """Solve the game, into named arrays that are then cached as `self.tables`."""

    @staticmethod
    def obstacle(game: Any) -> str | None:
        """Why this two-player variant cannot be solved, if it cannot."""
        hidden = "it needs fair dice, as the bias of loaded dice is hidden"
        return None if game.fair_dice else hidden

    def variant(self) -> str:
        """What the tables depend on, besides the rules."""
        return self.game.identity

    def delays(self, moves: Moves) -> Doubles:
        """A number for each move. Of equally good moves, the lowest makes progress."""
        return np.zeros(len(moves))

    @property
    def positions(self) -> int:
        """How many positions were solved, as the mover sees them."""
        return max(table.size for table in self.tables.values())

    def findings(self) -> dict[str, Any]:
        """What solving shows about the game as a whole, as JSON values."""
        return {}

    @staticmethod
    def play_out(game: Any, players: Players, report: Report) -> OpeningValues:
        """Solve the game afresh, with some seats bound to a policy."""
        raise InputError(f"the solver of {game} gives no exact results against an agent")

    @staticmethod
    def swap_seats(game: Any, states: Ints) -> Ints:
        """The same decisions, with the two players in each other's seats. `play_out` needs it."""
        raise InputError(f"the solver of {game} gives no exact results against an agent")

    def _build_with_bar(self) -> Tables:
        with progress_bar(f"solving {self.game}") as report:
            return self.build(report)

    def _decision(self, state: State) -> Ints:
        if self.game.check_state(state).is_over:
            raise InputError("the game is over, so nobody is to move; see state.returns()")
        return state.array[None].copy()

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process maps the tables for itself."""
        return type(self), (self.game,)

    def __repr__(self) -> str:
        return f"<solution of {self.game}>"


@functools.cache
def _rules_digest(rules: Rules) -> str:
    return fingerprint(*rules)
