"""The `table` hook: the keys that a game adds to the page's JSON."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from dicefort.envs.core.replay import Move
    from dicefort.envs.core.state import Event, State

Json = dict[str, Any]


class TableView:
    def lines(self, game: Any) -> int:
        """The size of the game's map, which the table limits."""
        return 0

    def coins(self, game: Any) -> int:
        """How many coins a reward of 1 is worth; 0 if the game is not for money."""
        return 0

    def pot(self, state: State, name: Callable[[int], str]) -> str | None:
        """What is played for, or how it was shared, as a sentence. `name` names a seat."""
        return None

    def variant(self, game: Any) -> Json:
        return {}

    def opening(self, state: State) -> Json:
        """What chance settled at the start, for the whole game."""
        return {}

    def cure(self, game: Any) -> Json | None:
        """The `options` that would make the game end, with a `label` for them."""
        return None

    def position(self, state: State) -> Json:
        return {}

    def choice(self, first_event: Event) -> Json:
        return {}

    def move(self, move: Move) -> Json:
        return {}

    def result(self, game: Any, state: State) -> Json:
        return {}
