"""A report's tables of algorithms against tasks: the scores, and the other figures of the runs."""

from collections.abc import Iterable, Sequence

from dicefort.evaluation.reports.tables import Table
from dicefort.suite.sweeps.results import AlgorithmSummary, SweepResult, TaskSummary
from dicefort.suite.sweeps.summary import ranked, task_mean

# Each field of a `Run`, with its table's title and its decimal places.
RUN_FIGURES = {
    "score": ("Scores", 2),
    "regret": ("Regret: the reward lost in a game, against the best possible", 3),
    "bias": ("Bias: the mean of the agent's estimates less the optimal values", 3),
    "error": ("Error: the root mean square of the same differences", 3),
    "training_score": ("Scores on training boards", 2),
    "training_regret": ("Regret on training boards", 3),
    "generalisation_gap": ("Generalisation gap: the training score less the test score", 2),
}


def task_tables(result: SweepResult, figures: Iterable[str] = RUN_FIGURES) -> list[Table]:
    """The scores, and whichever other figures some run has."""
    tables = (_scores(result) if each == "score" else _table(result, each) for each in figures)
    return [table for table in tables if table.rows]


def in_words(value: float | None, interval: Sequence[float] | None, places: int = 2) -> str:
    if value is None:
        return "incomplete"
    value_text, *ends = (f"{each:z.{places}f}" for each in (value, *(interval or ())))
    return f"{value_text} [{', '.join(ends)}]" if ends else value_text


def _scores(result: SweepResult) -> Table:
    columns = ["Algorithm", *(task.name for task in result.tasks)]
    rows = [
        [each.label, *(_cell(result, each, task, "score") for task in result.tasks)]
        for each in ranked(result)
    ]
    if not result.pooled.tasks:
        return _laid_out("Scores: each task's mean", "Score", columns, rows, len(result.tasks))
    columns[1:1] = "IQM", "Mean"
    for row, each in zip(rows, ranked(result), strict=True):
        row[1:1] = in_words(each.iqm, each.iqm_interval), in_words(each.mean, each.mean_interval)
    title = "Scores: the interquartile mean, the mean, and each task's mean"
    return _laid_out(title, "Score", columns, rows, len(result.tasks))


def _table(result: SweepResult, figure: str) -> Table:
    runs = (*result.runs, *result.baseline_runs)
    known = {(run.algorithm, run.task) for run in runs if getattr(run, figure) is not None}
    labels, names = {label for label, _ in known}, {name for _, name in known}
    tasks = [task for task in result.tasks if task.name in names]
    rows = [
        [each.label, *(_cell(result, each, task, figure) for task in tasks)]
        for each in ranked(result)
        if each.label in labels
    ]
    columns = ["Algorithm", *(task.name for task in tasks)]
    return _laid_out(RUN_FIGURES[figure][0], "Task", columns, rows, len(tasks))


def _laid_out(
    title: str, corner: str, columns: list[str], rows: list[list[str]], tasks: int
) -> Table:
    """The longer list, of algorithms or of tasks, runs down the page."""
    if tasks > len(rows):
        columns, *rows = map(list, zip(columns, *rows, strict=True))
        columns[0] = corner
    return Table(title, columns, rows)


def _cell(result: SweepResult, algorithm: AlgorithmSummary, task: TaskSummary, figure: str) -> str:
    finished = len(result.runs_of(algorithm.label, task.name))
    failed = result.failures_of(algorithm.label, task.name)
    if estimate := task_mean(result, algorithm.label, task.name, figure):
        share = f" ({finished} of {finished + failed})" if failed else ""
        return in_words(*estimate, RUN_FIGURES[figure][1]) + share
    if finished:
        return "unknown"
    if task.name in algorithm.cannot_play:
        return "cannot play"
    return "failed" if failed or task.random_reward is None else "not run"
