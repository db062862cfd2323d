"""From jobs' outcomes to scored runs, and from runs to aggregates beside the shipped baselines."""

import functools
import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import fmean, median
from typing import Any

import numpy as np

from dicefort import configs
from dicefort.evaluation.jobs import fingerprint
from dicefort.suite.scoring import score_of
from dicefort.suite.sweeps import statistics
from dicefort.suite.sweeps.plan import Plan, run_folder
from dicefort.suite.sweeps.results import (
    BASELINE,
    MAX_COMPARED,
    AlgorithmSummary,
    Failure,
    Improvement,
    Run,
    SweepResult,
    TaskSummary,
    read_result,
)
from dicefort.suite.tasks import (
    DEFINITIONS,
    SETS,
    SUITE_VERSION,
    Task,
    check_suite_version,
    suite_task,
)
from dicefort.suite.trial import Point
from dicefort.support.arrays import Doubles
from dicefort.support.checks import one_of
from dicefort.support.jobs.runner import Outcome

_BUDGET_TOLERANCE = 1.05
_COMPARED_WITH_BASELINES = 3


def baselines_file(tasks: str) -> Path:
    """Of a set of tasks."""
    name = "baselines" if tasks == "default" else f"baselines-{tasks}"
    return Path(configs.__file__).with_name(f"{name}-v{SUITE_VERSION}.json")


@functools.cache
def load_baselines(suite_version: int = SUITE_VERSION, tasks: str = "default") -> SweepResult:
    """Return the shipped baselines as a `SweepResult`, with every run and its learning curve.

    `tasks` names their set of tasks: "default", "exact" or "maps". `suite_version` is the version
    of the suite that you expect, and any other is refused.
    """
    check_suite_version(suite_version)
    return read_result(baselines_file(one_of("set of tasks", tasks, SETS)))


def collect(
    title: str, plan: Plan, scales: Sequence[Outcome] = (), trials: Sequence[Outcome] = ()
) -> SweepResult:
    """With no aggregates yet. `scales` follow the plan's `unscaled` tasks, `trials` its runs."""
    zeros = {task.name: task.random_reward for task in plan.tasks}
    zeros |= {task.name: scale.value for task, scale in zip(plan.unscaled, scales, strict=True)}
    runs = [
        scored(variant.label, task, seed, trial.value, zero)
        for (seed, task, variant), trial in zip(plan.runs, trials, strict=False)
        if trial.error is None and (zero := zeros[task.name]) is not None
    ]
    outcomes = [*scales, *trials]
    return SweepResult(
        title,
        plan.sweep.seeds,
        [_summary_of(task, zeros[task.name], plan.sweep.exam) for task in plan.tasks],
        [
            AlgorithmSummary(each.label, each.name, each.settings, cannot_play=each.cannot_play)
            for each in plan.variants
        ],
        [],
        runs,
        [Failure(each.job.label, each.error, each.details) for each in outcomes if each.error],
        jobs_run=sum(not each.reused for each in outcomes),
        jobs_reused=sum(each.reused for each in outcomes),
    )


def summarise(result: SweepResult) -> SweepResult:
    """With its aggregates found afresh, and the baselines beside them if they share its suite."""
    if result.suite_version == SUITE_VERSION:
        result = _with_baselines(result)
    result = replace(result, algorithms=aggregates(result, result.algorithms))
    return replace(result, improvements=list(_improvements(result.pooled)))


def _with_baselines(result: SweepResult) -> SweepResult:
    """A label that two sets share is one algorithm, with the same settings."""
    names = {task.name for task in result.tasks if task.definition}
    runs, algorithms = list[Run](), dict[str, AlgorithmSummary]()
    for shipped in (load_baselines(tasks=name) for name in SETS if names & SETS[name].keys()):
        own = (run for run in shipped.runs if run.task in names)
        runs += [replace(run, algorithm=BASELINE + run.algorithm) for run in own]
        for each in shipped.algorithms:
            reasons = algorithms.get(each.label, each).cannot_play | each.cannot_play
            algorithms[each.label] = replace(each, label=BASELINE + each.label, cannot_play=reasons)
    result = replace(result, baseline_runs=runs)
    return replace(result, baselines=aggregates(result, list(algorithms.values())))


