"""What a sweep found, and its form in `report.json`."""

import json
import string
from collections import Counter, defaultdict
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

import dicefort
from dicefort.suite.tasks import DEFINITIONS, SUITE_VERSION, Definition
from dicefort.support.checks import check_format_version
from dicefort.support.errors import InputError

FORMAT_VERSION = 3
"""Version 3 adds regret, the accuracy of values, and scores on training boards."""
MAX_COMPARED = 12
BASELINE = "baseline: "
"""Begins the label of each shipped baseline, and of nothing else."""


@dataclass(frozen=True)
class TaskSummary:
    """One task of a sweep, called `name`.

    - `steps` and `model_budget` are its budgets of steps and of model calls.
    - An agent plays `games` games against `reference`. `random_reward` is the mean reward of random
      play there, which scores 0.
    - `best_response` is the best possible reward, if the task is to find that response.
    - `exam` says whether final results are on the exam's dice and boards, or on validation ones.
    - `is_standard` says that it is a task of the suite, with its own budget, games and dice.
    - `training_boards` counts the boards to train on, if it is a test of generalisation. No
      aggregate includes such a task. `series` is the same for those that are drawn as one curve.
    """

    name: str
    steps: int
    games: int
    reference: str
    random_reward: float | None
    is_standard: bool
    model_budget: int | None = None
    exam: bool = True
    best_response: float | None = None
    training_boards: int | None = None
    series: str | None = None

    @property
    def definition(self) -> Definition | None:
        """The suite's numbers for this task, or None for a user's own task of any name."""
        found = DEFINITIONS.get(self.name)
        return found if found and found.random_reward == self.random_reward else None


@dataclass(frozen=True)
class Run:
    """The result of one `algorithm` on one `task` with one `seed`.

    - `score` is 0 for random play, and 1 for play as good as the task's reference.
    - `reward`, `margin`, `luck_adjusted`, `raw_reward`, `win_rate`, `games`, `truncated`, `regret`,
      `bias` and `error` are the final `Measurement`, on which the score rests.
    - `steps`, `model_calls`, `seconds` and `cpu_seconds` are what it spent, and `machine` says
      where. `over_budget` says that it went more than 5% over a budget.
    - `curve` has the steps and the score at each point of the learning curve. `curve_costs` has the
      model calls and CPU seconds there, and `curve_figures` any known regret, bias and error. `auc`
      is the area under the curve: the mean score over the budget.
    - `track` is "model-free" or "model-based". `inputs` says whether the agent reads the
      "observation", the game's "features" or the whole "state".
    - `folder` is what was `task.out`, relative to the report's folder. `agent` is the spec of the
      agent that was kept: a built-in one, or a file in that folder.
    - In a test of generalisation, `training_score` and `training_regret` are measured on the
      training boards. `generalisation_gap` is `training_score` less `score`. Both scores are on the
      test boards' scale, so equal rewards give a gap of 0.

    A stored run of version 1 of the suite has nothing from `auc` on, in the order of the fields.
    """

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
    luck_adjusted: bool | None = None
    raw_reward: float | None = None
    margin: float | None = None
    folder: str | None = None
    agent: str | None = None
    auc: float | None = None
    track: str = ""
    inputs: str = ""
    model_calls: int | None = None
    cpu_seconds: float | None = field(default=None, compare=False)
    curve_costs: list[tuple[int, float]] = field(default_factory=list, repr=False, compare=False)
    machine: dict[str, str] = field(default_factory=dict, repr=False, compare=False)
    regret: float | None = None
    bias: float | None = None
    error: float | None = None
    curve_figures: dict[str, list[float | None]] = field(default_factory=dict, repr=False)
    training_score: float | None = None
    training_regret: float | None = None
    generalisation_gap: float | None = None


@dataclass(frozen=True)
class Failure:
    """A failed job. `job` is its label, `error` the cause in a line, and `traceback` the rest."""

    job: str
    error: str
    traceback: str = field(repr=False)


@dataclass(frozen=True)
class AlgorithmSummary:
    """One algorithm's results over all the tasks of a sweep.

    - `label` is what the report calls it, and `name` and `settings` are what was run.
    - `iqm` is the mean of the middle half of its runs' scores, and `mean` that of them all. `auc`
      is the mean area under its learning curves. They have the 95% intervals `iqm_interval`,
      `mean_interval` and `auc_interval`, given two seeds or more. All are None unless every run
      finished, since leaving some out would bias them.
    - `cannot_play` maps tasks to the reason why it cannot play them. They count as 0.
    - `seeds` is how many runs it has on every task. `track` and `inputs` are as in a `Run`.
    - `steps`, `model_calls` and `cpu_seconds` are the cost of one seed of all its tasks.
    """

    label: str
    name: str
    settings: dict[str, Any]
    iqm: float | None = None
    iqm_interval: tuple[float, float] | None = None
    mean: float | None = None
    mean_interval: tuple[float, float] | None = None
    auc: float | None = None
    auc_interval: tuple[float, float] | None = None
    cannot_play: dict[str, str] = field(default_factory=dict)
    seeds: int = 0
    track: str = ""
    inputs: str = ""
    steps: int = 0
    model_calls: int | None = None
    cpu_seconds: float | None = field(default=None, compare=False)


