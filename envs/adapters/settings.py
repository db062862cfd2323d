"""What can be read and changed while a single-learner env runs, alike in every interface."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from dicefort.envs.adapters.common import Renderer
from dicefort.envs.adapters.learner import LearnerBatch
from dicefort.support.arrays import Flags
from dicefort.support.errors import InputError


def _setting(name: str) -> Any:
    return property(
        lambda env: getattr(env.core, name), lambda env, value: env.core.change(name, value)
    )


class Settings:
    """A new `seat` holds from the next episode, and the rest at once."""

    core: LearnerBatch
    opponent, teammate, seat = _setting("opponent"), _setting("teammate"), _setting("seat")
    max_turns, on_illegal = _setting("max_turns"), _setting("on_illegal")

    def set_opponent(self, opponent: object) -> None:
        """A method, since `call` and `env_method` reach one through any wrappers and processes."""
        self.opponent = opponent


class SharedSettings(Settings):
    """Answers for each game of a batch, as if it were an env of its own."""

    _renderer: Renderer

    def action_masks(self) -> Flags:
        """Every learner's legal actions, in one array."""
        return self.core.masks().view(np.bool_)

    def _get(self, name: str, rows: Iterable[int]) -> list[Any]:
        if name == "game_state":
            return [self.core.state(row) for row in rows]
        if name == "seat":
            return [int(self.core.seats[row]) for row in rows]
        value = getattr(self, name)
        return [value for _ in rows]

    def _set(self, name: str, value: object, rows: Iterable[int]) -> None:
        if len(set(rows)) != self.core.size:
            raise InputError("the games of a batch share their attributes: set them for all")
        if name in {"game", "game_state", "layout", "render_mode", *self.core.game.options}:
            raise InputError(f"{name} is fixed when the env is made: make another to change it")
        setattr(self, name, value)

    def _call(self, name: str, rows: Iterable[int], *given: Any) -> list[Any]:
        rows = list(rows)
        if name == "action_masks":
            return list(self.action_masks()[rows])
        if name == "render":
            return [self._renderer.render(self.core.state(row)) for row in rows]
        if name == "get_wrapper_attr":
            return self._get(given[0], rows)
        if name not in ("set_opponent", "set_wrapper_attr"):
            raise AttributeError(f"the games of a batch have no method {name!r}")
        self._set("opponent" if name == "set_opponent" else given[0], given[-1], rows)
        return [None for _ in rows]