def aggregates(
    result: SweepResult, algorithms: Sequence[AlgorithmSummary]
) -> list[AlgorithmSummary]:
    return sorted((_aggregate(result, each) for each in algorithms), key=best_first)


def ranked(result: SweepResult) -> list[AlgorithmSummary]:
    """The sweep's algorithms and the baselines together."""
    return sorted([*result.algorithms, *result.baselines], key=best_first)


def best_first(algorithm: AlgorithmSummary) -> float:
    return np.inf if algorithm.iqm is None else -algorithm.iqm


def run_table(result: SweepResult, label: str, tasks: Sequence[str]) -> list[list[Run]]:
    """Equally many runs of each task, by seed, so that each weighs the same; none if any failed."""
    cells = [result.runs_of(label, task) for task in tasks]
    if not (cells and all(cells)) or any(result.failures_of(label, task) for task in tasks):
        return []
    return [sorted(cell, key=lambda run: run.seed)[: min(map(len, cells))] for cell in cells]


def scores_of(result: SweepResult, algorithm: AlgorithmSummary, figure: str = "score") -> Doubles:
    """As (tasks, seeds), with 0 for the tasks that it cannot play; empty if it is incomplete."""
    tasks = result.tasks_of(algorithm)
    if not (table := run_table(result, algorithm.label, tasks)):
        return np.zeros((0, 0))
    return np.pad(_figures(table, figure), [(0, len(result.tasks) - len(tasks)), (0, 0)])


def whole_budget(result: SweepResult, task: TaskSummary) -> int:
    """The steps that the baselines had on the task, or else its own."""
    return task.definition.steps if result.baselines and task.definition else task.steps


def budget_fraction(result: SweepResult) -> str | None:
    """The sweep's budgets as a share of the baselines', such as "2%"; None if they are the same."""
    fractions = [
        task.steps / whole_budget(result, task) for task in result.tasks if task.definition
    ]
    if set(fractions) <= {1}:
        return None
    ends = (f"{float(f'{100 * share:.3g}'):g}%" for share in (min(fractions), max(fractions)))
    return " to ".join(dict.fromkeys(ends))


def task_mean(
    result: SweepResult, label: str, task: str, figure: str
) -> statistics.Estimate | None:
    """Of one figure of an algorithm's runs on a task, if any of them has it."""
    values = [getattr(run, figure) for run in result.runs_of(label, task)]
    known = [each for each in values if each is not None]
    return statistics.mean(np.array([known])) if known else None


def _figures(table: list[list[Run]], figure: str = "score") -> Doubles:
    return np.array([[getattr(run, figure) for run in cell] for cell in table])


def _summary_of(task: Task, zero: float | None, exam: bool) -> TaskSummary:
    is_standard = exam and task.name in DEFINITIONS and task == suite_task(task.name)
    facts = task.name, task.steps, task.games, task.reference
    summary = TaskSummary(*facts, zero, is_standard, task.model_budget, exam, task.best_response)
    if not task.training_boards:
        return summary
    # Size sets maps-larger apart. A user's sets may be of mixed sizes, and still make one curve.
    sized = task.training_games[0] if summary.definition else task.test_games[0]
    shared = task.test_games, task.reference, task.steps, sized.observation_size
    return replace(summary, training_boards=task.training_boards, series=fingerprint(shared)[:8])


