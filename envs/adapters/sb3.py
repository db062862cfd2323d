"""A native Stable-Baselines3 `VecEnv`: one learner in each game of a batch."""

from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices, VecEnvStepReturn

from dicefort.envs.adapters.common import Renderer, observation_box, position_in
from dicefort.envs.adapters.learner import LearnerBatch
from dicefort.envs.core.batch import DEFAULT_MAX_TURNS
from dicefort.envs.core.game import Game
from dicefort.envs.core.opponents import Opponent
from dicefort.support.arrays import Flags, Floats, Ints


class SB3VecEnv(VecEnv):
    """All that changes is in `core`, and in `episode_returns` and `episode_lengths`.

    An ended episode's info has the `episode` entry that a `Monitor` would add.
    """

    def __init__(
        self,
        game: Game,
        num_envs: int,
        opponent: Opponent,
        teammate: Opponent | None = None,
        seat: int | None = None,
        seed: int | None = None,
        max_turns: int | None = DEFAULT_MAX_TURNS,
        on_illegal: str = "forfeit",
        render_mode: str | None = None,
    ) -> None:
        self.game = game
        self.core = LearnerBatch(
            game, num_envs, opponent, teammate, seat, seed, max_turns, on_illegal
        )
        self.num_envs = self.core.size
        self.episode_returns: Floats = np.zeros(self.num_envs, np.float32)
        self.episode_lengths: Ints = np.zeros(self.num_envs, np.int64)
        self._actions: Any = None
        self._renderer = Renderer(render_mode, ["rgb_array"])
        self.render_mode = render_mode
        actions: gymnasium.Space[Any] = gymnasium.spaces.Discrete(game.num_actions)
        super().__init__(self.num_envs, observation_box(game), actions)

    def reset(self) -> Floats:
        self.core.reset(self._seeds[0])
        for row, options in enumerate(self._options):
            if (position := position_in(options)) is not None:
                self.core.begin(np.array([row]), position)
        self._reset_seeds()
        self._reset_options()
        self.episode_returns[:] = self.episode_lengths[:] = 0
        return self.core.observations()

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
        dones = terminated | truncated
        if (rows := dones.nonzero()[0]).size:
            for row, observation, total, length in zip(
                rows.tolist(),
                core.final_observations(rows),
                self.episode_returns[rows].tolist(),
                self.episode_lengths[rows].tolist(),
                strict=True,
            ):
                infos[row].update(
                    terminal_observation=observation, episode={"r": total, "l": length}
                )
            self.episode_returns[rows] = self.episode_lengths[rows] = 0
            core.begin(rows)
        return core.observations(), rewards, dones, infos

    def action_masks(self) -> Flags:
        """Every learner's legal actions in one array: faster than `env_method`."""
        return self.core.masks().view(np.bool_)

    def env_method(
        self, method_name: str, *method_args: Any, indices: VecEnvIndices = None, **keywords: Any
    ) -> list[Any]:
        if method_name != "action_masks":
            raise AttributeError(f"the games of a batch have no method {method_name!r}")
        masks = self.action_masks()
        return list(masks if indices is None else masks[list(self._get_indices(indices))])

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        rows = self._get_indices(indices)
        if attr_name == "game_state":
            return [self.core.state(row) for row in rows]
        if attr_name == "seat":
            return [int(self.core.seats[row]) for row in rows]
        value = getattr(self._owner_of(attr_name), attr_name)
        return [value for _ in rows]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        if len(set(self._get_indices(indices))) != self.num_envs:
            raise ValueError("the games of a batch share their attributes: set them for all")
        setattr(self._owner_of(attr_name), attr_name, value)

    def _owner_of(self, attr_name: str) -> object:
        return self.core if attr_name in ("opponent", "teammate") else self

    def env_is_wrapped(
        self,
        wrapper_class: type[gymnasium.Wrapper[Any, Any, Any, Any]],
        indices: VecEnvIndices = None,
    ) -> list[bool]:
        return [False for _ in self._get_indices(indices)]

    def get_images(self) -> Sequence[np.ndarray | None]:
        return [self._renderer.render(state) for state in self.get_attr("game_state")]

    def close(self) -> None:
        self._renderer.close()
