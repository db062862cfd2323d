"""MaskablePPO against a fixed opponent, as an algorithm of the suite: `sb3_on_task:train`."""

from typing import Any

from sb3_contrib import MaskablePPO
from stable_baselines3.common.callbacks import BaseCallback

_STEPS_PER_ROLLOUT = 2048


def train(
    task: Any, steps: int, seed: int, opponent: Any = "heuristic", num_envs: int = 32, **ppo: Any
) -> MaskablePPO:
    """sb3-contrib's defaults, with its 2,048-step rollout shared between `num_envs` games.

    Of several boards, it learns on the first.
    """

    class Report(BaseCallback):
        def _on_rollout_start(self) -> None:
            task.report(self.model)

        def _on_step(self) -> bool:
            return True

    env = task.sb3_vec_env(num_envs, opponent=opponent, game=task.game)
    ppo = {"n_steps": max(_STEPS_PER_ROLLOUT // num_envs, 1), "device": "cpu", **ppo}
    return MaskablePPO("MlpPolicy", env, seed=seed, **ppo).learn(steps, Report())
