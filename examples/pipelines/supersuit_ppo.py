"""SuperSuit's wrappers on the `box` layout: one MaskablePPO policy plays every seat."""

import numpy as np
import supersuit
from sb3_contrib import MaskablePPO
from stable_baselines3.common.vec_env import VecEnvWrapper

import dicefort

GAME = dicefort.make_game("fortify", num_players=3, board="grid3x3")


class MasksFromInfo(VecEnvWrapper):
    """SuperSuit's vector env passes on `info`, but has none of the methods that SB3 calls."""

    def __init__(self, venv, seed):
        super().__init__(venv)
        self.seed(seed)

    def seed(self, seed=None):
        self.next_seed = seed

    def reset(self):
        observations, self.infos = self.venv.venv.reset(seed=self.next_seed)
        self.next_seed = None
        return observations

    def step_wait(self):
        observations, rewards, dones, self.infos = self.venv.step_wait()
        return observations, rewards, dones, self.infos

    def has_attr(self, name):
        return name == "action_masks"

    def get_attr(self, name, indices=None):
        return [getattr(self.venv, name)] * self.num_envs

    def env_method(self, name):
        return [info["action_mask"] for info in self.infos]


def train(steps=30_000, seed=0):
    env = dicefort.make_parallel_env(GAME, layout="box", on_illegal="raise")
    env = supersuit.normalize_obs_v0(env, env_min=-1.0, env_max=1.0)
    env = supersuit.pettingzoo_env_to_vec_env_v1(env)
    envs = supersuit.concat_vec_envs_v1(env, 16, base_class="stable_baselines3")
    # Off-turn steps have one legal action, so they teach the critic alone.
    model = MaskablePPO(
        "MlpPolicy",
        MasksFromInfo(envs, seed),
        n_steps=64,
        batch_size=768,
        n_epochs=4,
        learning_rate=3e-3,
        seed=seed,
    )
    model.learn(steps)

    def supersuit_ppo(observations, masks):
        scaled = np.float32(2 * observations - 1)
        return model.predict(scaled, action_masks=masks, deterministic=True)[0]

    return supersuit_ppo


if __name__ == "__main__":
    print(dicefort.evaluate(train(), GAME, against="random"))