def scored(label: str, task: Task, seed: int, found: dict[str, Any], zero: float) -> Run:
    """What `run_trial` found, on the task's scale. A job of 0.2 did not find the regret."""
    points = [Point(*point) for point in found["curve"]]
    scores = [score_of(point.reward, zero, task) for point in points]
    fractions = [task.share_spent(point.steps, point.model_calls) for point in points]
    curves = {
        "regret": [task.regret_of(point.reward) for point in points],
        "bias": [point.bias for point in points],
        "error": [point.error for point in points],
    }
    figures = {key: each for key, each in found.items() if key not in ("curve", "training_reward")}
    figures["regret"], score = (
        task.regret_of(found["reward"]),
        score_of(found["reward"], zero, task),
    )
    if (reward := found.get("training_reward")) is not None:
        figures["training_score"] = score_of(reward, zero, task)
        figures["training_regret"] = task.regret_of(reward)
        figures["generalisation_gap"] = figures["training_score"] - score
    return Run(
        label,
        task.name,
        seed,
        score,
        over_budget=fractions[-1] > _BUDGET_TOLERANCE,
        folder=run_folder(label, task.name, seed),
        auc=_area_under(fractions, scores),
        curve_costs=[(point.model_calls, point.cpu_seconds) for point in points],
        curve=[(point.steps, score) for point, score in zip(points, scores, strict=True)],
        curve_figures={name: curve for name, curve in curves.items() if {*curve} != {None}},
        **figures,
    )


def _area_under(fractions: Sequence[float], scores: Sequence[float]) -> float:
    """The curve starts from 0, is level after its last point, and is cut off at the budget."""
    end = float(np.interp(1, [0, *fractions], [0, *scores]))
    points = [(0.0, 0.0), *(each for each in zip(fractions, scores, strict=True) if each[0] < 1)]
    x, y = zip(*points, (1.0, end), strict=True)
    return float(np.trapezoid(y, x))


def _aggregate(result: SweepResult, algorithm: AlgorithmSummary) -> AlgorithmSummary:
    cells = [cell for task in result.tasks if (cell := result.runs_of(algorithm.label, task.name))]
    runs, scores = list(itertools.chain(*cells)), scores_of(result.pooled, algorithm)
    table = run_table(result, algorithm.label, result.tasks_of(algorithm))

    def cost(figure: str, average: Callable[[list[float]], float] = fmean) -> float:
        return sum(average([getattr(run, figure) for run in cell]) for cell in cells)

    has_costs = all(run.curve_costs for run in runs)
    estimates: list[Any] = []
    if scores.size:
        estimates = [*statistics.interquartile_mean(scores), *statistics.mean(scores)]
        if has_costs:
            estimates += statistics.mean(scores_of(result.pooled, algorithm, "auc"))
    return replace(
        AlgorithmSummary(algorithm.label, algorithm.name, algorithm.settings, *estimates),
        cannot_play=algorithm.cannot_play,
        seeds=len(table[0]) if table else 0,
        track=min((run.track for run in runs), default=""),  # "model-based", if any run is.
        inputs=", ".join(sorted({run.inputs for run in runs})),
        steps=round(cost("steps")),
        model_calls=round(cost("model_calls")) if has_costs else None,
        # A seed that ran on a slower machine is not the typical cost.
        cpu_seconds=cost("cpu_seconds", median) if has_costs else None,
    )


def _improvements(result: SweepResult) -> Iterator[Improvement]:
    own = result.algorithms[:MAX_COMPARED]
    against_baselines = itertools.product(own[:_COMPARED_WITH_BASELINES], result.baselines)
    for pair in (*itertools.combinations(own, 2), *against_baselines):
        first, second = (each.label for each in pair)
        shared = [
            task.name
            for task in result.tasks
            if run_table(result, first, [task.name]) and run_table(result, second, [task.name])
        ]
        if shared:
            tables = (_figures(run_table(result, label, shared)) for label in (first, second))
            estimate = statistics.probability_of_improvement(*tables)
            yield Improvement(first, second, len(shared), *estimate)
