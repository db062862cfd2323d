"""Where Fortress keeps things in its config, its state and its action numbers."""

from dicefort.envs.engine.compile import rule
from dicefort.envs.engine.rules import CONFIG_HEADER, FACES, STATE_HEADER

DICE_EACH = 6
WALL_DICE = 3
HIGHEST_WALL = WALL_DICE * FACES

# Config.
STAKE_UNIT = CONFIG_HEADER  # 0 with no money at stake.
LOADED = CONFIG_HEADER + 1
BAG = CONFIG_HEADER + 2
THRESHOLDS = CONFIG_HEADER + 3  # With loaded dice: each player's cumulative chance of each face.

# State: four fields a seat, then what `loaded` tracks.
_SEAT_FIELDS = 4
_SEAT_BITS = 7  # Masking a seat shows the compiler that its indices cannot be negative.

# Actions.
WALL = 0
MONSTER = 1
ACTIONS_PER_MONSTER = 2 * FACES
NUM_ACTIONS = FACES * ACTIONS_PER_MONSTER


@rule
def wall_at(seat: int) -> int:
    return STATE_HEADER + _SEAT_FIELDS * (seat & _SEAT_BITS)


@rule
def monsters_at(seat: int) -> int:
    return wall_at(seat) + 1


@rule
def in_air_at(seat: int) -> int:
    """How many of the seat's dice are being rolled."""
    return wall_at(seat) + 2


@rule
def stake_at(seat: int) -> int:
    return wall_at(seat) + 3


@rule
def seats_end(players: int) -> int:
    return wall_at(players)


@rule
def split_action(action: int) -> tuple[int, int, int]:
    """The attacking monster's face, the kind of target, and the target's face."""
    group, target = divmod(max(action, 0), FACES)  # Dividing is cheaper with the sign known.
    return group // 2 + 1, group % 2, target + 1
