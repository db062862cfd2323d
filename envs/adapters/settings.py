"""What can be read and changed while a single-learner env runs, alike in every interface."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from dicefort.envs.adapters.common import Renderer
from dicefort.envs.adapters.learner import LearnerBatch
from dicefort.envs.adapters.mixtures import Player
from dicefort.support.arrays import Flags, Ints
from dicefort.support.errors import InputError


def _setting(name: str, meaning: str) -> Any:
    def read(env: "Settings") -> object:
        value = getattr(env.core, name)
        return value.given if isinstance(value, Player) else value

    return property(read, lambda env, value: env._change(name, value), doc=meaning)


class Settings:
    """A new `seat` holds from the next episode, and the rest at once."""

    core: LearnerBatch
    opponent = _setting("opponent", "The agent, or dict of agents to weights, for the other sides.")
    teammate = _setting("teammate", "The agent for the learner's team, or None for the opponent.")
    seat = _setting("seat", "The learner's seat, or None if it is drawn for each episode.")
    max_turns = _setting("max_turns", "The number of turns after which a game is truncated.")
    on_illegal = _setting("on_illegal", 'What illegal actions do: "auto", "forfeit" or "raise".')

    def set_opponent(self, opponent: object) -> None:
        """Play against `opponent` from the next move on: an agent, or a dict of agents to weights.

        Unlike an attribute, this method can be reached through wrappers and processes, with `call`
        or `env_method`.
        """
        self.opponent = opponent

    def _change(self, name: str, value: object) -> None:
        self.core.change(name, value)


class SharedSettings(Settings):
    """Answers for each game of a batch, as if it were an env of its own."""

    render_mode: str | None
    _renderer: Renderer

    @property
    def states(self) -> Ints:
        """A new array of each game's state row, which solvers, simulators and searches take."""
        return self.core.states(np.arange(self.core.size))

    def action_masks(self) -> Flags:
        """Return the learners' legal actions, as booleans of shape (num_envs, num_actions)."""
        return self.core.masks().view(np.bool_)

    def _get(self, name: str, rows: Iterable[int]) -> list[Any]:
        if name == "game_state":
            return [self.core.state(row) for row in self._check(rows)]
        if name == "states":
            return list(self.states[self._check(rows)])
        if name == "seat":
            return [int(self.core.seats[row]) for row in self._check(rows)]
        value = getattr(self, name)
        return [value for _ in self._check(rows)]

    def _set(self, name: str, value: object, rows: Iterable[int]) -> None:
        if len(set(self._check(rows))) != self.core.size:
            raise InputError("the games of a batch share their attributes: set them for all")
        fixed = {"game", "game_state", "states", "layout", "render_mode"}
        if name in fixed or name in self.core.game.options:
            raise InputError(f"{name} is fixed when the env is made: make another to change it")
        setattr(self, name, value)

    def _call(self, method: str, rows: Iterable[int], /, *given: Any, **named: Any) -> list[Any]:
        games = self._check(rows)

        def set_for_all(name: str, value: object, *, force: bool = True) -> list[bool]:
            if is_set := force or hasattr(self, name):
                self._set(name, value, games)
            return [is_set for _ in games]

        def has(name: str) -> list[bool]:
            return [name in ("game_state", "states") or hasattr(self, name) for _ in games]

        methods: dict[str, Callable[..., list[Any]]] = {
            "action_masks": lambda: list(self.action_masks()[games]),
            "render": lambda: [self._render(row) for row in games],
            "get_wrapper_attr": lambda name: self._get(name, games),
            "has_wrapper_attr": has,
            "set_wrapper_attr": set_for_all,
            "set_opponent": lambda opponent: [None for _ in set_for_all("opponent", opponent)],
        }
        if method not in methods:
            raise AttributeError(f"the games of a batch have no method {method!r}")
        return methods[method](*given, **named)

    def _render(self, row: int) -> Any:
        return self._renderer.render(self.core.state(row), self.render_mode)

    def _check(self, rows: Iterable[int]) -> list[int]:
        """As in a list of envs, a negative index counts from the end."""
        games = range(self.core.size)
        return [games[row] for row in rows]
