"""A sweep's results for people: terminal tables, an HTML page, CSV, Markdown and JSON."""

import json
import re
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from statistics import fmean

from dicefort.evaluation.reports.pages import Section, html_page
from dicefort.evaluation.reports.tables import Table, csv_text, printable
from dicefort.suite.sweeps.plots import aggregate_plots, curve_plots
from dicefort.suite.sweeps.results import MAX_COMPARED, Run, SweepResult
from dicefort.suite.tasks import SUITE_VERSION
from dicefort.support.files import write_atomically

REPORT_FILES = ("report.json", "report.html", "report.md", "summary.csv", "runs.csv", "curves.csv")
_FAILURES_SHOWN = 50
_ENOUGH_SEEDS = 10


def write_report(result: SweepResult, folder: Path) -> None:
    sections = text_sections(result)
    page: list[Section] = [*sections, *aggregate_plots(result), *curve_plots(result)]
    contents = (
        json.dumps(result.to_json(), indent=1),
        html_page(result.title, page),
        "\n\n".join(map(_markdown, sections)) + "\n",
        csv_text(_summary_records(result)),
        csv_text([_without_curve(run) for run in result.runs]),
        csv_text(
            [
                {"algorithm": run.algorithm, "task": run.task, "seed": run.seed}
                | {"steps": steps, "score": score}
                for run in result.runs
                for steps, score in run.curve
            ]
        ),
    )
    for name, content in zip(REPORT_FILES, contents, strict=True):
        write_atomically(folder / name, content)


def text_sections(result: SweepResult) -> list[Table | str]:
    tables = [_scores(result), _improvements(result), _tasks(result), _failures(result)]
    return [*_notes(result), *(table for table in tables if table.rows)]


def _notes(result: SweepResult) -> list[str]:
    seeds = len(result.seeds)
    notes = [
        f"Suite version {SUITE_VERSION}, {seeds} seed{'s' * (seeds > 1)}. "
        "A score of 0 is random play, and 1 is the task's reference. "
        + ("Intervals are 95%, by stratified bootstrap." if seeds > 1 else "Intervals need two.")
    ]
    if 1 < seeds < _ENOUGH_SEEDS:
        notes.append(f"With fewer than {_ENOUGH_SEEDS} seeds, the intervals are too narrow.")
    if altered := [task.name for task in result.tasks if not task.is_standard]:
        notes.append(f"Not the suite's own tasks, budgets or games: {', '.join(altered)}.")
    if over := dict.fromkeys(run.algorithm for run in result.runs if run.over_budget):
        notes.append(f"More than 5% over a step budget: {', '.join(over)}.")
    if idle := dict.fromkeys(run.algorithm for run in result.runs if not run.steps):
        notes.append(f"Took no step in the task's environments: {', '.join(idle)}.")
    if len(result.algorithms) > MAX_COMPARED:
        notes.append(f"Only the best {MAX_COMPARED} are compared in pairs and drawn.")
    if result.failures:
        notes.append("An algorithm with a failed run has no aggregate.")
    return notes


def _scores(result: SweepResult) -> Table:
    rows = [
        [
            each.label,
            _estimate(each.iqm, each.iqm_interval),
            _estimate(each.mean, each.mean_interval),
            *(_cell(result, each.label, task.name) for task in result.tasks),
        ]
        for each in result.algorithms
    ]
    columns = ["Algorithm", "IQM", "Mean", *(task.name for task in result.tasks)]
    if len(result.tasks) > len(rows):  # The longer list runs down the page.
        columns, *rows = map(list, zip(columns, *rows, strict=True))
        columns[0] = "Score"
    return Table("Scores: the interquartile mean, the mean, and each task's mean", columns, rows)


def _cell(result: SweepResult, algorithm: str, task: str) -> str:
    scores, seeds = [run.score for run in result.runs_of(algorithm, task)], len(result.seeds)
    if not scores:
        return "failed"
    return f"{fmean(scores):z.2f}" + (f" ({len(scores)} of {seeds})" if len(scores) < seeds else "")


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
            f"{task.games:,}",
            "failed" if task.random_reward is None else f"{task.random_reward:.3f}",
        ]
        for task in result.tasks
    ]
    columns = ["Task", "Reference", "Steps", "Games", "Reward of random"]
    return Table("Tasks", columns, rows, text_columns=2)


def _failures(result: SweepResult) -> Table:
    rows = [[each.job, each.error[:500]] for each in result.failures[:_FAILURES_SHOWN]]
    title = f"Failed jobs: {len(result.failures)}. Every traceback is in report.json"
    return Table(title, ["Job", "Error"], rows, text_columns=2)


def _summary_records(result: SweepResult) -> list[dict[str, object]]:
    records = []
    for each in result.algorithms:
        record: dict[str, object] = {"algorithm": each.label}
        aggregates = {"iqm": (each.iqm, each.iqm_interval), "mean": (each.mean, each.mean_interval)}
        for name, (value, interval) in aggregates.items():
            low, high = interval or (None, None)
            record |= {name: value, f"{name}_low": low, f"{name}_high": high}
        records.append(record)
    return records


def _without_curve(run: Run) -> dict[str, object]:
    return {key: value for key, value in asdict(run).items() if key != "curve"}


def _markdown(section: Table | str) -> str:
    def plain(text: str) -> str:
        return re.sub(r"([\\`*_|<&$~]|(?<=\])\()", r"\\\1", printable(text))

    if isinstance(section, str):
        return plain(section)
    rule = ["---"] * section.text_columns + ["--:"] * (len(section.columns) - section.text_columns)
    rows = [section.columns, rule, *section.rows]
    lines = ["| " + " | ".join(map(plain, row)) + " |" for row in rows]
    return "\n".join([f"{plain(section.title)}:", "", *lines])
