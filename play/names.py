"""The page calls players by their colours. This puts events and results in those words."""

from dicefort.envs.core.game import Game
from dicefort.envs.core.replay import Replay
from dicefort.envs.core.state import Event

_COLOUR_NAMES = ("Blue", "Orange", "Green", "Pink", "Gold", "Violet")
MAX_PLAYERS = len(_COLOUR_NAMES)


def side_name(game: Game, side: int) -> str:
    return ("" if game.num_sides == game.num_players else "Team ") + _COLOUR_NAMES[side]


def seat_name(game: Game, seat: int) -> str:
    colour = _COLOUR_NAMES[game.sides[seat]]
    if game.num_sides == game.num_players:
        return colour
    return f"{colour} {'ABC'[seat // game.num_sides]}"


def retell(game: Game, event: Event) -> str:
    """Only the first mention of a seat changes, since a node may be called "Player 1" too."""
    text = event.text.replace(f"Player {event.seat}", seat_name(game, event.seat), 1)
    if (target := event.details.get("target_seat")) is not None:
        text = text.replace(f"player {target}", seat_name(game, target), 1)
    return text


def stand_in(seat: str, absent: str) -> str:
    return f"{seat} was played by “{absent}”, who is not on offer, so a person takes that seat."


def outcome(replay: Replay) -> str | None:
    """How the game ended, if it has."""
    game, state = replay.game, replay.state
    if not state.is_over:
        return "No winner: the turn limit is reached" if replay.truncated else None
    winners = [side_name(game, side) for side in range(game.num_sides) if not state.has_lost(side)]
    if len(winners) > 1:
        return f"{', '.join(winners[:-1])} and {winners[-1]} share the win"
    return f"{winners[0]} wins" if winners else "Nobody wins"
