"""What every adapter shares: layouts, render modes, reset options and the call-order error."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.error import ResetNeeded

from dicefort.envs.core.game import Game
from dicefort.envs.core.state import State
from dicefort.support.arrays import Floats, Masks
from dicefort.support.checks import one_of
from dicefort.support.errors import InputError

MASK = "action_mask"
ENV_OPTIONS = ("layout", "max_turns", "on_illegal", "render_mode")
RENDER_MODES = ["ansi", "rgb_array", "human"]
RENDER_FPS = 2
_OBSERVATION_KEYS = {"dict": "observation", "rllib": "observations"}


class ResetNeededError(ResetNeeded, RuntimeError):
    """An environment was used before `reset`, or stepped after its episode ended."""


class Layout:
    """`dict`, `rllib` and `graph` put the mask beside the observation; `box` leaves it out."""

    def __init__(self, name: str, game: Game) -> None:
        self.name, self.game = one_of("layout", name, [*_OBSERVATION_KEYS, "box", "graph"]), game
        self.has_mask = name != "box"

    def space(self) -> spaces.Space[Any]:
        game = self.game
        if self.name == "graph":
            blank = game.as_graph(np.zeros(game.observation_size), np.zeros(game.num_actions))
            return spaces.Dict(
                {key: spaces.Box(0, 1, part.shape, part.dtype.type) for key, part in blank.items()}
            )
        if not self.has_mask:
            return observation_box(game)
        masks = spaces.Box(0, 1, (game.num_actions,), np.int8)
        return spaces.Dict({_OBSERVATION_KEYS[self.name]: observation_box(game), MASK: masks})

    def pack(self, observation: Floats, mask: Masks) -> Any:
        """For one game, or for a batch."""
        if self.name == "graph":
            return self.game.as_graph(observation, mask)
        if self.has_mask:
            return {_OBSERVATION_KEYS[self.name]: observation, MASK: mask}
        return observation

    def pack_each(self, observations: Floats, masks: Masks) -> Iterable[Any]:
        """A batch, game by game."""
        if not self.has_mask:
            return observations
        batch = self.pack(observations, masks)
        return [{key: part[row] for key, part in batch.items()} for row in range(len(masks))]


class Renderer:
    """Drawing is imported at first use, so that training does not pay for it."""

    def __init__(self, modes: list[str] = RENDER_MODES) -> None:
        self._modes = modes
        self._window: Any = None

    def check(self, mode: str | None) -> str | None:
        return None if mode is None else one_of("render_mode", mode, self._modes)

    def render(self, state: State, mode: str | None) -> Any:
        from dicefort.envs import drawing

        self.check(mode)  # An env's `render_mode` may be set at any time.
        if mode == "ansi":
            return drawing.text(state)
        if mode == "rgb_array":
            return drawing.image(state)
        if mode == "human":
            from dicefort.envs.drawing.window import Window

            self._window = self._window or Window()
            self._window.show(drawing.image(state))
        return None

    def close(self) -> None:
        if self._window is not None:
            self._window.close()
            self._window = None


def observation_box(game: Game) -> spaces.Box:
    """It names its game, so that a model which keeps it can be refused on another board."""
    box = spaces.Box(0, 1, (game.observation_size,), np.float32)
    vars(box)["dicefort_game"] = game.name_and_options, str(game)
    return box


def position_in(options: Mapping[str, Any] | None) -> object:
    """The position among `reset`'s options. Wrappers and checkers pass other keys too."""
    if options is not None and not isinstance(options, Mapping):
        raise InputError(f"reset's options must be a mapping, not {type(options).__name__}")
    return None if options is None else options.get("position")
