"""The `table` hook: the keys that a game adds to the page's JSON."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from dicefort.envs.core.replay import Move
    from dicefort.envs.core.state import Event, State

Json = dict[str, Any]


class TableView:
    def lines(self, game: Any) -> int:
        """The size of the game's map, which limits the table and the depth of its searches."""
        return 0

    def variant(self, game: Any) -> Json:
        return {}

    def position(self, state: State) -> Json:
        return {}

    def choice(self, first_event: Event) -> Json:
        return {}

    def move(self, move: Move) -> Json:
        return {}

    def result(self, game: Any, state: State) -> Json:
        return {}
