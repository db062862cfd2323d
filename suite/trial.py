"""What an algorithm is given as its `task`."""

from __future__ import annotations

import os
import time
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from dicefort.agents.environments import GymEnv, GymVectorEnv, make_sb3_vec_env
from dicefort.envs.adapters.pettingzoo_envs import GameAECEnv, GameParallelEnv
from dicefort.envs.core.batch import Batch
from dicefort.envs.core.game import Game
from dicefort.suite.counting import StepCounter, count_steps
from dicefort.suite.scoring import measure, random_reward, score_of
from dicefort.suite.tasks import Task, suite_task
from dicefort.support.checks import whole_number

if TYPE_CHECKING:
    from dicefort.envs.adapters.sb3 import SB3VecEnv

DEFAULT_CURVE_POINTS = 10
TRAINING_OPPONENT = "heuristic"
_CURVE_SHARE_OF_GAMES = 4

Learner = TypeVar("Learner", bound="GymEnv | GymVectorEnv | SB3VecEnv")
EverySeat = TypeVar("EverySeat", GameAECEnv, GameParallelEnv)


def make_task(name: str, seed: int = 0) -> Trial:
    """A task of the suite, as a sweep would hand it to an algorithm."""
    return Trial(suite_task(name), seed)


class Trial:
    """One run on a task. It makes environments, and counts each action that they are given.

    Every maker takes its interface's usual options, and `game=`, one of `games` (default: the
    first). Environments come seeded from the run's seed.
    """

    def __init__(self, task: Task, seed: int = 0, curve_points: int = DEFAULT_CURVE_POINTS) -> None:
        self.name, self.steps, self.games = task.name, task.steps, task.training_games
        self.game = self.games[0]
        self.seed = whole_number("seed", seed, 0)
        self.curve: list[tuple[int, float]] = []
        """The steps taken and the reward against the reference, at each `report` that was due."""
        self.seconds_measuring = 0.0
        self._task, self._curve_points, self._points_passed = task, curve_points, 0
        self._counter = StepCounter()
        self._seeds, self._process = np.random.default_rng(self.seed), os.getpid()

    # Environments with one learner.

    def gym_env(self, **options: Any) -> GymEnv:
        return self._for_learner(GymEnv, options)

    def vector_env(self, num_envs: int, **options: Any) -> GymVectorEnv:
        return self._for_learner(GymVectorEnv, {"num_envs": num_envs, **options})

    def sb3_vec_env(self, num_envs: int, **options: Any) -> SB3VecEnv:
        return self._for_learner(make_sb3_vec_env, {"num_envs": num_envs, **options})

    # Environments in which the algorithm plays every seat.

    def aec_env(self, **options: Any) -> GameAECEnv:
        return self._for_every_seat(GameAECEnv, options)

    def parallel_env(self, **options: Any) -> GameParallelEnv:
        return self._for_every_seat(GameParallelEnv, options)

    def batch(self, size: int, **options: Any) -> Batch:
        game, seed = self._take_game_and_seed(options)
        batch: Batch = game.batch(size, seed, **options)
        count_steps(batch, self._counter, is_batch=True)
        return batch

    # Progress.

    @property
    def steps_taken(self) -> int:
        return self._counter.total

    def count(self, steps: int) -> None:
        """Declare steps that were taken outside this task's environments."""
        self._counter.add(whole_number("steps", steps, 0))

    def report(self, agent: object) -> None:
        """Offer the agent so far for the learning curve. This is cheap unless a point is due."""
        taken = self.steps_taken
        passed = taken * self._curve_points // self.steps
        # The last point is the final evaluation.
        if self._points_passed < passed < self._curve_points:
            self._points_passed, started = passed, time.perf_counter()
            brief = replace(self._task, games=max(self._task.games // _CURVE_SHARE_OF_GAMES, 1))
            self.curve.append((taken, measure(agent, brief, self.seed).reward))
            self.seconds_measuring += time.perf_counter() - started

    def score(self, agent: object) -> float:
        """The agent's score on the task: 0 is `random`, and 1 the reference."""
        return score_of(measure(agent, self._task, self.seed).reward, random_reward(self._task))

    def _for_learner(self, make: Callable[..., Learner], options: dict[str, Any]) -> Learner:
        game, seed = self._take_game_and_seed(options)
        env = make(game, **{"opponent": TRAINING_OPPONENT, **options})
        env.core.reset(seed)
        count_steps(env.core, self._counter, is_batch=True)
        return env

    def _for_every_seat(self, make: Callable[..., EverySeat], options: dict[str, Any]) -> EverySeat:
        game, seed = self._take_game_and_seed(options)
        env = make(game, **options)
        env.reset(seed)
        count_steps(env, self._counter, is_batch=False)
        return env

    def _take_game_and_seed(self, options: dict[str, Any]) -> tuple[Game, int | None]:
        game: Game = options.pop("game", self.game)
        if game not in self.games:
            raise ValueError(f"game= must be one of the task's games, which {game!r} is not")
        # Copies in other processes would all draw the same seed, and so play the same dice.
        drawn = int(self._seeds.integers(1 << 31)) if self._process == os.getpid() else None
        return game, options.pop("seed", drawn)

    def __repr__(self) -> str:
        return f"<task {self.name}, seed {self.seed}>"
