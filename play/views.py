"""What the page is told, as JSON values. It draws these, and knows no rules of its own."""

import numpy as np

from dicefort.envs.core.built_in import BUILT_IN
from dicefort.envs.core.game import Game
from dicefort.envs.core.replay import Move, Replay
from dicefort.envs.core.state import Event, State
from dicefort.envs.core.table_view import Json
from dicefort.envs.core.tree import afterstates
from dicefort.envs.drawing import svg
from dicefort.envs.drawing.pieces import colour_of, mark
from dicefort.evaluation.analysis import analyze
from dicefort.evaluation.win_chances import best_value_function
from dicefort.play.names import outcome, retell, seat_name, side_name, stand_in
from dicefort.play.room import HeldTable
from dicefort.play.roster import PERSON
from dicefort.play.table import Table

_TIE = 1e-6


def seating(game: Game) -> Json:
    """The names, colours and shapes of the sides, and the names of the seats."""
    sides = [
        {
            "name": side_name(game, side),
            "colour": colour_of(side),
            "shape": np.round(mark(side, (0, 0), 1).points, 3).tolist(),
        }
        for side in range(game.num_sides)
    ]
    seats = [{"name": seat_name(game, seat), "side": side} for seat, side in enumerate(game.sides)]
    return {"sides": sides, "seats": seats}


def variant(game: Game) -> Json:
    """What stays the same throughout a game."""
    return {
        "game": game.name,
        "options": game.options,
        "title": str(game),
        **seating(game),
        "map": None,
        **game.hooks.table.variant(game),
    }


def summary(held: HeldTable) -> Json:
    return {"id": held.id, "title": str(held.table.game), "moves": len(held.table.replay.moves)}


def progress(held: HeldTable, first: int) -> Json:
    """The table now, with its frames from `first` on. Frame 0 is the opening."""
    table, replay = held.table, held.table.replay
    frames = [_frame(move) for move in replay.moves[max(first - 1, 0) :]]
    if first == 0:
        frames.insert(0, _scene(replay.opening.state, replay.opening.events))
    state = replay.state
    return {
        "id": held.id,
        "revision": held.revision,
        "first": first,
        "frames": frames,
        "players": replay.players if table.is_finished else table.seats,
        "notices": [
            stand_in(seat_name(table.game, seat), name) for seat, name in table.absent.items()
        ],
        "people": [name == PERSON for name in table.seats],
        "awaits": "person" if table.awaits_person else "agent" if table.awaits_agent else None,
        "choices": _choices(state, state.legal_actions()) if table.awaits_person else [],
        "cure": table.game.hooks.table.cure(table.game) if table.has_stalled else None,
        "can_undo": table.can_undo,
        "result": _result(replay) if table.is_finished else None,
    }


def whole(held: HeldTable) -> Json:
    game = held.table.game
    return variant(game) | game.hooks.table.opening(held.table.replay.state) | progress(held, 0)


def hint(table: Table) -> Json:
    state, options = table.replay.state, table.hint()
    value_function = best_value_function(table.game)
    coins = table.game.hooks.table.coins(table.game)
    values, chances = options.values[:, state.to_move], options.chances[:, state.to_move]
    is_best = (abs(values - values[0]) < _TIE) & (options.wins == options.wins[0])
    choices = _choices(state, options.actions)
    for rank, choice in enumerate(choices):
        choice.update(chance=chances[rank], wins=bool(options.wins[rank]), best=bool(is_best[rank]))
        if coins:
            choice["coins"] = coins * values[rank]
    return {"exact": value_function.exact, "basis": value_function.basis, "choices": choices}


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
        choice = {"action": action, "text": state.describe(action), "kind": event.kind}
        choices.append(event.details | choice | game.hooks.table.choice(event))
    return choices


def _scene(state: State, events: list[Event]) -> Json:
    """A position and what led to it. Another game's position may have any keys at all."""
    game = state.game
    is_drawn_here = game.hooks.picture and game.name not in BUILT_IN  # The page draws those.
    return {
        "position": state.position(),
        "to_move": state.to_move,
        "roll": None,
        "pot": game.hooks.table.pot(state, lambda seat: seat_name(game, seat)),
        "picture": svg(state) if is_drawn_here else None,
        **game.hooks.table.position(state),
        "events": [
            {**event.details, "kind": event.kind, "seat": event.seat, "text": retell(game, event)}
            for event in events
        ],
    }


def _frame(move: Move) -> Json:
    return _scene(move.after, move.events) | move.before.game.hooks.table.move(move)


def _result(replay: Replay) -> Json:
    game, state = replay.game, replay.state
    seats = range(game.num_players)
    return {
        "headline": outcome(replay),
        "winners": [seat for seat in seats if state.is_over and not state.has_lost(seat)],
        **game.hooks.table.result(game, state),
    }
