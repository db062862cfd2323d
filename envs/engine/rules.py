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
    """A game's functions, each marked with `rule`. They change `state` in place.

    - `start(config, state, key)` sets up a zeroed state.
    - `play(config, state, action, key)` makes a legal move. It returns 1 if the move counts as a
      turn, and 0 if not.
    - `land(config, state, face, scratch)` applies the waiting die's face, counted from 1.
    - `forfeit(config, state)` eliminates the mover.
    - `payoff(config, state, seat)` returns the seat's reward so far.
    - `observe(config, state, seat, out)` writes the seat's view into the zeroed float32 array
      `out`, as numbers from 0 to 1.
    - `draw(config, state, key)` returns the face that the waiting die shows. The default is fair.

    A `key` is random bits. Only what players cannot see may depend on the key of `start` or `play`.
    All visible chance goes through `land`, so that outcomes can be listed.
    """

    start: Callable[[Ints, Ints, int], None]
    play: Callable[[Ints, Ints, int, int], int]
    land: Callable[[Ints, Ints, int, Ints], None]
    forfeit: Callable[[Ints, Ints], None]
    payoff: Callable[[Ints, Ints, int], float]
    observe: Callable[[Ints, Ints, int, Floats], None]
    draw: Callable[[Ints, Ints, int], int] = fair_die


@rule
def right_of(config: Ints, seat: int) -> int:
    """Return the seat after `seat`, round the table of players in `config`."""
    return seat + 1 if seat + 1 < config[PLAYERS] else 0


@rule
def left_of(config: Ints, seat: int) -> int:
    """Return the seat before `seat`, round the table of players in `config`."""
    return seat - 1 if seat > 0 else config[PLAYERS] - 1


@rule
def allow(config: Ints, state: Ints, action: int) -> None:
    """Make `action` legal in `state`, a state of the game that has this `config`."""
    add_bit(state, config[LEGAL_AT], action)


@rule
def allow_nothing(config: Ints, state: Ints) -> None:
    """Clear the legal actions of `state`, a state of the game that has this `config`."""
    for word in range(config[LEGAL_WORDS]):
        state[config[LEGAL_AT] + word] = 0


@rule
def is_legal(config: Ints, state: Ints, action: int) -> bool:
    return has_bit(state, config[LEGAL_AT], action) == 1


@rule
def count_legal(config: Ints, state: Ints) -> int:
    """Return how many actions are legal in `state`, a state of the game that has this `config`."""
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
    """Mark `state`, a state of the game that has this `config`, as over.

    It then has no mover, no waiting die and no legal action. Set `state[OUT]` yourself.
    """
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
