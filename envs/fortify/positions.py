"""Fortify positions as JSON."""

from collections.abc import Mapping, Sequence
from typing import Any

from dicefort.envs.engine.bits import add_bit, has_bit
from dicefort.envs.engine.compile import kernel
from dicefort.envs.engine.rules import DIE, FACES, MOVER, NOBODY, PLAYERS, SIDES, count_legal
from dicefort.envs.fortify.boards import Board
from dicefort.envs.fortify.layout import (
    BOARDS,
    COUNTERS,
    DESTROYED,
    PLACING,
    ROLL,
    SUDDEN_DEATH,
    board_at,
    forts_at,
    has_sudden_death,
    ruins_at,
    side_of,
    turns_left_at,
)
from dicefort.envs.fortify.rules import count_sides_left, mark_lost_sides, offer_places, offer_turn
from dicefort.support.arrays import Ints
from dicefort.support.checks import list_of, mapping_with, unknown, whole_number
from dicefort.support.errors import InputError


def board_index(config: Ints, state: Ints) -> int | None:
    """The place of the state's board among the game's; None until it is drawn."""
    index = int(state[board_at(config)]) if config[BOARDS] else 0
    return index if index >= 0 else None


def write_position(config: Ints, boards: Sequence[Board], state: Ints) -> dict[str, Any]:
    index = board_index(config, state)
    board, counters = boards[index or 0], state[COUNTERS : COUNTERS + config[PLAYERS]].tolist()
    position: dict[str, Any] = {"board": index} if config[BOARDS] else {}
    position |= {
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
    if has_sudden_death(config):
        position["ruins"] = [
            name for node, name in enumerate(board.nodes) if has_bit(state, ruins_at(config), node)
        ]
        position["turns_left"] = int(state[turns_left_at(config)])
    return position


def read_position(
    config: Ints, boards: Sequence[Board], position: object, state: Ints, scratch: Ints
) -> None:
    given = _with_known_keys(config, position)
    if config[BOARDS]:
        state[board_at(config)] = _read_board(boards, given.get("board"))
    board = boards[board_index(config, state) or 0]
    mover = state[MOVER] = whole_number("to_move", given["to_move"], 0, config[PLAYERS] - 1)
    placing = state[PLACING] = given["roll"] is None
    state[ROLL] = 0 if placing else whole_number("roll", given["roll"], 1, FACES)
    state[DIE] = 0
    forts = _read_forts(config, board, given.get("forts", {}), state)
    _read_counters(config, board, given, forts, state)
    if has_sudden_death(config):
        _read_ruins(config, board, given, forts, state)
    mark_lost_sides(config, state)
    if state[COUNTERS + mover] == DESTROYED:
        raise InputError(f"to_move is player {mover}, who is out")
    if count_sides_left(config, state) < 2:
        raise InputError("all sides but one are out, so the game is over")
    if placing and state[COUNTERS + mover] >= 0:
        raise InputError(f"roll is null, which means placing, but player {mover} has placed")
    if _offer_actions(config, state, scratch) == 0:
        raise InputError(f"player {mover} has no legal action with a roll of {state[ROLL]}")


def _with_known_keys(config: Ints, position: object) -> Mapping[str, Any]:
    optional = ["out", "forts", *["board"] * bool(config[BOARDS])]
    if has_sudden_death(config):
        optional += ["ruins", "turns_left"]
    elif isinstance(position, Mapping) and position.keys() & {"ruins", "turns_left"}:
        raise InputError(
            "the position has ruins or turns_left, but this game has none: they need sudden_death"
        )
    return mapping_with("the position", position, ["to_move", "roll", "counters"], optional)


def _read_board(boards: Sequence[Board], given: object) -> int:
    numbers = f"its number, from 0 to {len(boards) - 1}"
    if given is None:
        if len(boards) == 1:
            return 0
        raise InputError(f'the position names no board: give "board" {numbers}')
    if not isinstance(given, str):
        return whole_number("the position's board", given, 0, len(boards) - 1)
    named = [index for index, board in enumerate(boards) if board.name == given]
    if not named:
        raise unknown("board", given, {board.name for board in boards})
    if len(named) > 1:
        raise InputError(f"{len(named)} boards are named {given!r}: give {numbers}")
    return named[0]


def _read_ruins(
    config: Ints, board: Board, given: Mapping[str, Any], forts: dict[int, int], state: Ints
) -> None:
    names, most = list_of("ruins", given.get("ruins", [])), int(config[SUDDEN_DEATH])
    turns_left = whole_number("turns_left", given.get("turns_left", 0 if names else most), 0, most)
    if names and (turns_left or state[PLACING]):
        when = "counters are being placed" if state[PLACING] else f"turns_left is {turns_left}"
        raise InputError(f"the position has ruins, but sudden death has not begun: {when}")
    state[turns_left_at(config)] = turns_left
    for name in names:
        node = board.index(name)
        if has_bit(state, ruins_at(config), node):
            raise InputError(f"ruins lists {name!r} twice")
        if node in forts or node in state[COUNTERS : COUNTERS + config[PLAYERS]]:
            raise InputError(f"the ruin on {name!r} has a {'fort' if node in forts else 'counter'}")
        add_bit(state, ruins_at(config), node)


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
