"""What a Fortify player sees (version 0). Seats and sides run from the observer's to the right.

In order: a plane of nodes for each seat's counter, and one for each side's forts; the roll,
one-hot; whether counters are being placed; and for each seat whether it is to move, then whether
it is destroyed.

Sudden death adds a plane of ruins, and the fraction of its turns that are left. Many boards add a
plane of the nodes that exist, and whether a line joins each pair: (1, 0), (2, 0), (2, 1), (3, 0)...
"""

from dicefort.envs.engine.bits import write_flags
from dicefort.envs.engine.compile import rule
from dicefort.envs.engine.rules import FACES, MOVER, PLAYERS, SIDES, right_of
from dicefort.envs.fortify.layout import (
    BOARDS,
    COUNTERS,
    DESTROYED,
    NODES,
    OWN_NODES,
    PLACING,
    ROLL,
    SUDDEN_DEATH,
    board_at,
    board_flags_at,
    board_start,
    count_pairs,
    forts_at,
    has_sudden_death,
    ruins_at,
    side_of,
    turns_left_at,
)
from dicefort.support.arrays import Floats, Ints


@rule
def sections(players: int, sides: int, nodes: int) -> tuple[int, int, int, int, int, int]:
    """Where the forts, roll, placing flag, movers and destroyed seats begin, and where they end."""
    forts = players * nodes
    roll = forts + sides * nodes
    placing = roll + FACES
    movers = placing + 1
    destroyed = movers + players
    return forts, roll, placing, movers, destroyed, destroyed + players


@rule
def added_sections(first: int, nodes: int, ruins: bool, lines: bool) -> tuple[int, int, int, int]:
    """Where the turns left, the nodes that exist and the lines begin, and the observation's size.

    The ruins begin at `first`, the end of `sections`. What the game lacks takes no room.
    """
    turns_left = first + nodes * ruins
    existing = turns_left + ruins
    pairs = existing + nodes * lines
    return turns_left, existing, pairs, pairs + count_pairs(nodes) * lines


@rule
def _observe_added(config: Ints, state: Ints, first: int, out: Floats) -> None:
    turns_left, existing, pairs, _ = added_sections(
        first, config[NODES], has_sudden_death(config), config[BOARDS] > 0
    )
    if has_sudden_death(config):
        write_flags(state, ruins_at(config), out[first:turns_left])
        out[turns_left] = state[turns_left_at(config)] / max(config[SUDDEN_DEATH], 1)
    if config[BOARDS] and state[board_at(config)] >= 0:
        board = config[board_start(config, state) :]
        last = pairs + count_pairs(board[OWN_NODES])
        write_flags(board, board_flags_at(board), out[existing:last])


@rule
def observe(config: Ints, state: Ints, seat: int, out: Floats) -> None:
    nodes = config[NODES]
    forts, roll, placing, movers, destroyed, end = sections(config[PLAYERS], config[SIDES], nodes)
    for place in range(config[PLAYERS]):
        node = state[COUNTERS + seat]
        if node >= 0:
            out[place * nodes + node] = 1
        if place < config[SIDES]:
            side_forts = forts_at(config, side_of(config, seat))
            plane = forts + place * nodes
            write_flags(state, side_forts, out[plane : plane + nodes])
        out[movers + place] = seat == state[MOVER]
        out[destroyed + place] = node == DESTROYED
        seat = right_of(config, seat)
    if state[ROLL]:
        out[roll + state[ROLL] - 1] = 1
    out[placing] = state[PLACING]
    _observe_added(config, state, end, out)
