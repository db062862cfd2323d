"""Gymnasium's single and vector interfaces: one learner, with the other seats played for it."""

from collections.abc import Mapping, Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import ArrayLike

from dicefort.envs.adapters.common import (
    MASK,
    RENDER_FPS,
    RENDER_MODES,
    Layout,
    Renderer,
    ResetNeededError,
    position_in,
)
from dicefort.envs.adapters.env_specs import SettingsInSpec
from dicefort.envs.adapters.learner import LearnerBatch
from dicefort.envs.adapters.settings import SharedSettings
from dicefort.envs.core.batch_base import integers
from dicefort.envs.core.state import State
from dicefort.support.arrays import Flags, Floats, Ints, as_array
from dicefort.support.checks import list_of, one_of, whole_number
from dicefort.support.errors import InputError

Info = dict[str, Any]
_VECTOR_RENDER_MODES = ["ansi", "rgb_array"]


class LearnerEnv(SettingsInSpec, gymnasium.Env[Any, Any]):
    """The one game of `core`. Its episode ends when the learner's side is out or the game over."""

    metadata = {"render_modes": RENDER_MODES, "render_fps": RENDER_FPS}  # noqa: RUF012

    def __init__(
        self, core: LearnerBatch, layout: str = "box", render_mode: str | None = None
    ) -> None:
        whole_number("the number of games in a single env", core.size, 1, 1)
        self.core, self.game = core, core.game
        self._layout = Layout(layout, self.game)
        self._renderer = Renderer()
        self.render_mode = render_mode
        self.metadata = dict(self.metadata)  # Gymnasium's vector envs write into it.
        self.observation_space = self._layout.space()
        self.action_space = gymnasium.spaces.Discrete(self.game.num_actions)
        self._seeded_from: np.random.Generator | None = None

    @property
    def game_state(self) -> State:
        """The `State` of the game, with any loaded dice dealt afresh."""
        return self.core.state(0)

    @property
    def seat(self) -> int:
        """The learner's seat in this episode. Setting it takes effect from the next episode."""
        return int(self.core.seats[0])

    @seat.setter
    def seat(self, seat: int | None) -> None:
        self._change("seat", seat)

    @property
    def render_mode(self) -> str | None:
        """What `render` does: "ansi", "rgb_array", "human" or None."""
        return self._render_mode

    @render_mode.setter
    def render_mode(self, mode: str | None) -> None:
        self._render_mode = self._renderer.check(mode)
        self._record("render_mode", mode)

    def reset(
        self, *, seed: int | None = None, options: Mapping[str, Any] | None = None
    ) -> tuple[Any, Info]:
        """Begin an episode, and return the learner's first observation and an info dict.

        `seed` fixes the dice, the learner's seats and the opponents' random choices. `options` may
        give a "position" to begin from.
        """
        self.core.reset(self._new_seed() if seed is None else seed, position_in(options))
        super().reset(seed=None if seed is None else int(seed))
        self._seeded_from = self.np_random
        return self._view(illegal_actions=0)

    def step(self, action: Any) -> tuple[Any, float, bool, bool, Info]:
        """Play `action`, and then the other seats' moves, up to the learner's next decision.

        Return `(observation, reward, terminated, truncated, info)`. The reward is all that the
        learner was paid in that time. `info` has its "action_mask" and its "seat".
        """
        rewards, terminated, truncated, illegal = self.core.step([self.game.check_action(action)])
        observation, info = self._view(illegal.item())
        return observation, rewards.item(), terminated.item(), truncated.item(), info

    def action_masks(self) -> Flags:
        """Return the learner's legal actions, as a boolean array of shape (num_actions,)."""
        mask: Flags = self.core.masks()[0].view(np.bool_)
        return mask

    def render(self) -> Any:
        """Return the game as text or RGB pixels, or show it in a window, by `render_mode`."""
        return self._renderer.render(self.game_state, self.render_mode)

    def close(self) -> None:
        self._renderer.close()

    def _new_seed(self) -> int | None:
        """As in Gymnasium's own envs, a new `np_random` decides the games from then on."""
        if self.np_random is self._seeded_from:
            return None
        is_assigned = self.np_random_seed < 0
        return int(self.np_random.integers(1 << 63)) if is_assigned else self.np_random_seed

    def _view(self, illegal_actions: int) -> tuple[Any, Info]:
        if self.render_mode == "human":
            self.render()
        mask = self.core.masks()[0]
        info = {MASK: mask, "seat": self.seat, "illegal_actions": illegal_actions}
        info |= {role: indices.item() for role, indices in self.core.drawn().items()}
        return self._layout.pack(self.core.observations()[0], mask.copy()), info


