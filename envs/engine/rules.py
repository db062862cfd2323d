"""What a game gives the engine: a few compiled functions over two flat integer arrays.

`config` holds what never changes, and `state` one position. Both begin with the fields below;
the game's own follow. A state ends with the set of legal actions, and a checksum that rules leave
alone. Equal positions must have equal arrays, since states are compared and hashed as they are.

A state is at a *decision*, *rolling* (a die must land first), or *over*.
"""

from collections.abc import Callable
from typing import NamedTuple

from dicefort.envs.engine.bits import add_bit, count_members, has_bit, nth_member
from dicefort.envs.engine.compile import rule
from dicefort.envs.engine.dice import below
from dicefort.support.arrays import Floats, Ints

# Fields of every config.
PLAYERS = 0
SIDES = 1  # Seat `i` is on side `i % sides`.
LEGAL_AT = 2  # Where a state's set of legal actions begins.
LEGAL_WORDS = 3
ACTIONS = 4
OBSERVATION_SIZE = 5
CONFIG_HEADER = 6

# Fields of every state.
MOVER = 0  # NOBODY once the game is over.
DIE = 1  # The number of faces of the die that must land next, or 0.
OUT = 2  # A bit for each seat whose side has lost.
STATE_HEADER = 3

NOBODY = -1
FACES = 6


@rule
def fair_die(config: Ints, state: Ints, key: int) -> int:
    return 1 + below(key, state[DIE])


class Rules(NamedTuple):
    """A game's functions, each decorated with `rule`. They change `state` in place.

    A `key` is random bits. Only what players cannot see may depend on the key of `start` or
    `play`; all visible chance goes through `land`, so that outcomes can be listed.
    """

    start: Callable[[Ints, Ints, int], None]
    """`(config, state, key)`: set up a zeroed state."""
    play: Callable[[Ints, Ints, int, int], int]
    """`(config, state, action, key)`: make a legal move; return 1 if it counts as a turn."""
    land: Callable[[Ints, Ints, int, Ints], None]
    """`(config, state, face, scratch)`: the waiting die shows `face`, counted from 1."""
    forfeit: Callable[[Ints, Ints], None]
    """`(config, state)`: eliminate the mover."""
    payoff: Callable[[Ints, Ints, int], float]
    """`(config, state, seat)`: the seat's reward so far."""
    observe: Callable[[Ints, Ints, int, Floats], None]
    """`(config, state, seat, out)`: write the seat's view, from 0 to 1, into zeroed `out`."""
    draw: Callable[[Ints, Ints, int], int] = fair_die
    """`(config, state, key)`: the face that the waiting die shows."""


@rule
def right_of(config: Ints, seat: int) -> int:
    return seat + 1 if seat + 1 < config[PLAYERS] else 0


@rule
def left_of(config: Ints, seat: int) -> int:
    return seat - 1 if seat > 0 else config[PLAYERS] - 1


@rule
def allow(config: Ints, state: Ints, action: int) -> None:
    add_bit(state, config[LEGAL_AT], action)


@rule
def allow_nothing(config: Ints, state: Ints) -> None:
    for word in range(config[LEGAL_WORDS]):
        state[config[LEGAL_AT] + word] = 0


@rule
def is_legal(config: Ints, state: Ints, action: int) -> bool:
    return has_bit(state, config[LEGAL_AT], action) == 1


@rule
def count_legal(config: Ints, state: Ints) -> int:
    return count_members(state, config[LEGAL_AT], config[LEGAL_WORDS])


@rule
def nth_legal(config: Ints, state: Ints, rank: int) -> int:
    return nth_member(state, config[LEGAL_AT], config[LEGAL_WORDS], rank)


@rule
def random_legal(config: Ints, state: Ints, key: int) -> int:
    """A uniformly chosen legal action; 0 where there is none."""
    choices = count_legal(config, state)
    return nth_legal(config, state, below(key, choices)) if choices else 0


@rule
def end_game(config: Ints, state: Ints) -> None:
    state[MOVER] = NOBODY
    state[DIE] = 0
    allow_nothing(config, state)


@rule
def copy_state(source: Ints, target: Ints) -> None:
    for word in range(len(source)):
        target[word] = source[word]


@rule
def same_state(first: Ints, second: Ints) -> bool:
    difference = 0
    for word in range(len(first)):
        difference |= first[word] ^ second[word]
    return difference == 0
