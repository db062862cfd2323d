"""A native Stable-Baselines3 `VecEnv`: one learner in each game of a batch."""

import time
from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices, VecEnvStepReturn

from dicefort.envs.adapters.common import RENDER_FPS, Layout, Renderer, position_in
from dicefort.envs.adapters.forfeits import AUTO
from dicefort.envs.adapters.learner import LearnerBatch
from dicefort.envs.adapters.mixtures import Player
from dicefort.envs.adapters.settings import SharedSettings
from dicefort.envs.core.batch import DEFAULT_MAX_TURNS
from dicefort.envs.core.game import Game
from dicefort.support.arrays import Floats, Ints


class SB3VecEnv(SharedSettings, VecEnv):
    """A Stable-Baselines3 `VecEnv` with one learner in each game. `make_sb3_vec_env` makes one.

    It stands in for a `Monitor`, so the info of an ended episode has the "episode" entry. All that
    changes as it runs is in `core`, `episode_returns` and `episode_lengths`.
    """

    spec = None

    def __init__(
        self,
        game: Game,
        num_envs: int,
        opponent: Player,
        teammate: Player | None = None,
        seat: int | None = None,
        seed: int | None = None,
        max_turns: int | None = DEFAULT_MAX_TURNS,
        on_illegal: str = AUTO,
        render_mode: str | None = None,
        layout: str = "box",
    ) -> None:
        self.game, self._layout = game, Layout(layout, game)
        self.core = LearnerBatch(
            game, num_envs, opponent, teammate, seat, seed, max_turns, on_illegal
        )
        self.num_envs = self.core.size
        self.episode_returns: Floats = np.zeros(self.num_envs, np.float32)
        self.episode_lengths: Ints = np.zeros(self.num_envs, np.int64)
        self._actions: Any = None
        self._renderer = Renderer(["rgb_array"])
        self.render_mode = self._renderer.check(render_mode)
        actions: gymnasium.Space[Any] = gymnasium.spaces.Discrete(game.num_actions)
        super().__init__(self.num_envs, self._layout.space(), actions)
        self.metadata: dict[str, Any] = {**self.metadata, "render_fps": RENDER_FPS}
        self._made_at = time.time()

    def reset(self) -> Any:
        self.core.reset(self._seeds[0])
        for row, options in enumerate(self._options):
            if (position := position_in(options)) is not None:
                self.core.begin(np.array([row]), position)
        self._reset_seeds()
        self._reset_options()
        self.episode_returns[:] = self.episode_lengths[:] = 0
        return self._view()

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        core = self.core
        rewards, terminated, truncated, illegal_actions = core.step(self._actions)
        self.episode_returns += rewards
        self.episode_lengths += 1
        infos: list[dict[str, Any]] = [
            {"TimeLimit.truncated": is_truncated, "illegal_actions": illegal}
            for is_truncated, illegal in zip(
                truncated.tolist(), illegal_actions.tolist(), strict=True
            )
        ]
        for role, indices in core.drawn().items():
            for info, index in zip(infos, indices.tolist(), strict=True):
                info[role] = index
        dones = terminated | truncated
        if (rows := dones.nonzero()[0]).size:
            seconds = round(time.time() - self._made_at, 6)
            for row, observation, total, length in zip(
                rows.tolist(),
                self._layout.pack_each(core.final_observations(rows), core.final_masks(rows)),
                self.episode_returns[rows].tolist(),
                self.episode_lengths[rows].tolist(),
                strict=True,
            ):
                episode = {"r": total, "l": length, "t": seconds}
                infos[row].update(terminal_observation=observation, episode=episode)
            self.episode_returns[rows] = self.episode_lengths[rows] = 0
            core.begin(rows)
        return self._view(), rewards, dones, infos

    def env_method(
        self, method_name: str, *method_args: Any, indices: VecEnvIndices = None, **keywords: Any
    ) -> list[Any]:
        if method_name == "action_masks" and indices is None:  # MaskablePPO asks at every step.
            return list(self.action_masks())
        return self._call(method_name, self._get_indices(indices), *method_args, **keywords)

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return self._get(attr_name, self._get_indices(indices))

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        self._set(attr_name, value, self._get_indices(indices))

    def env_is_wrapped(
        self,
        wrapper_class: type[gymnasium.Wrapper[Any, Any, Any, Any]],
        indices: VecEnvIndices = None,
    ) -> list[bool]:
        return [wrapper_class is Monitor for _ in self._get_indices(indices)]

    def get_images(self) -> Sequence[np.ndarray | None]:
        return self.env_method("render")

    def close(self) -> None:
        self._renderer.close()

    def _view(self) -> Any:
        observations, layout = self.core.observations(), self._layout
        return layout.pack(observations, self.core.masks()) if layout.has_mask else observations
