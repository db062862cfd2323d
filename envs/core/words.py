"""The `words` hook: a state as text, for headings, terminals and the `ansi` render mode."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from dicefort.envs.core.game import Game
    from dicefort.envs.core.state import State

MANY_STALLS = 0.1


class Note(NamedTuple):
    """A known kind of position, which a review points out by its `name` and its `meaning`."""

    name: str
    meaning: str


class Words:
    """Writes a game's states as text, for its `words` hook.

    This class serves any game. Subclass it, and override whatever you can say better.
    """

    shared_win = "win"

    def headline(self, state: State) -> str:
        """Return one line that says whose turn it is in `state`, or who has won."""
        if not state.is_over:
            return f"Player {state.to_move} to move"
        seats = range(state.game.num_players)
        winners = [str(seat) for seat in seats if not state.has_lost(seat)]
        if len(winners) in (0, len(seats)):
            return "Game over"
        if len(winners) == 1:
            return f"Player {winners[0]} wins"
        return f"Players {', '.join(winners[:-1])} and {winners[-1]} {self.shared_win}"

    def lines(self, state: State) -> list[str]:
        """Return the whole position of `state` as lines of text, with no control codes."""
        items = state.position().items()
        return [f"{key}: {json.dumps(value, ensure_ascii=False)}" for key, value in items]

    def note(self, state: State) -> Note | None:
        """Return a `Note` if `state` is a position that reviews should point out, or None."""
        return None

    def stall_advice(self, game: Any, max_turns: int) -> str | None:
        """Return advice for when games of `game` reach a limit of `max_turns` turns, or None."""
        return None

    def shorthand(self, move: str) -> str | None:
        """Return what to type in a terminal for `move`, an action as `describe` words it.

        With None, the player types its number in a menu.
        """
        return None

    def player(self, state: State, seat: int) -> str:
        """Return a label for `seat`, with a mark if it is to move in `state`."""
        return f"{'>' if seat == state.to_move else ' '} Player {seat}"


def advice_on_stalls(game: Game, unfinished: float, max_turns: int) -> list[str]:
    """The game's advice, if it has any and the share of `unfinished` games calls for it."""
    advice = game.hooks.words.stall_advice(game, max_turns)
    if advice is None or unfinished < MANY_STALLS:
        return []
    return [f"Many games stall. {advice} A run that refuses the rule must be trained with it."]


def text(state: State) -> str:
    """Return `state` as plain text: whose turn it is, and then the whole position."""
    words = state.game.hooks.words
    return "\n".join([f"{state.game}: {words.headline(state)}", *words.lines(state)])
