"""What a Fortify player sees (version 0). Seats and sides run from the observer's to the right.

In order: a plane of nodes for each seat's counter, and one for each side's forts; the roll,
one-hot; whether counters are being placed; and for each seat whether it is to move, then whether
it is destroyed.
"""

from dicefort.envs.engine.bits import write_flags
from dicefort.envs.engine.compile import rule
from dicefort.envs.engine.rules import FACES, MOVER, PLAYERS, SIDES, right_of
from dicefort.envs.fortify.layout import (
    COUNTERS,
    DESTROYED,
    NODES,
    PLACING,
    ROLL,
    forts_at,
    side_of,
)
from dicefort.support.arrays import Floats, Ints


@rule
def sections(players: int, sides: int, nodes: int) -> tuple[int, int, int, int, int, int]:
    """Where the forts, roll, placing flag, movers and destroyed seats begin, and the size."""
    forts = players * nodes
    roll = forts + sides * nodes
    placing = roll + FACES
    movers = placing + 1
    destroyed = movers + players
    return forts, roll, placing, movers, destroyed, destroyed + players


@rule
def observe(config: Ints, state: Ints, seat: int, out: Floats) -> None:
    nodes = config[NODES]
    forts, roll, placing, movers, destroyed, _ = sections(config[PLAYERS], config[SIDES], nodes)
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
