"""A sweep's results for people: terminal tables, an HTML page, and files for other tools."""

import itertools
import json
import re
from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean
from typing import Any

from dicefort.evaluation.reports.pages import html_page
from dicefort.evaluation.reports.tables import Table, csv_text, printable
from dicefort.suite.sweeps.latex import latex
from dicefort.suite.sweeps.plots import curves_name, drawings
from dicefort.suite.sweeps.results import (
    MAX_COMPARED,
    AlgorithmSummary,
    Run,
    SweepResult,
    TaskSummary,
)
from dicefort.suite.sweeps.summary import best_first, budget_fraction
from dicefort.suite.tasks import SUITE_VERSION

REPORT, FIGURES = "report.json", "figures"

# report.json comes last: once it is there, so are the rest.
_TEXT_FILES = (
    "report.html",
    "report.md",
    "table.tex",
    "summary.csv",
    "runs.csv",
    "curves.csv",
    REPORT,
)
_AGGREGATE_FIGURES = ("iqm", "improvement", "profiles", "cpu-time")
_SUMMARY_COLUMNS = ("seeds", "track", "inputs", "steps", "model_calls", "cpu_seconds")
_CURVE_COLUMNS = ("steps", "score", "model_calls", "cpu_seconds")
_FAILURES_SHOWN = 50


def file_names(tasks: Sequence[str]) -> list[str]:
    """Of all that a report on these tasks may have."""
    figures = [*_AGGREGATE_FIGURES, *map(curves_name, tasks)]
    return [
        *(f"{FIGURES}/{name}.{kind}" for name in figures for kind in ("pdf", "svg")),
        *_TEXT_FILES,
    ]


def report_files(result: SweepResult) -> dict[str, bytes | str]:
    drawn, record = list(drawings(result)), result.to_json()
    overview, details = _overview(result), _details(result)
    texts = (
        html_page(result.title, [*overview, *(each.plot for each in drawn), *details]),
        "\n\n".join(map(_markdown, [*overview, *details])) + "\n",
        latex(_scores(result), _warnings(result)),
        *map(csv_text, _csv_records(record)),
        json.dumps(record, indent=1),
    )
    figures = {f"{FIGURES}/{name}": file for each in drawn for name, file in each.files.items()}
    return {**figures, **dict(zip(_TEXT_FILES, texts, strict=True))}


def text_sections(result: SweepResult) -> list[Table | str]:
    return [*_overview(result), *_details(result)]


def _overview(result: SweepResult) -> list[Table | str]:
    return [*_notes(result), *(each for each in (_scores(result), _tracks(result)) if each.rows)]


def _details(result: SweepResult) -> list[Table | str]:
    tables = _improvements(result), _tasks(result), _failures(result)
    return [*(each for each in tables if each.rows), *_machines(result)]


def baseline_tables(baselines: SweepResult) -> str:
    """As the docs give them."""
    tables = [_scores(baselines), _tracks(baselines)]
    return "\n\n".join([*(_markdown(each) for each in tables if each.rows), *_machines(baselines)])


def _notes(result: SweepResult) -> list[str]:
    seeds = len(result.seeds)
    notes = [
        f"Suite version {result.suite_version}, {seeds} seed{'s' * (seeds > 1)}. "
        "A score of 0 is random play, and 1 is the task's reference. "
        + "Between them, the gap is on a log scale. " * (result.suite_version == SUITE_VERSION)
        + ("Intervals are 95%, over the seeds." if seeds > 1 else "Intervals need two seeds."),
        *_warnings(result),
    ]
    if result.baselines:
        notes.append("The baselines ship with dicefort. They had the full budgets, and the exam.")
    if idle := dict.fromkeys(run.algorithm for run in result.runs if not run.steps):
        notes.append(f"Took no step in the task's environments: {', '.join(idle)}.")
    if len(result.algorithms) > MAX_COMPARED:
        notes.append(f"Only the best {MAX_COMPARED} are compared in pairs and drawn.")
    if result.failures:
        notes.append("An algorithm with a failed run has no aggregate.")
    return notes


