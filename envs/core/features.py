"""Features: the facts of a state that a sparse network reads, as a short list of numbers."""

import functools
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dicefort.envs.core.game import Game
from dicefort.envs.engine.compile import rule
from dicefort.envs.engine.rules import OBSERVATION_SIZE, Rules
from dicefort.support.arrays import Floats, Ints
from dicefort.support.errors import InputError

Axis = int | Sequence[str]
"""A length, or a name for each entry."""
Known = tuple[tuple[int, int], ...]

# Fields of `FeatureList.counts`.
LENGTH = 0
FEATURES = 1


class FeatureList(NamedTuple):
    indices: NDArray[np.uint32]
    weights: Floats
    counts: Ints


@rule
def add_feature(out: FeatureList, index: int, weight: float) -> None:
    """Add the feature numbered `index` to the list `out`, with `weight` as its value.

    Call this from the `write` rule of your `Features`, which is given `out`.
    """
    length = np.uint64(out.counts[LENGTH])
    if length >= np.uint64(len(out.indices)) or np.uint64(index) >= np.uint64(out.counts[FEATURES]):
        raise InputError("a game listed more features than `most`, or one outside its tables")
    out.indices[length], out.weights[length] = index, weight
    out.counts[LENGTH] += 1


@rule
def _any_reward(config: Ints, state: Ints, seat: int) -> tuple[float, float]:
    return -1.0, 1.0


@dataclass(frozen=True)
class Features:
    """The facts of a state that a sparse network reads, in place of the observation.

    - `write(config, state, seat, scratch, out)` is a rule that calls `add_feature` for each fact
      that the seat sees.
    - `tables` maps names to shapes, as in `{"scores": [101, 101], "turn": [2]}`. Features are
      numbered table by table, row-major. An axis may be a list of names in place of a length, and
      weights then move between variants by name.
    - `most` is the most features that `write` adds for one state.
    - `version` is recorded in checkpoints. Raise it whenever a feature's meaning changes.
    - `before_roll` says that `write` can also read the state right after a move, before its dice.
    - `bounds(config, state, seat)` is a rule that returns the least and the most that the seat can
      end with. The default is -1 and 1.
    - `scratch` is an int64 array of constants or working memory. Each thread gets its own copy.
    - `known` lists (field, value) pairs of the config for which `write` is compiled specially.
    - `in_tensors` is the "module:name" of a torch module that finds the same features from
      observations.
    """

    write: Callable[[Ints, Ints, int, Ints, FeatureList], None]
    tables: Mapping[str, Sequence[Axis]]
    most: int
    version: int = 1
    before_roll: bool = False
    bounds: Callable[[Ints, Ints, int], tuple[float, float]] = _any_reward
    scratch: Ints = field(default_factory=lambda: np.zeros(0, np.int64))
    known: Known = ()
    in_tensors: str | None = None

    @functools.cached_property
    def size(self) -> int:
        """The number of features in all the tables."""
        return table_starts(self.tables)[-1]

    def new_list(self, states: int = 1) -> FeatureList:
        """Return an empty list, for `write`, with room for the features of `states` states."""
        room = states * self.most
        counts = np.array([0, self.size])
        return FeatureList(np.empty(room, np.uint32), np.empty(room, np.float32), counts)


def table_shape(axes: Sequence[Axis]) -> tuple[int, ...]:
    return tuple(axis if isinstance(axis, int) else len(axis) for axis in axes)


def table_starts(tables: Mapping[str, Sequence[Axis]]) -> list[int]:
    """The first feature of each table, and then the number of features."""
    sizes = (math.prod(table_shape(axes)) for axes in tables.values())
    starts: list[int] = np.cumsum([0, *sizes]).tolist()
    return starts


def observation_features(game: Game, with_reward: bool) -> Features:
    """The default: the observation's entries that are not 0, and perhaps the reward so far."""
    size = game.observation_size
    tables = {"observation": [size]} | ({"reward": [1]} if with_reward else {})
    return Features(_observing(game.rules), tables, size + 1, game.observation_version)


@functools.cache
def _observing(rules: Rules) -> Callable[[Ints, Ints, int, Ints, FeatureList], None]:
    observe, payoff = rules.observe, rules.payoff

    @rule
    def write(config: Ints, state: Ints, seat: int, scratch: Ints, out: FeatureList) -> None:
        size, length = config[OBSERVATION_SIZE], out.counts[LENGTH]
        # Observed into the list's free end, and then closed up, with no branch to mispredict.
        seen = out.weights[length : length + size + 1]
        for index in range(size):
            seen[index] = 0
        observe(config, state, seat, seen[:size])
        seen[size] = payoff(config, state, seat)
        for index in range(out.counts[FEATURES]):
            weight = seen[index]
            out.indices[np.uint64(length)], out.weights[np.uint64(length)] = index, weight
            length += weight != 0
        out.counts[LENGTH] = length

    return write
