"""Several players with weights, of whom an environment draws one for each episode."""

import math
import reprlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np

from dicefort.envs.core.opponents import Opponent
from dicefort.envs.engine.compile import kernel
from dicefort.envs.engine.dice import KEY_BITS, branch
from dicefort.support.arrays import Doubles, Ints
from dicefort.support.errors import InputError

_FRACTION_BITS = 53  # What a double holds, so that no draw rounds up to 1.


@dataclass(frozen=True, eq=False)
class Mixture:
    """It knows nothing of any game under way: a draw is a function of the episode's key."""

    agents: tuple[Opponent, ...]
    weights: tuple[float, ...]

    def draw(self, keys: Ints, stream: int) -> Ints:
        """An agent's index for each key. The draws of different streams are independent."""
        drawn = np.empty(len(keys), np.int64)
        _draw(keys, stream, self._cumulative, drawn)
        return drawn

    def reseed(self, seed: int) -> None:
        for index, agent in enumerate(self.agents):
            agent.reseed(seed + index)

    @property
    def given(self) -> dict[object, float]:
        return {
            agent.given: weight for agent, weight in zip(self.agents, self.weights, strict=True)
        }

    @cached_property
    def _cumulative(self) -> Doubles:
        sums = np.cumsum(np.array(self.weights) / max(self.weights))
        cumulative: Doubles = sums / sums[-1]
        return cumulative


Player = Opponent | Mixture


def load_mixture(weights: Mapping[Any, Any], load: Callable[[object], Opponent]) -> Mixture:
    """The weights are checked first, since loading an agent can be slow."""
    for agent, weight in weights.items():
        is_number = isinstance(weight, Real) and not isinstance(weight, bool)
        if not (is_number and 0 <= weight < math.inf):
            raise InputError(
                f"a mixture maps each agent to its weight, a finite number of 0 or more, "
                f"but {agent!r} has {reprlib.repr(weight)}"
            )
    if not any(weights.values()):
        raise InputError("a mixture needs at least one agent with a weight above 0")
    return Mixture(tuple(map(load, weights)), tuple(map(float, weights.values())))


@kernel
def _draw(keys: Ints, stream: int, cumulative: Doubles, drawn: Ints) -> None:
    for entry in range(len(keys)):
        bits = branch(keys[entry], stream) >> (KEY_BITS - _FRACTION_BITS)
        index = 0
        while cumulative[index] <= bits / (1 << _FRACTION_BITS):
            index += 1
        drawn[entry] = index
