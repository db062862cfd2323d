"""What a sweep found."""

import itertools
import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

import dicefort
from dicefort.evaluation.jobs import Outcome
from dicefort.suite.scoring import score_of
from dicefort.suite.sweeps import statistics
from dicefort.suite.sweeps.plan import Plan, Variant
from dicefort.suite.tasks import SUITE_VERSION, TASK_NAMES, Task, suite_task
from dicefort.support.arrays import Doubles

FORMAT_VERSION = 1
MAX_COMPARED = 12
_BUDGET_TOLERANCE = 1.05


@dataclass(frozen=True)
class TaskSummary:
    name: str
    steps: int
    games: int
    reference: str
    random_reward: float | None
    is_standard: bool
    """Whether this is a task of the suite, with its own budget and number of games."""


@dataclass(frozen=True)
class Run:
    algorithm: str
    task: str
    seed: int
    score: float
    reward: float
    win_rate: float
    games: int
    truncated: int
    steps: int
    over_budget: bool
    seconds: float = field(compare=False)
    curve: list[tuple[int, float]] = field(repr=False)
    """Steps and score."""


@dataclass(frozen=True)
class Failure:
    job: str
    error: str
    traceback: str = field(repr=False)


@dataclass(frozen=True)
class AlgorithmSummary:
    """The aggregates are None unless every run finished: leaving some out would bias them."""

    label: str
    name: str
    settings: dict[str, Any]
    iqm: float | None = None
    iqm_interval: tuple[float, float] | None = None
    mean: float | None = None
    mean_interval: tuple[float, float] | None = None


@dataclass(frozen=True)
class Improvement:
    algorithm: str
    over: str
    tasks: int
    """How many tasks both finished with every seed."""
    probability: float
    interval: tuple[float, float] | None


@dataclass(frozen=True)
class SweepResult:
    title: str
    seeds: list[int]
    tasks: list[TaskSummary]
    algorithms: list[AlgorithmSummary]
    """Best first."""
    improvements: list[Improvement]
    runs: list[Run] = field(repr=False)
    failures: list[Failure]
    jobs_run: int
    jobs_reused: int

    def runs_of(self, algorithm: str, task: str) -> list[Run]:
        return self._runs_by_cell.get((algorithm, task), [])

    @cached_property
    def _runs_by_cell(self) -> dict[tuple[str, str], list[Run]]:
        cells = defaultdict(list)
        for run in self.runs:
            cells[run.algorithm, run.task].append(run)
        return cells

    def to_json(self) -> dict[str, Any]:
        """What `report.json` holds and `--json` prints."""
        versions = {
            "format_version": FORMAT_VERSION,
            "suite_version": SUITE_VERSION,
            "dicefort_version": dicefort.__version__,
        }
        # Through text, since a setting may be a TOML date or, from Python, any object.
        plain: dict[str, Any] = json.loads(
            json.dumps(versions | asdict(self), default=str), parse_constant=str
        )
        return plain


def summarise(
    title: str, plan: Plan, scales: Sequence[Outcome], trials: Sequence[Outcome]
) -> SweepResult:
    """`scales` follow the plan's tasks, and `trials` its runs."""
    zeros = {task.name: scale.value for task, scale in zip(plan.tasks, scales, strict=True)}
    runs = [
        _run(variant.label, task, seed, trial.value, zeros[task.name])
        for (seed, task, variant), trial in zip(plan.runs, trials, strict=True)
        if trial.error is None and zeros[task.name] is not None
    ]
    tables = _score_tables(plan, runs)
    algorithms = sorted(
        (_aggregate(variant, tables[variant.label]) for variant in plan.variants),
        key=lambda each: np.inf if each.iqm is None else -each.iqm,
    )
    outcomes = [*scales, *trials]
    return SweepResult(
        title,
        plan.sweep.seeds,
        [_task_summary(task, zeros[task.name]) for task in plan.tasks],
        algorithms,
        list(_improvements([each.label for each in algorithms[:MAX_COMPARED]], tables)),
        runs,
        [Failure(each.job.label, each.error, each.details) for each in outcomes if each.error],
        jobs_run=sum(not each.reused for each in outcomes),
        jobs_reused=sum(each.reused for each in outcomes),
    )


def _task_summary(task: Task, zero: float | None) -> TaskSummary:
    is_standard = task.name in TASK_NAMES and task == suite_task(task.name)
    return TaskSummary(task.name, task.steps, task.games, task.reference, zero, is_standard)


def _run(algorithm: str, task: Task, seed: int, found: dict[str, Any], zero: float) -> Run:
    copied = ("reward", "win_rate", "games", "truncated", "steps", "seconds")
    return Run(
        algorithm,
        task.name,
        seed,
        score_of(found["reward"], zero),
        over_budget=found["steps"] > task.steps * _BUDGET_TOLERANCE,
        curve=[(steps, score_of(reward, zero)) for steps, reward in found["curve"]],
        **{key: found[key] for key in copied},
    )


def _score_tables(plan: Plan, runs: Sequence[Run]) -> dict[str, Doubles]:
    """Each algorithm's scores as (tasks, seeds), with NaN where a run failed."""
    scores = {(run.algorithm, run.task, run.seed): run.score for run in runs}
    return {
        label: np.array(
            [
                [scores.get((label, task.name, seed), np.nan) for seed in plan.sweep.seeds]
                for task in plan.tasks
            ]
        )
        for label in (variant.label for variant in plan.variants)
    }


def _aggregate(variant: Variant, scores: Doubles) -> AlgorithmSummary:
    named = (variant.label, variant.name, variant.settings)
    if np.isnan(scores).any():
        return AlgorithmSummary(*named)
    return AlgorithmSummary(
        *named, *statistics.interquartile_mean(scores), *statistics.mean(scores)
    )


def _improvements(labels: Sequence[str], tables: dict[str, Doubles]) -> Iterator[Improvement]:
    for first, second in itertools.combinations(labels, 2):
        shared = ~np.isnan(tables[first] + tables[second]).any(axis=1)
        if shared.any():
            pair = tables[first][shared], tables[second][shared]
            estimate = statistics.probability_of_improvement(*pair)
            yield Improvement(first, second, int(shared.sum()), *estimate)
