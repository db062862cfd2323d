"""sb3-contrib's MaskablePPO on the Gymnasium env, in this process or under `SubprocVecEnv`."""

import argparse

import gymnasium
from sb3_contrib import MaskablePPO
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv

import dicefort

GAME = dicefort.make_game("fortify", num_players=3, board="grid3x3")


def make_env():
    return gymnasium.make("dicefort.envs:dicefort/Game-v0", game=GAME, on_illegal="raise")


def train(steps=10_000, seed=0, processes=0):
    envs = SubprocVecEnv([make_env] * processes) if processes else DummyVecEnv([make_env] * 16)
    model = MaskablePPO(
        "MlpPolicy",
        envs,
        n_steps=1024 // envs.num_envs,
        batch_size=256,
        n_epochs=4,
        learning_rate=3e-3,
        seed=seed,
    )
    model.learn(steps)
    envs.close()
    return model


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--processes", type=int, default=0, help="envs to run as subprocesses")
    print(dicefort.evaluate(train(**vars(parser.parse_args())), GAME, against="random"))
