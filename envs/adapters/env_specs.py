"""Keeping an env's `spec` true as its settings change, since tools remake an env from it."""

import copy
import os
from collections.abc import Iterator, Mapping
from dataclasses import fields
from typing import Any

from gymnasium.envs.registration import EnvSpec

from dicefort.envs.adapters.mixtures import Mixture
from dicefort.envs.adapters.settings import Settings

_SET_BY_WRAPPERS = (
    "additional_wrappers",
    "max_episode_steps",
    "order_enforce",
    "disable_env_checker",
)


class _FollowingSpec(EnvSpec):
    """A wrapper's `spec` is a deep copy with the wrapper entered in it, which it then keeps.

    The env cannot reach its wrappers, so such a copy adds itself to `followers`, the specs that
    the env updates. Any other copy stays as it was made.
    """

    followers: list[EnvSpec] | None = None  # Until `_following` has made the spec.

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(name, value)
        followers = self.followers
        if followers and name in _SET_BY_WRAPPERS and all(each is not self for each in followers):
            followers.append(self)

    def __deepcopy__(self, memo: dict[int, Any]) -> EnvSpec:
        followers = self.followers or []
        # The list is in `memo` only when the whole env is being copied.
        return _following(copy.deepcopy(_fields_of(self), memo), memo.get(id(followers), followers))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, EnvSpec) and _fields_of(self) == _fields_of(other)


def _fields_of(spec: EnvSpec) -> dict[str, Any]:
    return {field.name: getattr(spec, field.name) for field in fields(spec) if field.init}


def _following(values: dict[str, Any], followers: list[EnvSpec]) -> EnvSpec:
    spec = _FollowingSpec(**values)
    spec.followers = followers
    return spec


def _as_recorded(given: object, in_use: object) -> object:
    """A model may go on learning, so the spec gets the snapshot that the env plays against."""
    if isinstance(given, Mapping) and isinstance(in_use, Mixture):
        return dict(zip(map(_as_recorded, given, in_use.agents), in_use.weights, strict=True))
    return os.fspath(given) if isinstance(given, str | os.PathLike) else in_use


class SettingsInSpec(Settings):
    """Settings of a Gymnasium env, each change of which is entered in its `spec`."""

    _specs: list[EnvSpec] | None = None
    """The env's own, and then its wrappers'."""

    @property
    def spec(self) -> EnvSpec | None:
        """The `EnvSpec` from which Gymnasium makes this env again, with its present settings."""
        return self._specs[0] if self._specs else None

    @spec.setter
    def spec(self, spec: EnvSpec | None) -> None:
        self._specs = []
        if spec is not None:
            self._specs.append(_following(_fields_of(spec), self._specs))
            for name in {"opponent", "teammate"} & spec.kwargs.keys():
                self._record_setting(name, spec.kwargs[name])
            for name, value in self.core.game.options.items():
                if isinstance(spec.kwargs.get(name), Iterator):  # Making the game has used it up.
                    self._record(name, value)

    def _change(self, name: str, value: object) -> None:
        super()._change(name, value)
        self._record_setting(name, value)

    def _record_setting(self, name: str, given: object) -> None:
        self._record(name, _as_recorded(given, getattr(self.core, name)))

    def _record(self, name: str, value: object) -> None:
        for spec in self._specs or ():
            spec.kwargs = spec.kwargs | {name: value}