def _warnings(result: SweepResult) -> list[str]:
    """What a reader needs so as not to misread the table of scores."""
    notes = []
    if result.suite_version != SUITE_VERSION:
        notes.append(
            f"These scores are on the scale of version {result.suite_version} of the suite, and "
            "cannot be compared with today's."
        )
    if fraction := budget_fraction(result):
        notes.append(f"The baselines had the full budget, and the others {fraction} of it.")
    if not all(task.exam for task in result.tasks):
        notes.append("These results are on validation dice: they are for tuning, not for citing.")
    if altered := [task.name for task in result.tasks if not task.is_standard]:
        notes.append(f"Not the suite's own tasks, budgets or games: {', '.join(altered)}.")
    if over := dict.fromkeys(run.algorithm for run in result.runs if run.over_budget):
        notes.append(f"More than 5% over a budget of steps or model calls: {', '.join(over)}.")
    notes += [
        f"{each.label} cannot play {task.name}, which counts as 0: {each.cannot_play[task.name]}"
        for each in _ranked(result)
        for task in result.tasks
        if task.name in each.cannot_play
    ]
    return notes


def _ranked(result: SweepResult) -> list[AlgorithmSummary]:
    return sorted([*result.algorithms, *result.baselines], key=best_first)


def _scores(result: SweepResult) -> Table:
    rows = [
        [
            each.label,
            _estimate(each.iqm, each.iqm_interval),
            _estimate(each.mean, each.mean_interval),
            *(_cell(result, each, task) for task in result.tasks),
        ]
        for each in _ranked(result)
    ]
    columns = ["Algorithm", "IQM", "Mean", *(task.name for task in result.tasks)]
    if len(result.tasks) > len(rows):  # The longer list runs down the page.
        columns, *rows = map(list, zip(columns, *rows, strict=True))
        columns[0] = "Score"
    return Table("Scores: the interquartile mean, the mean, and each task's mean", columns, rows)


def _cell(result: SweepResult, algorithm: AlgorithmSummary, task: TaskSummary) -> str:
    scores = [run.score for run in result.runs_of(algorithm.label, task.name)]
    failed = result.failures_of(algorithm.label, task.name)
    if scores:
        finished = f" ({len(scores)} of {len(scores) + failed})" if failed else ""
        return f"{fmean(scores):z.2f}{finished}"
    if task.name in algorithm.cannot_play:
        return "cannot play"
    return "failed" if failed or task.random_reward is None else "not run"


def _tracks(result: SweepResult) -> Table:
    rows = [
        [
            *(each.label, each.track, each.inputs, _seeds(result, each), _estimate(each.auc, None)),
            *(f"{cost:,.0f}" for cost in (each.steps, each.model_calls, each.cpu_seconds)),
        ]
        for each in sorted(_ranked(result), key=lambda each: each.track, reverse=True)
        if each.track
    ]
    columns = [
        "Algorithm",
        "Track",
        "Inputs",
        "Seeds",
        "AUC",
        "Steps",
        "Model calls",
        "CPU seconds",
    ]
    return Table("Tracks, and the cost of one seed of the tasks run", columns, rows, text_columns=3)


def _seeds(result: SweepResult, algorithm: AlgorithmSummary) -> str:
    tasks = result.tasks_of(algorithm)
    counts = [len(result.runs_of(algorithm.label, task)) for task in tasks] or [0]
    return " to ".join(map(str, sorted({min(counts), max(counts)})))


def _machines(result: SweepResult) -> list[str]:
    """How many of the sweep's runs, and of the baselines', were on each machine."""
    lines = []
    for kind, runs in ("runs", result.runs), ("runs of the baselines", result.baseline_runs):
        machines: dict[str, list[Run]] = defaultdict(list)
        for run in (run for run in runs if run.machine):
            facts = ", ".join(f"{key} {each}" for key, each in run.machine.items())
            machines[facts.removeprefix("hardware ")].append(run)
        for machine, its in machines.items():
            share = "All" if len(its) == len(runs) else f"{len(its)} of"
            labels = dict.fromkeys(run.algorithm for run in its)
            is_some = kind == "runs" and len(labels) < len({run.algorithm for run in runs})
            which = f" (of {', '.join(labels)})" if is_some else ""
            lines.append(f"{share} {len(runs)} {kind}{which} ran on {machine}.")
    return lines


