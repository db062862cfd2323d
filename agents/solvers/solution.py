"""What every solved game offers."""

import functools
import os
from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

from dicefort.agents.solvers.cache import Tables, cached_tables, short_digest, table_path
from dicefort.agents.solvers.exact_values import ExactValues, MatchupSolver
from dicefort.agents.solvers.graph import graph_solver
from dicefort.envs.core.game import Game
from dicefort.envs.engine.compile import fingerprint
from dicefort.envs.engine.rules import Rules
from dicefort.support.progress import Report, progress_bar


class Label(NamedTuple):
    """A finding's name and format. A dict of rewards gets a table, with its keys under `column`."""

    text: str
    form: str = "{}"
    column: str | None = None


class Solution(ExactValues, ABC):
    """The value of every position of `game` under perfect play. `solve(game)` gives one.

    Values are expected rewards, with no discount and no turn limit. A game that never ends is worth
    0. A solution also plays as an agent.

    To solve a game of your own, subclass this and name the class in its `solver` hook. Define
    `build`, and a `decision_values` that looks values up in `self.tables`. Raise the class's
    `version` whenever the tables change, so that stored ones are built again.
    """

    version: ClassVar[int] = 1
    labels: ClassVar[Mapping[str, Label]] = {}
    """How `dicefort solve` prints each of the `findings`."""

    def __init__(self, game: Game) -> None:
        super().__init__(game)
        self._name = f"{game.name}-{short_digest(self.variant())}"
        self._key = f"{self.version} {_rules_digest(game.rules)}"
        self.tables = cached_tables(self._name, self._key, self._build_with_bar)

    @property
    def path(self) -> Path | None:
        """The file that holds the tables, or None if they could not be stored."""
        path = table_path(self._name, self._key)
        # Path.is_file raises where the folder may not be read.
        return path if path and os.path.isfile(path) else None  # noqa: PTH113

    # What a solver defines, besides `move_values` or `decision_values`. Only `build` is required.

    @abstractmethod
    def build(self, report: Report) -> Tables:
        """Solve the game, and return a dict of NumPy arrays, which are cached as `self.tables`.

        Call `report` with the share of the work that is done, from 0 to 1, to move a progress bar.
        """

    @staticmethod
    def obstacle(game: Any) -> str | None:
        """Return why the two-player variant `game` cannot be solved, or None if it can."""
        hidden = "it needs fair dice, as the bias of loaded dice is hidden"
        return None if game.fair_dice else hidden

    @classmethod
    def in_parts(cls, game: Any) -> ExactValues | None:
        """Return exact values if `game` draws one of several solvable variants, or else None."""
        return None

    def variant(self) -> str:
        """Return text that names whatever the tables depend on, besides the rules."""
        return self.game.identity

    @property
    def positions(self) -> int:
        """How many positions were solved, as the mover sees them."""
        return max(table.size for table in self.tables.values())

    def findings(self) -> dict[str, Any]:
        """Return a dict of JSON values about the game as a whole, which `dicefort solve` prints."""
        return {}

    @staticmethod
    def matchup_solver(game: Any) -> MatchupSolver:
        """Return how to solve `game` against an agent. By default, every state is listed."""
        return graph_solver(game)

    def _build_with_bar(self) -> Tables:
        with progress_bar(f"solving {self.game}") as report:
            return self.build(report)

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process maps the tables for itself."""
        return type(self), (self.game,)

    def __repr__(self) -> str:
        return f"<solution of {self.game}>"


@functools.cache
def _rules_digest(rules: Rules) -> str:
    return fingerprint(*rules)
