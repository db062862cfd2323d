"""What every adapter shares: observation layouts, reset options and the call-order error."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.error import ResetNeeded

from dicefort.envs.core.game import Game
from dicefort.support.arrays import Floats, Masks
from dicefort.support.checks import one_of

MASK = "action_mask"
_OBSERVATION_KEYS = {"dict": "observation", "rllib": "observations", "box": None}


class ResetNeededError(ResetNeeded, RuntimeError):
    """An environment was used before `reset`, or stepped after its episode ended."""


class Layout:
    """`dict` and `rllib` put the mask beside the observation; `box` leaves it to `info`."""

    def __init__(self, name: str) -> None:
        self.name = one_of("layout", name, _OBSERVATION_KEYS)
        self.key = _OBSERVATION_KEYS[name]

    def space(self, game: Game) -> spaces.Space[Any]:
        box = observation_box(game)
        if self.key is None:
            return box
        return spaces.Dict({self.key: box, MASK: spaces.Box(0, 1, (game.num_actions,), np.int8)})

    def pack(self, observation: Floats, mask: Masks) -> Any:
        return observation if self.key is None else {self.key: observation, MASK: mask}


def observation_box(game: Game) -> spaces.Box:
    return spaces.Box(0, 1, (game.observation_size,), np.float32)


def position_in(options: Mapping[str, Any] | None) -> object:
    """The position among `reset`'s options. Wrappers and checkers pass other keys too."""
    if options is not None and not isinstance(options, Mapping):
        raise ValueError(f"reset's options must be a mapping, not {type(options).__name__}")
    return None if options is None else options.get("position")
