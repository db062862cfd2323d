"""What the page is told, as JSON values. It draws these, and knows no rules of its own."""

from collections import Counter
from typing import Any

import numpy as np

from dicefort.envs.core.game import Game
from dicefort.envs.core.replay import Move, Replay
from dicefort.envs.core.state import Event, State
from dicefort.envs.core.tree import afterstates
from dicefort.envs.drawing.pieces import colour_of, mark
from dicefort.envs.fortify.boards import Board, layout
from dicefort.envs.fortify.game import Fortify
from dicefort.envs.fortress.game import Fortress
from dicefort.envs.fortress.layout import HIGHEST_WALL
from dicefort.evaluation.analysis import analyze
from dicefort.evaluation.win_chances import best_adviser
from dicefort.play.names import outcome, retell, seat_name, side_name
from dicefort.play.room import HeldTable
from dicefort.play.roster import PERSON
from dicefort.play.table import Table

Json = dict[str, Any]

_NODE_SPACING = 100
_WIDEST_MAP = 40 * _NODE_SPACING


def variant(game: Game) -> Json:
    """What stays the same throughout a game."""
    sides = [
        {
            "name": side_name(game, side),
            "colour": colour_of(side),
            "shape": np.round(mark(side, (0, 0), 1).points, 3).tolist(),
        }
        for side in range(game.num_sides)
    ]
    return {
        "game": game.name,
        "options": game.options,
        "title": str(game),
        "sides": sides,
        "seats": [
            {"name": seat_name(game, seat), "side": side} for seat, side in enumerate(game.sides)
        ],
        "map": _map(game.board) if isinstance(game, Fortify) else None,
    }


def _map(board: Board) -> Json:
    """Points with y down, scaled so that close nodes are about `_NODE_SPACING` apart."""
    points = np.array(layout(board)) * [1, -1]
    points -= points.min(axis=0)
    points /= points.max()
    gaps = np.linalg.norm(points[:, None] - points, axis=2) + 2 * np.eye(len(points))
    spacing = max(float(np.quantile(gaps.min(axis=1), 0.1)), _NODE_SPACING / _WIDEST_MAP)
    points = (points * _NODE_SPACING / spacing).round(1)
    return {
        "nodes": board.nodes,
        "points": points.tolist(),
        "lines": board.edges,
        "size": points.max(axis=0).tolist(),
    }


def progress(held: HeldTable, first: int) -> Json:
    """The table now, with its frames from `first` on. Frame 0 is the opening."""
    table, replay = held.table, held.table.replay
    frames = [_frame(move) for move in replay.moves[max(first - 1, 0) :]]
    if first == 0:
        state, events, _ = replay.opening
        frames.insert(0, _scene(state, events))
    state = replay.state
    return {
        "id": held.id,
        "revision": held.revision,
        "first": first,
        "frames": frames,
        "players": replay.players,
        "people": [name == PERSON for name in table.seats],
        "awaits": "person" if table.awaits_person else "agent" if table.awaits_agent else None,
        "choices": _choices(state, state.legal_actions()) if table.awaits_person else [],
        "can_undo": table.can_undo,
        "result": _result(replay) if table.is_finished else None,
    }


def hint(table: Table) -> Json:
    state, options, adviser = table.replay.state, table.hint(), best_adviser(table.game)
    chances = options.chances[:, state.to_move].tolist()
    return {
        "exact": adviser.exact,
        "basis": adviser.basis,
        "choices": [
            choice | {"chance": chance}
            for choice, chance in zip(_choices(state, options.actions), chances, strict=True)
        ],
    }


def review(table: Table) -> Json:
    told = analyze(table.replay).to_json()
    for reviewed, move in zip(told["moves"], table.replay.moves, strict=True):
        if reviewed["blunder"]:
            both = [move.action, reviewed["best_action"]]
            reviewed["played"], reviewed["better"] = _choices(move.before, both)
    return told


def _choices(state: State, actions: list[int]) -> list[Json]:
    """Each action with the event that it would begin with, which holds its path or its target."""
    game = state.game
    moved = afterstates(game, np.tile(state.array, (len(actions), 1)), np.array(actions))
    choices = []
    for action, after in zip(actions, moved, strict=True):
        event = game.narrate_move(state.array, action, after)[0]
        text = game.describe(action)
        if isinstance(game, Fortify) and event.kind == "place":
            text = f"place on {event.details['node']}"
        choices.append({**event.details, "action": action, "text": text, "kind": event.kind})
    return choices


def _scene(state: State, events: list[Event]) -> Json:
    """A position and what led to it. Another game's position may have any keys at all."""
    game, position = state.game, state.position()
    return {
        "position": position,
        "to_move": state.to_move,
        "roll": position["roll"] if isinstance(game, Fortify) else None,
        "events": [
            {**event.details, "kind": event.kind, "seat": event.seat, "text": retell(game, event)}
            for event in events
        ],
    }


def _frame(move: Move) -> Json:
    frame = _scene(move.after, move.events)
    if isinstance(move.before.game, Fortress):
        faces = move.events[0].details
        return frame | {
            "clash": [
                _fighter(move, move.seat, faces["monster"]),
                _fighter(move, faces["target_seat"], faces["target"]),
            ]
        }
    return frame


def _fighter(move: Move, seat: int, face: int) -> Json:
    """What became of one of the two dice in a Fortress move."""
    fighter = {"seat": seat, "face": face}
    if move.events[0].kind != "fight":
        return fighter | {"fate": "gone"}
    before, after = (
        Counter(state.position()["monsters"][seat]) for state in (move.before, move.after)
    )
    (became,) = after - (before - Counter([face]))
    rolled = any(event.kind == "roll" and event.seat == seat for event in move.events)
    fate = "re-rolled" if rolled else "stays" if became == face else "grows"
    return fighter | {"fate": fate, "became": became}


def _result(replay: Replay) -> Json:
    game, state = replay.game, replay.state
    seats = range(game.num_players)
    result: Json = {
        "headline": outcome(replay),
        "winners": [seat for seat in seats if state.is_over and not state.has_lost(seat)],
    }
    if isinstance(game, Fortress) and game.gambling:
        result["coins"] = [round(each * HIGHEST_WALL * game.stake_unit) for each in state.returns()]
    return result
