"""A state in words: the heading of every picture, and the `ansi` render mode."""

import json
from collections.abc import Iterable

from dicefort.envs.core.state import State
from dicefort.envs.fortify.game import Fortify
from dicefort.envs.fortify.text_map import text_map
from dicefort.envs.fortress.game import Fortress


def headline(state: State) -> str:
    """Whose turn it is, or who has won."""
    game = state.game
    if state.is_over:
        winners = [seat for seat in range(game.num_players) if not state.has_lost(seat)]
        if len(winners) == game.num_players or not winners:
            return "Game over"
        if len(winners) == 1:
            return f"Player {winners[0]} wins"
        if isinstance(game, Fortress):
            return f"Players {_listed(winners)} survive"
        return f"Players {_listed(winners)} win"
    if not isinstance(game, Fortify):
        return f"Player {state.to_move} to move"
    roll = state.position()["roll"]
    return f"Player {state.to_move} " + (f"to move, with a {roll}" if roll else "to place")


def text(state: State) -> str:
    """The whole position as plain lines, with no control codes."""
    game = state.game
    if isinstance(game, Fortify):
        lines = _fortify_lines(game, state)
    elif isinstance(game, Fortress):
        lines = _fortress_lines(state)
    else:
        lines = position_lines(state)
    return "\n".join([f"{game}: {headline(state)}", *lines])


def position_lines(state: State) -> list[str]:
    """Any game's position, a key to a line."""
    position = state.position()
    return [f"{key}: {json.dumps(value, ensure_ascii=False)}" for key, value in position.items()]


def _listed(seats: list[int]) -> str:
    return f"{', '.join(map(str, seats[:-1]))} and {seats[-1]}"


def _player(state: State, seat: int) -> str:
    return f"{'>' if seat == state.to_move else ' '} Player {seat}"


def _fortress_lines(state: State) -> list[str]:
    position, players = state.position(), state.game.num_players

    def dice(faces: Iterable[int]) -> str:
        return "".join(f"[{face}]" for face in faces).ljust(9)

    lines = []
    for seat in range(players):
        parts = [
            _player(state, seat),
            f"wall {dice(position['walls'][seat])}",
            f"monsters {dice(position['monsters'][seat])}",
        ]
        if "stakes" in position:
            parts.append(f"stake {position['stakes'][seat]:,}")
        parts.append("destroyed" if state.has_lost(seat) else f"attacks {(seat + 1) % players}")
        lines.append("  ".join(parts))
    return lines


def _fortify_lines(game: Fortify, state: State) -> list[str]:
    position = state.position()
    counters, forts = position["counters"], position["forts"]
    notes = {node: f"#{side}" for node, side in forts.items()}
    for seat, node in enumerate(counters):
        if node is not None:
            notes[node] = f"@{seat}{notes.get(node, '')}"
    owner = "team" if game.teams else "player"
    lines = ["", *text_map(game.board, notes), "", f"@ is a player's counter, # a {owner}'s fort."]
    for seat, node in enumerate(counters):
        side = game.sides[seat]
        team = f" (team {side})" if game.teams else ""
        absent = "destroyed" if seat in position["out"] else "not yet placed"
        held = ", ".join(name for name in forts if forts[name] == side) or "none"
        where = absent if node is None else f"on {node}"
        lines.append(f"{_player(state, seat)}{team}: {where}; forts: {held}")
    return lines