class LearnerVectorEnv(SettingsInSpec, SharedSettings, VectorEnv[Any, Any, Any]):
    """All games of `core`, stepped as one batch."""

    metadata = {  # noqa: RUF012
        "render_modes": _VECTOR_RENDER_MODES,
        "render_fps": RENDER_FPS,
        "autoreset_mode": AutoresetMode.NEXT_STEP,
    }

    def __init__(
        self,
        core: LearnerBatch,
        layout: str = "box",
        render_mode: str | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
    ) -> None:
        self.core, self.game, self.num_envs = core, core.game, core.size
        self._layout = Layout(layout, self.game)
        self._renderer = Renderer(_VECTOR_RENDER_MODES)
        self.render_mode = self._renderer.check(render_mode)
        name = autoreset_mode.value if isinstance(autoreset_mode, AutoresetMode) else autoreset_mode
        mode = AutoresetMode(one_of("autoreset_mode", name, [each.value for each in AutoresetMode]))
        self.metadata = self.metadata | {"autoreset_mode": mode}
        self._mode = mode
        self._waiting: Flags = np.zeros(core.size, np.bool_)
        """The games whose ending the caller has been shown, and which have not begun again."""
        self.single_observation_space = self._layout.space()
        self.single_action_space = gymnasium.spaces.Discrete(self.game.num_actions)
        self.observation_space = batch_space(self.single_observation_space, core.size)
        self.action_space = batch_space(self.single_action_space, core.size)

    @property
    def autoreset_mode(self) -> AutoresetMode:
        """Gymnasium's `AutoresetMode`, which says when an ended game restarts."""
        return self._mode

    def reset(
        self,
        *,
        seed: int | Sequence[int | None] | None = None,
        options: Mapping[str, Any] | None = None,
    ) -> tuple[Any, Info]:
        """Begin an episode in every game, and return the observations and an info dict.

        `seed` is one seed, or a list with one for each game, which are mixed into one. `options`
        may give a "position" for all to begin from, and a boolean "reset_mask" of the games to
        restart.
        """
        position, one_seed = position_in(options), _one_seed(seed, self.num_envs)
        if options is not None and "reset_mask" in options:
            self.core.begin(self._rows_to_reset(options["reset_mask"], one_seed), position)
        else:
            self.core.reset(one_seed, position)
        super().reset(seed=one_seed)
        return self._view(np.zeros(self.num_envs, np.int64))

    def step(self, actions: ArrayLike) -> tuple[Any, Floats, Flags, Flags, Info]:
        """Play `actions`, one for each game, and then the other seats' moves.

        Return `(observations, rewards, terminated, truncated,
        info)`, each with an entry for every game. `info["action_mask"]` has shape
        (num_envs, num_actions).
        """
        results = self._step_or_restart(actions) if self._waiting.any() else self.core.step(actions)
        rewards, terminated, truncated, illegal_actions = results
        observations, info = self._view(illegal_actions)
        return observations, rewards, terminated, truncated, info

    def render(self) -> tuple[Any, ...] | None:
        return None if self.render_mode is None else self.call("render")

    def call(self, name: str, *arguments: Any, **keywords: Any) -> tuple[Any, ...]:
        """Return a tuple with each game's answer to `name`, which is a method or an attribute.

        A method is called with the `arguments` and `keywords`.
        """
        rows = range(self.num_envs)
        if name.endswith("_wrapper_attr") or callable(getattr(type(self), name, None)):
            return tuple(self._call(name, rows, *arguments, **keywords))
        if name in ("observation_space", "action_space"):
            name = f"single_{name}"
        return tuple(self._get(name, rows))

    def get_attr(self, name: str) -> tuple[Any, ...]:
        """Return a tuple with each game's value of the attribute `name`, such as "game_state"."""
        return self.call(name)

    def set_attr(self, name: str, values: Any) -> None:
        """Change the setting `name`: "opponent", "teammate", "seat", "max_turns" or "on_illegal".

        The games share their settings, so `values` is one value, or a list that repeats it for each
        game. A new seat holds from the next episode, and the rest at once.
        """
        if not isinstance(values, list | tuple):
            values = [values] * self.num_envs
        first = list_of(f"the values of {name}", values, self.num_envs)[0]
        alike = [row for row, value in enumerate(values) if value is first or value == first]
        self._set(name, first, alike)

    def _step_or_restart(self, actions: ArrayLike) -> list[Any]:
        if self._mode == AutoresetMode.DISABLED:
            raise ResetNeededError(
                f"game {self._waiting.argmax()} has ended, and autoreset is disabled: "
                'call reset(options={"reset_mask": terminated | truncated})'
            )
        rows, results = np.flatnonzero(~self._waiting), []
        for result in self.core.step(integers("actions", actions, self.num_envs)[rows], rows):
            results.append(np.zeros(self.num_envs, result.dtype))
            results[-1][rows] = result
        self.core.begin(np.flatnonzero(self._waiting))
        return results

    def _view(self, illegal_actions: Ints) -> tuple[Any, Info]:
        core, layout = self.core, self._layout
        endings = self._restart(illegal_actions) if self._mode == AutoresetMode.SAME_STEP else {}
        self._waiting = core.ended.copy()
        masks = core.masks()
        info = {MASK: masks, "seat": core.seats.copy(), "illegal_actions": illegal_actions.copy()}
        return (
            layout.pack(core.observations(), masks.copy() if layout.has_mask else masks),
            _for_games(np.ones(self.num_envs, np.bool_), info | core.drawn()) | endings,
        )

    def _restart(self, illegal_actions: Ints) -> Info:
        """Begin the ended games again, and return their endings."""
        core, layout = self.core, self._layout
        ended = core.ended.copy()
        rows = ended.nonzero()[0]
        final_masks = np.zeros(core.batch.masks.shape, np.int8)
        final_observations = np.full(self.num_envs, None).view(_FinalObservations)
        final_observations.ended = ended
        final_observations.endings = np.zeros((0, self.game.observation_size), np.float32)
        players = {"seat": core.seats.copy(), **core.drawn()}
        if rows.size:
            observations, masks = core.final_observations(rows), core.final_masks(rows)
            final_masks[rows], final_observations.endings = masks, observations
            packed = layout.pack_each(observations, masks)
            final_observations[rows] = np.fromiter(packed, object, len(rows))
            core.begin(rows)
        final_info = {MASK: final_masks, **players, "illegal_actions": illegal_actions}
        final = {"final_obs": final_observations, "final_info": _for_games(ended, final_info)}
        return _for_games(ended, final)

    def _rows_to_reset(self, reset_mask: ArrayLike, seed: int | None) -> Ints:
        chosen = as_array("reset_mask", reset_mask)
        if chosen.shape != (self.num_envs,) or chosen.dtype != np.bool_:
            raise InputError(f"reset_mask must be {self.num_envs} booleans")
        if seed is not None:
            raise InputError("a seed restarts every game: give reset_mask without one")
        if (self.core.ended & ~self._waiting).any():
            raise ResetNeededError("reset every game once before using reset_mask")
        return chosen.nonzero()[0]


