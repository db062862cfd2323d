"""What an algorithm is given as its `task`."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import gymnasium
import numpy as np
from gymnasium.envs.registration import EnvSpec

from dicefort.agents.environments import GymEnv, GymVectorEnv, make_sb3_vec_env
from dicefort.envs.adapters.pettingzoo_envs import GameAECEnv, GameParallelEnv
from dicefort.envs.core.batch import Batch
from dicefort.envs.core.game import Game
from dicefort.envs.core.simulator import Simulator
from dicefort.suite import boards
from dicefort.suite.clock import Clock
from dicefort.suite.counting import CountedSimulator, Counter, count_other_seats, count_steps
from dicefort.suite.own_tasks import TaskEntry
from dicefort.suite.scoring import Measurement, measure, random_reward, score_of
from dicefort.suite.tasks import SUITE_VERSION, TRAINING_OPPONENT, Task, check_suite_version
from dicefort.support.checks import whole_number
from dicefort.support.errors import InputError
from dicefort.support.event_files import EventFile
from dicefort.support.toml_files import validate

if TYPE_CHECKING:
    from dicefort.envs.adapters.sb3 import SB3VecEnv

DEFAULT_CURVE_POINTS = 10
_CURVE_SHARE_OF_GAMES = 8

Learner = TypeVar("Learner", bound="GymEnv | GymVectorEnv | SB3VecEnv")
EverySeat = TypeVar("EverySeat", GameAECEnv, GameParallelEnv)


class Point(NamedTuple):
    """One point of a learning curve.

    `steps`, `model_calls` and `cpu_seconds` are what had been spent. `reward`, `regret`, `bias` and
    `error` are as in a `Measurement`.
    """

    steps: int
    reward: float
    model_calls: int
    cpu_seconds: float
    regret: float | None = None
    bias: float | None = None
    error: float | None = None


def make_task(
    name: str | Game,
    seed: int = 0,
    suite_version: int = SUITE_VERSION,
    out: str | os.PathLike[str] | None = None,
    **keys: Any,
) -> Trial:
    """Return a `Trial`, the `task` that a sweep hands to an algorithm, for use outside a sweep.

    - `name` names a task of the suite, such as "fortress" or "exact-gem". A `Game` in its place
      makes a task of your own.
    - `seed` fixes the task's environments, and the dice on which agents are scored.
    - `suite_version` is the version of the suite that you expect. Any other is refused.
    - `out` is the folder for your files and logs. The default is sweeps/tasks/NAME/seed-N.
    - `keys` are those of a task in a sweep file. `steps` sets the budget, and `games` the length of
      an evaluation. A task of your own also takes `reference`, the built-in agent that scores 1, or
      `opponent`, a built-in agent to find the best response to. In Fortify it takes
      `training_boards`, `validation_boards` and `test_boards` too.
    """
    check_suite_version(suite_version)
    named = {"name": f"own-{name.name}", "game": name} if isinstance(name, Game) else {"name": name}
    entry = validate(TaskEntry, named | keys, "the task")
    entry.check()
    return Trial(entry.task(Path()), seed, out=out)


class Trial:
    """One run on a task. It makes environments, counts what they are used for, and scores agents.

    An algorithm gets one as its `task`, and `make_task` gives one too. It has these attributes:

    - `name` and `seed` are the task's name and the run's seed.
    - `steps` is the budget of steps. A step is one move by any policy of yours.
    - `model_budget` is the budget of model calls. Each successor state that a simulator or a search
      looks at is one.
    - `games` has every `Game` to train on, and `game` is the first.
    - `opponent` names the agent to beat, if the task is to find a best response. Otherwise it is
      None.
    - `points` has a `Point` for each `report` that was due.

    Environments come seeded from the run's seed. They share their episodes among all of `games`,
    while a batch or a simulator plays the first. Give `game=` to choose one of them.
    """

    def __init__(
        self,
        task: Task,
        seed: int = 0,
        curve_points: int = DEFAULT_CURVE_POINTS,
        out: str | os.PathLike[str] | None = None,
    ) -> None:
        self.name, self.steps, self.games = task.name, task.steps, task.training_games
        self.game, self.model_budget = self.games[0], task.model_budget
        self.seed = whole_number("seed", seed, 0)
        self.opponent = task.fixed_opponent
        self.points: list[Point] = []
        self.counters = Counter(), Counter()
        """Of steps, and of model calls."""
        self.seconds_measuring = 0.0
        self._task, self._curve_points, self._points_passed = task, curve_points, 0
        self._out = Path(out or f"sweeps/tasks/{self.name}/seed-{self.seed}").absolute()
        self._seeds, self._process = np.random.default_rng(self.seed), os.getpid()
        self._clock, self._events = Clock(), EventFile(self._out)

    # Environments with one learner.

    def gym_env(self, **options: Any) -> GymEnv:
        """Return a Gymnasium env with one learner, whose steps are counted.

        `options` are those of `gymnasium.make`. By default, `opponent` is the task's own, or else
        "heuristic".
        """
        games, seed = self._take_games_and_seed(options)
        env = self._for_learner(GymEnv, games, seed, options)
        if seed is not None:
            env.np_random = np.random.default_rng(seed)  # Its first reset draws a seed from this.
        env.spec = _spec(games, options)
        return env

    def vector_env(self, num_envs: int, **options: Any) -> GymVectorEnv:
        """Return a Gymnasium vector env of `num_envs` games, whose steps are counted.

        `options` are those of `gymnasium.make_vec`, and the opponent is as in `gym_env`.
        """
        games, seed = self._take_games_and_seed(options)
        return self._for_learner(GymVectorEnv, games, seed, {"num_envs": num_envs, **options})

    def sb3_vec_env(self, num_envs: int, **options: Any) -> SB3VecEnv:
        """Return a Stable-Baselines3 `VecEnv` of `num_envs` games, whose steps are counted.

        `options` are those of `make_sb3_vec_env`, and the opponent is as in `gym_env`.
        """
        games, seed = self._take_games_and_seed(options)
        return self._for_learner(make_sb3_vec_env, games, seed, {"num_envs": num_envs, **options})

    # Environments in which the algorithm plays every seat.

    def aec_env(self, **options: Any) -> GameAECEnv:
        """Return a PettingZoo AEC env, whose steps are counted.

        `options` are those of `make_aec_env`.
        """
        return self._for_every_seat(boards.AECEnvOnBoards, options)

    def parallel_env(self, **options: Any) -> GameParallelEnv:
        """Return a PettingZoo parallel env, whose steps are counted.

        `options` are those of `make_parallel_env`.
        """
        return self._for_every_seat(boards.ParallelEnvOnBoards, options)

    def batch(self, size: int, **options: Any) -> Batch:
        """Return a `Batch` of `size` games, whose steps are counted.

        `options` are those of `Game.batch`.
        """
        games, seed = self._take_games_and_seed(options)
        batch: Batch = games[0].batch(size, seed, **options)
        count_steps(batch, self.counters[0], is_batch=True)
        return batch

    def simulator(self, game: Game | None = None) -> Simulator:
        """Return a `Simulator` of `game`, by default the task's first, which counts model calls.

        Each successor that it gives is one. Pass it to `search` to count that search's too.
        """
        return CountedSimulator(self._own(self.game if game is None else game), self.counters[1])

    # Progress.

    @property
    def steps_taken(self) -> int:
        """The number of steps that have been counted so far."""
        return self.counters[0].total

    @property
    def model_calls(self) -> int:
        """The number of model calls that have been counted so far."""
        return self.counters[1].total

    @property
    def spent(self) -> float:
        """The share of the budget that is used, in steps or model calls, whichever is more."""
        return self._task.share_spent(self.steps_taken, self.model_calls)

    @property
    def cpu_seconds(self) -> float:
        """The CPU time since the task was made, less what compiling and the learning curve took."""
        return self._clock.seconds

    @property
    def curve(self) -> list[tuple[int, float]]:
        """The learning curve so far, as a (steps, reward) pair for each of `points`."""
        return [point[:2] for point in self.points]

    def count(self, steps: int) -> None:
        """Count `steps` steps that you took outside this task's environments."""
        self.counters[0].add(whole_number("steps", steps, 0))

    def count_model_calls(self, calls: int) -> None:
        """Count `calls` successor states that did not come from this task's simulator."""
        self.counters[1].add(whole_number("calls", calls, 0))

    def report(self, agent: object) -> None:
        """Offer `agent`, as it is now, for the learning curve.

        It is anything that `load_agent` takes. Call this as often as you like, since it is measured
        only when a point is due, which by default is after each tenth of the budget.
        """
        points = self._curve_points
        passed = max(
            self.steps_taken * points // self.steps, self.model_calls * points // self.model_budget
        )
        if self._points_passed < passed < points:  # The last point waits for the end.
            self._points_passed = passed
            self.add_point(agent)

    def add_point(self, agent: object) -> None:
        """Measure `agent` now, and add it to the learning curve, whether or not a point is due."""
        started, cpu = time.perf_counter(), self.cpu_seconds
        steps, calls, task = self.steps_taken, self.model_calls, self._task
        brief = replace(task, games=max(task.games // _CURVE_SHARE_OF_GAMES, 1))
        found = measure(agent, brief, self.seed, for_curve=True)
        exact = found.regret, found.bias, found.error
        self.points.append(Point(steps, found.reward, calls, cpu, *exact))
        self.seconds_measuring += time.perf_counter() - started
        self._clock.turn_back_to(cpu)

    def score(self, agent: object) -> float:
        """Return the score of `agent`: 0 for random play, and 1 for play as good as the reference.

        The reference is the agent that the task measures against, or the best response to its
        `opponent`. Each halving of the shortfall earns about the same. This uses the validation
        dice and boards, and never those of the final exam.
        """
        return score_of(self.measure(agent).reward, self._zero, self._task)

    def measure(self, agent: object) -> Measurement:
        """Return the `Measurement` of `agent` that `score` rests on, with its reward and regret."""
        return measure(agent, self._task, self.seed)

    @cached_property
    def _zero(self) -> float:
        return random_reward(self._task)

    # What a run leaves.

    @property
    def out(self) -> Path:
        """A folder for the algorithm's files, which a sweep brings back from its worker."""
        self._out.mkdir(parents=True, exist_ok=True)
        return self._out

    def log(
        self,
        figures: Mapping[str, Any] | str | None = None,
        value: Any = None,
        /,
        step: int | None = None,
        **named: Any,
    ) -> None:
        """Record numbers for TensorBoard, in the folder `out`.

        Give them as `named` arguments, as in `log(loss=x)`. Or else give a dict of `figures`, or
        one name and its `value`, as in `log("loss", x)`. `step` is by default `steps_taken`.
        """
        given = {figures: value} if isinstance(figures, str) else figures or {}
        if not isinstance(given, Mapping) or (value is not None and not isinstance(figures, str)):
            raise InputError('task.log takes loss=x, {"loss": x} or "loss", x; and a step as step=')
        at = self.steps_taken if step is None else whole_number("step", step, 0)
        scalars = {str(name): _number(name, each) for name, each in {**given, **named}.items()}
        self._events.log(scalars, at)

    def _for_learner(
        self,
        make: Callable[..., Learner],
        games: tuple[Game, ...],
        seed: int | None,
        options: dict[str, Any],
    ) -> Learner:
        env: Learner
        options.setdefault("opponent", self.opponent or TRAINING_OPPONENT)
        env, cores = boards.learner_env(make, games, **options)
        for core in cores:
            count_steps(core, self.counters[0], is_batch=True)
            count_other_seats(core, *self.counters)
        env.core.reset(seed)
        env.action_space.seed(seed)
        return env

    def _for_every_seat(self, make: Callable[..., EverySeat], options: dict[str, Any]) -> EverySeat:
        games, seed = self._take_games_and_seed(options)
        env = make(games, **options)
        env.reset(seed)
        for seat, space in enumerate(env.action_spaces.values()):
            space.seed(None if seed is None else seed + seat)
        count_steps(env, self.counters[0], is_batch=False)
        return env

    def _take_games_and_seed(self, options: dict[str, Any]) -> tuple[tuple[Game, ...], int | None]:
        games = (self._own(options.pop("game")),) if "game" in options else self.games
        # Copies in other processes would all draw the same seed, and so play the same dice.
        drawn = int(self._seeds.integers(1 << 31)) if self._process == os.getpid() else None
        seed = options.pop("seed", drawn)
        return games, None if seed is None else whole_number("seed", seed, 0)

    def _own(self, game: Game) -> Game:
        if game not in self.games:
            raise InputError(f"game= must be one of the task's games, which {game!r} is not")
        return game

    def __repr__(self) -> str:
        return f"<task {self.name}, seed {self.seed}>"


def _number(name: str, value: Any) -> float:
    try:
        return float(value)
    except (TypeError, ValueError, RuntimeError):
        raise InputError(f"task.log takes numbers, but {name!r} is {value!r:.80}") from None


def _spec(games: tuple[Game, ...], options: dict[str, Any]) -> EnvSpec:
    """What makes the same Gymnasium env again, as Minari does, though outside any task."""
    spec, first = gymnasium.spec("dicefort/Game-v0"), games[0]
    if len(games) == 1:
        return replace(spec, kwargs={"game": first.name, **first.options, **options})
    kwargs = {"game": first.name, "variants": [game.options for game in games], **options}
    entry_point = f"{boards.__name__}:gym_env"
    return replace(spec, entry_point=entry_point, vector_entry_point=None, kwargs=kwargs)