@dataclass(frozen=True)
class Improvement:
    """The `probability` that a run of `algorithm` beats one of `over`, on a random task.

    `interval` is its 95% interval, and `tasks` counts those that both finished with every seed.
    """

    algorithm: str
    over: str
    tasks: int
    probability: float
    interval: tuple[float, float] | None


@dataclass(frozen=True)
class SweepResult:
    """The result of `sweep`.

    - `algorithms` has an `AlgorithmSummary` for each algorithm, best first. `improvements` compares
      them in pairs.
    - `runs` has a `Run` for each algorithm, task and seed that finished. `failures` lists the jobs
      that failed.
    - `baselines` and `baseline_runs` are the same for the shipped baselines, on the suite's tasks.
    - `title`, `seeds` and `suite_version` describe the sweep, and `tasks` has each `TaskSummary`.
    - `jobs_run` counts the jobs that ran now, and `jobs_reused` those that had finished earlier.
    - `folder` is where the report was written.
    """

    title: str
    seeds: list[int]
    tasks: list[TaskSummary]
    algorithms: list[AlgorithmSummary]
    improvements: list[Improvement]
    runs: list[Run] = field(repr=False)
    failures: list[Failure]
    jobs_run: int = 0
    jobs_reused: int = 0
    suite_version: int = SUITE_VERSION
    baselines: list[AlgorithmSummary] = field(default_factory=list)
    baseline_runs: list[Run] = field(default_factory=list, repr=False)
    folder: Path | None = field(default=None, compare=False)

    @cached_property
    def pooled(self) -> "SweepResult":
        """This result, with only the tasks that count in aggregates."""
        return replace(self, tasks=[task for task in self.tasks if not task.training_boards])

    def tasks_of(self, algorithm: AlgorithmSummary) -> list[str]:
        """Return the names of the tasks that `algorithm`, an `AlgorithmSummary`, can play."""
        return [task.name for task in self.tasks if task.name not in algorithm.cannot_play]

    def runs_of(self, algorithm: str, task: str) -> list[Run]:
        """Return the `Run`s of the algorithm labelled `algorithm` on the task named `task`."""
        return self._runs_by_cell.get((algorithm, task), [])

    def failures_of(self, algorithm: str, task: str) -> int:
        """Return how many runs failed, of the algorithm labelled `algorithm` on `task`."""
        return self._failures_by_cell[job_label(algorithm, task, 0).removesuffix("0")]

    @cached_property
    def _runs_by_cell(self) -> dict[tuple[str, str], list[Run]]:
        cells = defaultdict(list)
        for run in (*self.runs, *self.baseline_runs):
            cells[run.algorithm, run.task].append(run)
        return cells

    @cached_property
    def _failures_by_cell(self) -> Counter[str]:
        return Counter(each.job.rstrip(string.digits) for each in self.failures)

    def to_json(self) -> dict[str, Any]:
        """Return the result as the dict of JSON values that report.json holds."""
        return {
            "format_version": FORMAT_VERSION,
            "suite_version": self.suite_version,
            "dicefort_version": dicefort.__version__,
            **as_json({key: each for key, each in asdict(self).items() if key != "folder"}),
        }


def job_label(algorithm: str, task: str, seed: int) -> str:
    return f"{algorithm} on {task}, seed {seed}"


def as_json(value: object) -> Any:
    """Through text, since a setting may be a TOML date or, from Python, any object."""
    return json.loads(json.dumps(value, default=str), parse_constant=str)


def read_result(path: Path) -> SweepResult:
    try:
        record = json.loads(path.read_bytes())
        version = record["format_version"]
    except (ValueError, KeyError, TypeError, RecursionError):
        raise InputError(f"{path} is damaged, or is not a sweep's report") from None
    check_format_version(str(path), version, FORMAT_VERSION)
    try:
        result = TypeAdapter(SweepResult).validate_python(record)
    except ValidationError as error:
        problem = error.errors()[0]
        place = ".".join(map(str, problem["loc"]))
        raise InputError(f"{path} is not a sweep's report: {place}: {problem['msg']}") from None
    if version >= 3:
        return result
    solved = {task.name for task in result.tasks if task.reference == "perfect"}
    runs = [replace(run, regret=-run.reward) if run.task in solved else run for run in result.runs]
    return replace(result, runs=runs)
