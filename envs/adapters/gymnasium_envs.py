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
from dicefort.envs.adapters.learner import LearnerBatch
from dicefort.envs.core.state import State
from dicefort.support.arrays import Flags, Floats, Ints
from dicefort.support.checks import whole_number

Info = dict[str, Any]
_VECTOR_RENDER_MODES = ["ansi", "rgb_array"]


class LearnerEnv(gymnasium.Env[Any, Any]):
    """The one game of `core`. Its episode ends when the learner's side is out or the game over."""

    metadata = {"render_modes": RENDER_MODES, "render_fps": RENDER_FPS}  # noqa: RUF012

    def __init__(
        self, core: LearnerBatch, layout: str = "box", render_mode: str | None = None
    ) -> None:
        whole_number("the number of games in a single env", core.size, 1, 1)
        self.core, self.game = core, core.game
        self._layout = Layout(layout)
        self._renderer = Renderer(render_mode)
        self.render_mode = render_mode
        self.metadata = dict(self.metadata)  # Gymnasium's vector envs write into it.
        self.observation_space = self._layout.space(self.game)
        self.action_space = gymnasium.spaces.Discrete(self.game.num_actions)

    @property
    def game_state(self) -> State:
        return self.core.state(0)

    @property
    def seat(self) -> int:
        """The learner's seat in this episode."""
        return int(self.core.seats[0])

    def reset(
        self, *, seed: int | None = None, options: Mapping[str, Any] | None = None
    ) -> tuple[Any, Info]:
        self.core.reset(seed, position_in(options))
        super().reset(seed=None if seed is None else int(seed))
        return self._view(illegal_actions=0)

    def step(self, action: Any) -> tuple[Any, float, bool, bool, Info]:
        rewards, terminated, truncated, illegal = self.core.step([self.game.check_action(action)])
        observation, info = self._view(illegal.item())
        return observation, rewards.item(), terminated.item(), truncated.item(), info

    def action_masks(self) -> Flags:
        mask: Flags = self.core.masks()[0].view(np.bool_)
        return mask

    def render(self) -> Any:
        return self._renderer.render(self.game_state)

    def close(self) -> None:
        self._renderer.close()

    def _view(self, illegal_actions: int) -> tuple[Any, Info]:
        if self.render_mode == "human":
            self.render()
        mask = self.core.masks()[0]
        info = {MASK: mask, "seat": self.seat, "illegal_actions": illegal_actions}
        return self._layout.pack(self.core.observations()[0], mask.copy()), info


class LearnerVectorEnv(VectorEnv[Any, Any, Any]):
    """All games of `core`, stepped as one batch. An ended game restarts in the same step."""

    metadata = {  # noqa: RUF012
        "render_modes": _VECTOR_RENDER_MODES,
        "render_fps": RENDER_FPS,
        "autoreset_mode": AutoresetMode.SAME_STEP,
    }

    def __init__(
        self, core: LearnerBatch, layout: str = "box", render_mode: str | None = None
    ) -> None:
        self.core, self.game, self.num_envs = core, core.game, core.size
        self._layout = Layout(layout)
        self._renderer = Renderer(render_mode, _VECTOR_RENDER_MODES)
        self.render_mode = render_mode
        self.single_observation_space = self._layout.space(self.game)
        self.single_action_space = gymnasium.spaces.Discrete(self.game.num_actions)
        self.observation_space = batch_space(self.single_observation_space, core.size)
        self.action_space = batch_space(self.single_action_space, core.size)

    def reset(
        self, *, seed: int | Sequence[int] | None = None, options: Mapping[str, Any] | None = None
    ) -> tuple[Any, Info]:
        """`options` may hold a `position` for every game, and Gymnasium's `reset_mask`."""
        position, one_seed = position_in(options), _one_seed(seed)
        if options is not None and "reset_mask" in options:
            self.core.begin(self._rows_to_reset(options["reset_mask"], one_seed), position)
        else:
            self.core.reset(one_seed, position)
        super().reset(seed=one_seed)
        return self._restart_and_view(np.zeros(self.num_envs, np.int64))

    def step(self, actions: ArrayLike) -> tuple[Any, Floats, Flags, Flags, Info]:
        rewards, terminated, truncated, illegal_actions = self.core.step(actions)
        observations, info = self._restart_and_view(illegal_actions)
        return observations, rewards, terminated, truncated, info

    def action_masks(self) -> Flags:
        return self.core.masks().view(np.bool_)

    def render(self) -> tuple[Any, ...] | None:
        if self.render_mode is None:
            return None
        return tuple(self._renderer.render(self.core.state(row)) for row in range(self.num_envs))

    def _restart_and_view(self, illegal_actions: Ints) -> tuple[Any, Info]:
        core, pack = self.core, self._layout.pack
        ended = core.ended.copy()
        rows = ended.nonzero()[0]
        final_masks = np.zeros(core.batch.masks.shape, np.int8)
        final_observations = np.full(self.num_envs, None)
        final_seats = core.seats.copy()
        if rows.size:
            observations, masks = core.final_observations(rows), core.final_masks(rows)
            final_masks[rows] = masks
            packed = observations if self._layout.key is None else map(pack, observations, masks)
            final_observations[rows] = np.fromiter(packed, object, len(rows))
            core.begin(rows)
        final_info = {MASK: final_masks, "seat": final_seats, "illegal_actions": illegal_actions}
        final = {"final_obs": final_observations, "final_info": _for_games(ended, final_info)}
        masks = core.masks()
        info = {MASK: masks, "seat": core.seats.copy(), "illegal_actions": illegal_actions.copy()}
        return (
            pack(core.observations(), masks if self._layout.key is None else masks.copy()),
            _for_games(np.ones(self.num_envs, np.bool_), info) | _for_games(ended, final),
        )

    def _rows_to_reset(self, reset_mask: ArrayLike, seed: int | None) -> Ints:
        chosen = np.asarray(reset_mask)
        if chosen.shape != (self.num_envs,) or chosen.dtype != np.bool_:
            raise ValueError(f"reset_mask must be {self.num_envs} booleans")
        if seed is not None:
            raise ValueError("a seed restarts every game, so it cannot go with reset_mask")
        if self.core.ended.any():
            raise ResetNeededError("reset every game once before using reset_mask")
        return chosen.nonzero()[0]


def _for_games(games: Flags, entries: Info) -> Info:
    """Gymnasium pairs each entry with `_entry`, which says which games have it."""
    return entries | {f"_{key}": games.copy() for key in entries}


def _one_seed(seed: int | Sequence[int] | None) -> int | None:
    """A batch has a single seed, so a list of them, as other vector envs take, is mixed."""
    if isinstance(seed, Sequence | np.ndarray):
        entropy = [whole_number("seed", each, 0) for each in seed]
        return int(np.random.SeedSequence(entropy).generate_state(1, np.uint64)[0])
    return None if seed is None else whole_number("seed", seed, 0)
