"""Fortify positions as JSON."""

from collections.abc import Mapping
from typing import Any

from dicefort.envs.engine.bits import add_bit, has_bit
from dicefort.envs.engine.compile import kernel
from dicefort.envs.engine.rules import DIE, FACES, MOVER, NOBODY, PLAYERS, SIDES, count_legal
from dicefort.envs.fortify.boards import Board
from dicefort.envs.fortify.layout import COUNTERS, DESTROYED, PLACING, ROLL, forts_at, side_of
from dicefort.envs.fortify.rules import count_sides_left, mark_lost_sides, offer_places, offer_turn
from dicefort.support.arrays import Ints
from dicefort.support.checks import list_of, mapping_with, whole_number
from dicefort.support.errors import InputError


def write_position(config: Ints, board: Board, state: Ints) -> dict[str, Any]:
    counters = state[COUNTERS : COUNTERS + config[PLAYERS]].tolist()
    return {
        "to_move": None if state[MOVER] == NOBODY else int(state[MOVER]),
        "roll": int(state[ROLL]) or None,
        "counters": [board.nodes[node] if node >= 0 else None for node in counters],
        "out": [seat for seat, node in enumerate(counters) if node == DESTROYED],
        "forts": {
            name: side
            for node, name in enumerate(board.nodes)
            for side in range(config[SIDES])
            if has_bit(state, forts_at(config, side), node)
        },
    }


def read_position(config: Ints, board: Board, position: object, state: Ints, scratch: Ints) -> None:
    given = mapping_with(
        "the position", position, ["to_move", "roll", "counters"], ["out", "forts"]
    )
    mover = state[MOVER] = whole_number("to_move", given["to_move"], 0, config[PLAYERS] - 1)
    placing = state[PLACING] = given["roll"] is None
    state[ROLL] = 0 if placing else whole_number("roll", given["roll"], 1, FACES)
    state[DIE] = 0
    forts = _read_forts(config, board, given.get("forts", {}), state)
    _read_counters(config, board, given, forts, state)
    mark_lost_sides(config, state)
    if state[COUNTERS + mover] == DESTROYED:
        raise InputError(f"to_move is player {mover}, who is out")
    if count_sides_left(config, state) < 2:
        raise InputError("all sides but one are out, so the game is over")
    if placing and state[COUNTERS + mover] >= 0:
        raise InputError(f"roll is null, which means placing, but player {mover} has placed")
    if _offer_actions(config, state, scratch) == 0:
        raise InputError(f"player {mover} has no legal action with a roll of {state[ROLL]}")


def _read_forts(config: Ints, board: Board, forts: object, state: Ints) -> dict[int, int]:
    if not isinstance(forts, Mapping):
        raise InputError("forts must map node names to sides")
    sides = {
        board.index(name): whole_number(
            f"the side of the fort on {name!r}", side, 0, config[SIDES] - 1
        )
        for name, side in forts.items()
    }
    for node, side in sides.items():
        add_bit(state, forts_at(config, side), node)
    return sides


def _read_counters(
    config: Ints, board: Board, given: Mapping[str, Any], forts: dict[int, int], state: Ints
) -> None:
    players = int(config[PLAYERS])
    out = [
        whole_number("a seat in out", seat, 0, players - 1)
        for seat in list_of("out", given.get("out", []))
    ]
    if len(set(out)) < len(out):
        raise InputError("out lists a seat twice")
    taken: set[int] = set()
    for seat, name in enumerate(list_of("counters (one a player)", given["counters"], players)):
        if name is None:
            if seat in out:
                state[COUNTERS + seat] = DESTROYED
            elif not state[PLACING]:
                raise InputError(
                    f"player {seat} has no counter, yet is not out and placing is over"
                )
            continue
        node = state[COUNTERS + seat] = board.index(name)
        if seat in out:
            raise InputError(f"player {seat} is out, but has a counter on {name!r}")
        if node in taken:
            raise InputError(f"two counters share node {name!r}")
        if node in forts and forts[node] != side_of(config, seat):
            raise InputError(f"player {seat}'s counter stands on an enemy fort on {name!r}")
        taken.add(node)


@kernel
def _offer_actions(config: Ints, state: Ints, scratch: Ints) -> int:
    if state[PLACING]:
        offer_places(config, state)
    else:
        offer_turn(config, state, scratch)
    return count_legal(config, state)
