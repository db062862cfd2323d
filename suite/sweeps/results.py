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
    name: str
    steps: int
    games: int
    reference: str
    random_reward: float | None
    is_standard: bool
    """Whether this is a task of the suite, with its own budget, number of games and dice."""
    model_budget: int | None = None
    exam: bool = True
    best_response: float | None = None
    """Its reward, if the task is to find the best response to the reference."""
    training_boards: int | None = None
    """How many, if it is a test of generalisation. No aggregate includes such a task."""
    series: str | None = None
    """The same for such tasks that differ only in their number of training boards."""

    @property
    def definition(self) -> Definition | None:
        """The suite's. A user's own task may have the name of one that is newer."""
        found = DEFINITIONS.get(self.name)
        return found if found and found.random_reward == self.random_reward else None


@dataclass(frozen=True)
class Run:
    """A stored run of version 1 of the suite has nothing from `auc` on."""

    algorithm: str
    task: str
    seed: int
    score: float
    reward: float
    """What is scored. If it is `luck_adjusted`, `raw_reward` and `win_rate` still are not."""
    win_rate: float
    games: int
    truncated: int
    steps: int
    over_budget: bool
    seconds: float = field(compare=False)
    curve: list[tuple[int, float]] = field(repr=False)
    """Steps and score."""
    luck_adjusted: bool | None = None
    raw_reward: float | None = None
    margin: float | None = None
    """Half the width of the 95% interval of `reward`."""
    folder: str | None = None
    """What was `task.out`, from the report's folder."""
    agent: str | None = None
    """The spec of the kept agent: a built-in one, or a file in `folder`."""
    auc: float | None = None
    """The area under the curve: the mean score over the budget."""
    track: str = ""
    inputs: str = ""
    model_calls: int | None = None
    cpu_seconds: float | None = field(default=None, compare=False)
    curve_costs: list[tuple[int, float]] = field(default_factory=list, repr=False, compare=False)
    """The model calls and CPU seconds at each point of the curve."""
    machine: dict[str, str] = field(default_factory=dict, repr=False, compare=False)
    regret: float | None = None
    """How much less `reward` is than the best possible, where that is known."""
    bias: float | None = None
    """Against a fixed opponent: the mean of the agent's estimates less the optimal values."""
    error: float | None = None
    """The root mean square of those differences."""
    curve_figures: dict[str, list[float | None]] = field(default_factory=dict, repr=False)
    """Whichever of those three are known, at each point of the curve."""
    training_score: float | None = None
    """In a test of generalisation: the score on training boards, on the scale of `score`."""
    training_regret: float | None = None
    generalisation_gap: float | None = None
    """`training_score` less `score`."""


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
    auc: float | None = None
    auc_interval: tuple[float, float] | None = None
    cannot_play: dict[str, str] = field(default_factory=dict)
    """Tasks, each with the reason. They count as 0 in the aggregates."""
    seeds: int = 0
    """How many it has on every task."""
    track: str = ""
    inputs: str = ""
    steps: int = 0
    """For one seed of all its tasks, as are the next two."""
    model_calls: int | None = None
    cpu_seconds: float | None = field(default=None, compare=False)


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
    jobs_run: int = 0
    jobs_reused: int = 0
    suite_version: int = SUITE_VERSION
    baselines: list[AlgorithmSummary] = field(default_factory=list)
    """The shipped ones, on those of the tasks that are the suite's."""
    baseline_runs: list[Run] = field(default_factory=list, repr=False)
    folder: Path | None = field(default=None, compare=False)
    """Where the report was written."""

    @cached_property
    def pooled(self) -> "SweepResult":
        """With only the tasks that count in aggregates."""
        return replace(self, tasks=[task for task in self.tasks if not task.training_boards])

    def tasks_of(self, algorithm: AlgorithmSummary) -> list[str]:
        """The names of those that it can play."""
        return [task.name for task in self.tasks if task.name not in algorithm.cannot_play]

    def runs_of(self, algorithm: str, task: str) -> list[Run]:
        return self._runs_by_cell.get((algorithm, task), [])

    def failures_of(self, algorithm: str, task: str) -> int:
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
        """What `report.json` holds and `--json` prints."""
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
