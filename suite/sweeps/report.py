"""A sweep's results for people: terminal tables, an HTML page, and files for other tools."""

import json
import re
from collections import defaultdict
from collections.abc import Sequence

from dicefort.evaluation.reports.pages import html_page
from dicefort.evaluation.reports.tables import Table, csv_text, printable
from dicefort.suite.sweeps.latex import latex
from dicefort.suite.sweeps.plots import drawings, figure_names
from dicefort.suite.sweeps.records import csv_records
from dicefort.suite.sweeps.results import (
    MAX_COMPARED,
    AlgorithmSummary,
    Run,
    SweepResult,
)
from dicefort.suite.sweeps.summary import budget_fraction, ranked
from dicefort.suite.sweeps.task_tables import in_words, task_tables
from dicefort.suite.tasks import SUITE_VERSION

REPORT, FIGURES = "report.json", "figures"

# report.json comes last: once it is there, so are the rest.
_TEXT_FILES = (
    "report.html",
    "report.md",
    "table.tex",
    "summary.csv",
    "tasks.csv",
    "runs.csv",
    "curves.csv",
    REPORT,
)
_FIGURES_IN_DOCS = ("score", "regret", "bias", "generalisation_gap")
_FAILURES_SHOWN = 50
_SCALE = "The scale is logarithmic: each halving of the shortfall in reward earns about the same. "


def file_names(tasks: Sequence[str]) -> list[str]:
    """Of all that a report on these tasks may have."""
    figures = figure_names(tasks)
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
        "\n".join(latex(table, _warnings(result)) for table in task_tables(result)),
        *map(csv_text, csv_records(result, record)),
        json.dumps(record, indent=1),
    )
    figures = {f"{FIGURES}/{name}": file for each in drawn for name, file in each.files.items()}
    return {**figures, **dict(zip(_TEXT_FILES, texts, strict=True))}


def text_sections(result: SweepResult) -> list[Table | str]:
    return [*_overview(result), *_details(result)]


def _overview(result: SweepResult) -> list[Table | str]:
    tables = *task_tables(result), _tracks(result)
    return [*_notes(result), *(each for each in tables if each.rows)]


def _details(result: SweepResult) -> list[Table | str]:
    tables = _improvements(result), _tasks(result), _failures(result)
    return [*(each for each in tables if each.rows), *_machines(result)]


def baseline_tables(baselines: SweepResult) -> str:
    """As the docs give them."""
    tables = [*task_tables(baselines, _FIGURES_IN_DOCS), _tracks(baselines)]
    return "\n\n".join([*map(_markdown, tables), *_machines(baselines)])


def _notes(result: SweepResult) -> list[str]:
    seeds = len(result.seeds)
    notes = [
        f"Suite version {result.suite_version}, {seeds} seed{'s' * (seeds > 1)}. "
        "A score of 0 is random play, and 1 is the task's reference. "
        + _SCALE * (result.suite_version == SUITE_VERSION)
        + ("Intervals are 95%, over the seeds." if seeds > 1 else "Intervals need two seeds."),
        *_warnings(result),
    ]
    if result.baselines:
        notes.append("The baselines ship with dicefort. They had the full budgets, and the exam.")
    if idle := dict.fromkeys(run.algorithm for run in result.runs if not run.steps):
        notes.append(f"Took no step in the task's environments: {', '.join(idle)}.")
    exact = {task.name for task in result.tasks if task.best_response is not None}
    if sampled := dict.fromkeys(r.algorithm for r in result.runs if r.task in exact and r.margin):
        notes.append(
            f"Regret is a mean over sampled games where a policy is unknown: {', '.join(sampled)}."
        )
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
    if apart := [task.name for task in result.tasks if task.training_boards]:
        notes.append(
            f"Tests of generalisation are in no aggregate: {', '.join(apart)}. Their training "
            "scores are on the test boards' scale, so easier training boards widen the gap."
        )
    if over := dict.fromkeys(run.algorithm for run in result.runs if run.over_budget):
        notes.append(f"More than 5% over a budget of steps or model calls: {', '.join(over)}.")
    notes += [
        f"{each.label} cannot play {task.name}"
        + ", which counts as 0" * (not task.training_boards)
        + f": {each.cannot_play[task.name]}"
        for each in ranked(result)
        for task in result.tasks
        if task.name in each.cannot_play
    ]
    return notes


def _tracks(result: SweepResult) -> Table:
    has_auc = bool(result.pooled.tasks)
    rows = [
        [
            *(each.label, each.track, each.inputs, _seeds(result, each)),
            *[in_words(each.auc, None)] * has_auc,
            *(f"{cost:,.0f}" for cost in (each.steps, each.model_calls, each.cpu_seconds)),
        ]
        for each in sorted(ranked(result), key=lambda each: each.track, reverse=True)
        if each.track
    ]
    columns = [
        "Algorithm",
        "Track",
        "Inputs",
        "Seeds",
        *["AUC"] * has_auc,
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


def _improvements(result: SweepResult) -> Table:
    rows = [
        [each.algorithm, each.over, in_words(each.probability, each.interval), str(each.tasks)]
        for each in result.improvements
    ]
    columns = ["Algorithm", "Over", "Probability", "Tasks"]
    return Table("Probability of improvement", columns, rows, text_columns=2)


def _tasks(result: SweepResult) -> Table:
    rows = [
        [
            task.name,
            "the best response to " * (task.best_response is not None) + task.reference,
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


def _markdown(section: Table | str) -> str:
    def plain(text: str) -> str:
        return re.sub(r"([\\`*_|<&$~]|(?<=\])\()", r"\\\1", printable(text))

    if isinstance(section, str):
        return plain(section)
    rule = ["---"] * section.text_columns + ["--:"] * (len(section.columns) - section.text_columns)
    rows = [section.columns, rule, *section.rows]
    lines = ["| " + " | ".join(map(plain, row)) + " |" for row in rows]
    return "\n".join([f"{plain(section.title)}:", "", *lines])