def _estimate(value: float | None, interval: Sequence[float] | None) -> str:
    if value is None:
        return "incomplete"
    return f"{value:z.2f}" + (f" [{interval[0]:z.2f}, {interval[1]:z.2f}]" if interval else "")


def _improvements(result: SweepResult) -> Table:
    rows = [
        [each.algorithm, each.over, _estimate(each.probability, each.interval), str(each.tasks)]
        for each in result.improvements
    ]
    columns = ["Algorithm", "Over", "Probability", "Tasks"]
    return Table("Probability of improvement", columns, rows, text_columns=2)


def _tasks(result: SweepResult) -> Table:
    rows = [
        [
            task.name,
            task.reference,
            f"{task.steps:,}",
            f"{task.model_budget:,}" if task.model_budget else "not counted",
            f"{task.games:,}",
            "failed" if task.random_reward is None else f"{task.random_reward:.3f}",
        ]
        for task in result.tasks
    ]
    columns = ["Task", "Reference", "Steps", "Model calls", "Games", "Reward of random"]
    return Table("Tasks", columns, rows, text_columns=2)


def _failures(result: SweepResult) -> Table:
    rows = [[each.job, each.error[:500]] for each in result.failures[:_FAILURES_SHOWN]]
    title = f"Failed jobs: {len(result.failures)}. Every traceback is in report.json"
    return Table(title, ["Job", "Error"], rows, text_columns=2)


def _csv_records(report: dict[str, Any]) -> tuple[list[dict[str, Any]], ...]:
    """A row for each algorithm, for each run, and for each point of a curve."""
    summaries, runs, points = [], [], []
    for each in report["algorithms"] + report["baselines"]:
        summaries.append({"algorithm": each["label"]})
        for name in "iqm", "mean", "auc":
            low, high = each[f"{name}_interval"] or (None, None)
            summaries[-1] |= {name: each[name], f"{name}_low": low, f"{name}_high": high}
        summaries[-1] |= {name: each[name] for name in _SUMMARY_COLUMNS}
    # The runs of 0.1 do not say that luck was taken out against `perfect`.
    solved = {task["name"] for task in report["tasks"] if task["reference"] == "perfect"}
    for run in report["runs"]:
        row = {key: each for key, each in run.items() if not isinstance(each, list | dict)}
        is_adjusted = row.pop("luck_adjusted") or run["task"] in solved
        row |= {"adjusted_reward": run["reward"] if is_adjusted else None}
        del row["raw_reward"]
        row |= {"raw_reward": run["raw_reward" if is_adjusted else "reward"]}
        row |= {"raw_win_rate": run["win_rate"], **run["machine"]}
        del row["reward"], row["win_rate"]
        runs.append(row)
        named = {key: run[key] for key in ("algorithm", "task", "seed")}
        for point, costs in itertools.zip_longest(run["curve"], run["curve_costs"]):
            points.append(named | dict(zip(_CURVE_COLUMNS, point + (costs or []), strict=False)))
    return summaries, runs, points


def _markdown(section: Table | str) -> str:
    def plain(text: str) -> str:
        return re.sub(r"([\\`*_|<&$~]|(?<=\])\()", r"\\\1", printable(text))

    if isinstance(section, str):
        return plain(section)
    rule = ["---"] * section.text_columns + ["--:"] * (len(section.columns) - section.text_columns)
    rows = [section.columns, rule, *section.rows]
    lines = ["| " + " | ".join(map(plain, row)) + " |" for row in rows]
    return "\n".join([f"{plain(section.title)}:", "", *lines])
