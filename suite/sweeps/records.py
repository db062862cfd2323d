"""The rows of a report's CSV files."""

from collections.abc import Iterator
from typing import Any

from dicefort.suite.sweeps.results import SweepResult
from dicefort.suite.sweeps.summary import task_mean
from dicefort.suite.sweeps.task_tables import RUN_FIGURES

Record = dict[str, Any]

_SUMMARY_COLUMNS = ("seeds", "track", "inputs", "steps", "model_calls", "cpu_seconds")


def csv_records(result: SweepResult, report: Record) -> list[list[Record]]:
    """A row for each algorithm, for each on each task, for each run, and for each point of a curve.

    `report` is the result as JSON.
    """
    # The runs of 0.1 do not say that luck was taken out against `perfect`.
    solved = {task.name for task in result.tasks if task.reference == "perfect"}
    return [
        [_algorithm(each) for each in report["algorithms"] + report["baselines"]],
        list(_tasks(result)),
        [_run(run, run["task"] in solved) for run in report["runs"]],
        [point for run in report["runs"] for point in _points(run)],
    ]


def _with_ends(name: str, value: float | None, interval: tuple[float, float] | None) -> Record:
    low, high = interval or (None, None)
    return {name: value, f"{name}_low": low, f"{name}_high": high}


def _algorithm(summary: Record) -> Record:
    row = {"algorithm": summary["label"]}
    for name in "iqm", "mean", "auc":
        row |= _with_ends(name, summary[name], summary[f"{name}_interval"])
    return row | {name: summary[name] for name in _SUMMARY_COLUMNS}


def _tasks(result: SweepResult) -> Iterator[Record]:
    for label in (each.label for each in (*result.algorithms, *result.baselines)):
        for task in result.tasks:
            row: Record = {"algorithm": label, "task": task.name}
            row["training_boards"] = task.training_boards
            row["seeds"] = len(result.runs_of(label, task.name))
            row["failed"] = result.failures_of(label, task.name)
            for figure in RUN_FIGURES:
                estimate = task_mean(result, label, task.name, figure) or (None, None)
                row |= _with_ends(figure, *estimate)
            if row["seeds"] or row["failed"]:
                yield row


def _run(run: Record, is_solved: bool) -> Record:
    row = {key: each for key, each in run.items() if not isinstance(each, list | dict)}
    is_adjusted = row.pop("luck_adjusted") or is_solved
    row |= {"adjusted_reward": run["reward"] if is_adjusted else None}
    del row["raw_reward"]
    row |= {"raw_reward": run["raw_reward" if is_adjusted else "reward"]}
    row |= {"raw_win_rate": run["win_rate"], **run["machine"]}
    del row["reward"], row["win_rate"]
    return row


def _points(run: Record) -> Iterator[Record]:
    named = {key: run[key] for key in ("algorithm", "task", "seed")}
    for index, (steps, score) in enumerate(run["curve"]):
        row = named | {"steps": steps, "score": score}
        if run["curve_costs"]:
            row["model_calls"], row["cpu_seconds"] = run["curve_costs"][index]
        yield row | {name: curve[index] for name, curve in run["curve_figures"].items()}
