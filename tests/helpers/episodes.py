"""Every adapter behind one small interface, so that one test covers them all.

A driver's `step` plays a legal action and returns a `Step`. Its action depends on the mask and
the number of steps alone, so that copies of a driver play alike.
"""

from typing import NamedTuple

import gymnasium
import numpy as np

import dicefort


class Step(NamedTuple):
    observation: list
    rewards: dict  # By seat.
    terminated: bool
    truncated: bool


class Driver:
    steps = 0

    def choose(self, mask):
        self.steps += 1
        legal = np.flatnonzero(mask)
        return legal[np.random.default_rng(self.steps).integers(len(legal))]

    def episode(self):
        steps = [self.step()]
        while not (steps[-1].terminated or steps[-1].truncated):
            steps.append(self.step())
        return steps


class AEC(Driver):
    def __init__(self, game, **options):
        self.env = dicefort.make_aec_env(game, **options)

    def reset(self, seed=None, position=None):
        self.steps = 0
        self.env.reset(seed=seed, options={"position": position})

    @property
    def state(self):
        return self.env.unwrapped.game_state

    def step(self):
        self.env.step(self.choose(self.env.last()[0]["action_mask"]))
        view, _, terminated, truncated, _ = self.env.last()
        rewards = dict(enumerate(self.env.rewards.values()))
        return Step(view["observation"].tolist(), rewards, terminated, truncated)


class Parallel(AEC):
    def __init__(self, game, **options):
        self.env = dicefort.make_parallel_env(game, **options)

    def reset(self, seed=None, position=None):
        self.steps = 0
        self.views, _ = self.env.reset(seed=seed, options={"position": position})

    def step(self):
        actions = {agent: self.choose(view["action_mask"]) for agent, view in self.views.items()}
        self.views, rewards, terminations, truncations, _ = self.env.step(actions)
        (terminated,), (truncated,) = set(terminations.values()), set(truncations.values())
        observation = self.views["player_0"]["observation"].tolist()
        return Step(observation, dict(enumerate(rewards.values())), terminated, truncated)


class Gym(AEC):
    def __init__(self, game, **options):
        self.env = gymnasium.make("dicefort.envs:dicefort/Game-v0", game=game, **options)

    def step(self):
        action = self.choose(self.env.get_wrapper_attr("action_masks")())
        observation, reward, terminated, truncated, info = self.env.step(action)
        return Step(observation.tolist(), {info["seat"]: reward}, terminated, truncated)


class GymVector(AEC):
    """Follows game 0 of two."""

    def __init__(self, game, **options):
        options |= {"game": game, "autoreset_mode": "SameStep"}
        self.env = gymnasium.make_vec("dicefort.envs:dicefort/Game-v0", 2, **options)

    @property
    def state(self):
        """Where game 0's latest episode ended."""
        return self.ending

    def step(self):
        core = self.env.unwrapped.core
        seat, begin = int(core.seats[0]), core.begin

        def note_ending_and_begin(rows):
            self.ending = core.state(0)
            begin(rows)

        core.begin = note_ending_and_begin
        actions = np.array([self.choose(mask) for mask in self.env.action_masks()])
        observation, reward, terminated, truncated = self.advance(actions)
        del core.begin
        return Step(observation.tolist(), {seat: float(reward)}, bool(terminated), bool(truncated))

    def advance(self, actions):
        observations, rewards, terminated, truncated, info = self.env.step(actions)
        observation = info["final_obs"][0] if info["_final_obs"][0] else observations[0]
        return observation, rewards[0], terminated[0], truncated[0]


class SB3(GymVector):
    def __init__(self, game, **options):
        self.env = dicefort.make_sb3_vec_env(game, 2, **options)

    def reset(self, seed=None, position=None):
        self.steps = 0
        if seed is not None:
            self.env.seed(seed)
        self.env.set_options({"position": position})
        self.env.reset()

    def advance(self, actions):
        observations, rewards, dones, infos = self.env.step(actions)
        truncated = infos[0]["TimeLimit.truncated"]
        observation = infos[0].get("terminal_observation", observations[0])
        return observation, rewards[0], dones[0] and not truncated, truncated


DRIVERS = {"aec": AEC, "parallel": Parallel, "gym": Gym, "vector": GymVector, "sb3": SB3}


def transcript(adapter, game, seed):
    driver = DRIVERS[adapter](game, max_turns=30)
    driver.reset(seed)
    return driver.episode()