class _FinalObservations(np.ndarray):
    """Gymnasium's array of objects, with None for each game that goes on.

    No tensor holds objects, so `NumpyToTorch` and its kin get flat observations, whatever the
    layout, with zeros for None.
    """

    ended: Flags
    endings: Floats
    """A row for each game that `ended`."""

    def __array_finalize__(self, source: object) -> None:
        if isinstance(source, _FinalObservations):  # A copy.
            self.ended, self.endings = source.ended, source.endings

    def __dlpack__(self, **options: Any) -> Any:
        if [seen is not None for seen in self] != self.ended.tolist():
            raise BufferError("final_obs converts to a tensor only whole, and in its own order")
        numbers = np.zeros((len(self), self.endings.shape[1]), np.float32)
        numbers[self.ended] = self.endings
        return numbers.__dlpack__(**options)


def _for_games(games: Flags, entries: Info) -> Info:
    """Gymnasium pairs each entry with `_entry`, which says which games have it."""
    return entries | {f"_{key}": games.copy() for key in entries}


def _one_seed(seed: int | Sequence[int | None] | None, games: int) -> int | None:
    """A batch has a single seed, so a list of them, as other vector envs take, is mixed."""
    if not isinstance(seed, Sequence | np.ndarray):
        return None if seed is None else whole_number("seed", seed, 0)
    seeds = list_of("a list of seeds", list(seed), games)
    entropy = [whole_number("seed", each, 0) for each in seeds if each is not None]
    return int(np.random.SeedSequence(entropy).generate_state(1, np.uint64)[0]) if entropy else None
