"""The plots of a sweep's report, for its page and as files."""

import base64
import io
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple, cast

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter, FuncFormatter, NullFormatter, PercentFormatter

from dicefort.evaluation.reports.plots import GUIDE, Plot, draw_intervals, legend, panels, plot
from dicefort.suite.sweeps import statistics
from dicefort.suite.sweeps.plan import file_name
from dicefort.suite.sweeps.results import MAX_COMPARED, AlgorithmSummary, SweepResult, TaskSummary
from dicefort.suite.sweeps.summary import (
    best_first,
    budget_fraction,
    run_table,
    scores_of,
    task_mean,
    whole_budget,
)
from dicefort.suite.tasks import MODEL_CALLS_PER_STEP
from dicefort.support.arrays import Doubles

_COLOURS = mpl.color_sequences["tab10"]
_MARKERS = "os^Dv"
_LEAST_SECONDS = 0.01
_SMALL_SHARE = 0.3  # Of the budget. Below it, a linear axis would crush the user's curves.
_LEAST_REGRET = 0.01  # Below it the axis is linear, so that 0 has a place.
_OVERALL = ("iqm", "improvement", "profiles", "cpu-time", "generalisation")
# What a curve can show, with the name of its file, the start of its title, and its axis.
_CURVES = {
    "score": ("curves", "Learning", "validation score"),
    "regret": ("regret", "Regret", "reward lost in a game (log scale)"),
    "bias": ("bias", "The bias of estimates", "estimate less optimal value"),
    "error": ("error", "The error of estimates", "root mean square error"),
}
_SAMPLED_REGRET = (
    "Each point is exact, unless the board has 9 nodes or more or the agent's policy is unknown. "
    "Then it is a mean over sampled games."
)

Draw = Callable[[Axes], object]
Styled = tuple[AlgorithmSummary, dict[str, Any]]


class Drawing(NamedTuple):
    plot: Plot
    files: dict[str, bytes]


def drawings(result: SweepResult) -> Iterator[Drawing]:
    shown = sorted(_shown(result), key=best_first)
    means = [
        (each.label, each.iqm, each.iqm_interval or (each.iqm, each.iqm))
        for each in shown
        if each.iqm is not None
    ]
    chances = [
        (f"{each.algorithm} > {each.over}", each.probability, each.interval)
        for each in result.improvements
        if each.interval
    ]
    if means:
        draw = partial(draw_intervals, _with_budget(result, "score"), means, 0)
        yield _with_files("iqm", "Interquartile mean", draw)
        title = "Performance profiles: the share of runs above each score"
        yield _with_files("profiles", title, partial(_draw_profiles, result.pooled))
    if means and all(run.curve_costs for run in result.runs):
        title = "The mean score against the CPU time for one seed of all tasks"
        yield _with_files("cpu-time", title, partial(_draw_time, result.pooled))
    yield from _generalisation(result)
    for task in result.tasks:
        for figure in ["score"] if task.best_response is None else _CURVES:
            if any(_curves(result, each, task, figure) for each in shown):
                name, subject, _ = _CURVES[figure]
                title = f"{subject} on {task.name}: the mean of the seeds, and its 95% interval"
                draw = partial(_draw_curves, result, task, figure)
                caption = _SAMPLED_REGRET if figure == "regret" else ""
                yield _with_files(f"{name}-{file_name(task.name)}", title, draw, caption)
    if chances:  # Last, since it is long.
        draw = partial(draw_intervals, _with_budget(result, "probability"), chances, 0.5)
        yield _with_files("improvement", "Probability of improvement, drawn", draw)


def figure_names(tasks: Sequence[str]) -> list[str]:
    """Of all that a report on these tasks may have."""
    curves = (f"{name}-{file_name(task)}" for task in tasks for name, *_ in _CURVES.values())
    return [*_OVERALL, *curves]


def _with_budget(result: SweepResult, axis: str) -> str:
    """A figure travels alone into a paper, so it must say this itself."""
    fraction = budget_fraction(result)
    return f"{axis}\n(the sweep had {fraction} of the baselines' budget)" if fraction else axis


def _with_files(name: str, title: str, draw: Draw, caption: str = "") -> Drawing:
    pdf = io.BytesIO()

    def draw_and_save(axes: Axes) -> None:
        draw(axes)
        if not pdf.tell():  # The wide form comes first. Publishers refuse the default Type 3 fonts.
            with mpl.rc_context({"pdf.fonttype": 42}):
                cast(Figure, axes.figure).savefig(
                    pdf, format="pdf", metadata={"CreationDate": None}
                )

    drawn = replace(plot(title, draw_and_save, 3), caption=caption)
    svg = base64.b64decode(drawn.data_url.partition(",")[2])
    return Drawing(drawn, {f"{name}.pdf": pdf.getvalue(), f"{name}.svg": svg})


def _shown(result: SweepResult) -> list[AlgorithmSummary]:
    return [*result.algorithms[:MAX_COMPARED], *result.baselines]


def _styles(result: SweepResult) -> Iterator[Styled]:
    """Each algorithm looks the same in every plot. Baselines are dashed."""
    for index, algorithm in enumerate(_shown(result)):
        rounds, place = divmod(index, len(_COLOURS))
        style = {"color": _COLOURS[place], "marker": _MARKERS[(place + rounds) % len(_MARKERS)]}
        dashes = "--" if algorithm in result.baselines else "-"
        yield algorithm, style | {"linestyle": dashes, "markersize": 3.5}


def _draw_profiles(result: SweepResult, axes: Axes) -> None:
    lines, names = [], []
    for algorithm, style in _styles(result):
        if (scores := np.sort(scores_of(result, algorithm), axis=None)).size:
            fractions, marks = np.linspace(1, 0, scores.size + 1), max(scores.size // 4, 1)
            lines += axes.step([min(scores[0], 0), *scores], fractions, where="post", **style)
            lines[-1].set_markevery((1, marks))
            names.append(algorithm.label)
    axes.set(xlabel=_with_budget(result, "score"), ylabel="runs above it")
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    legend(axes, lines, names)


def _draw_time(result: SweepResult, axes: Axes) -> None:
    lines, names = [], []
    for algorithm, style in _styles(result):
        if table := run_table(result, algorithm.label, result.tasks_of(algorithm)):
            # Each run is read at the same fractions of its own time.
            runs = [run for cell in table for run in cell]
            count = min(len(run.curve) for run in runs)
            fractions, scores = np.arange(1, count + 1) / count, np.zeros(count)
            for run in runs:
                seconds, points = np.array(run.curve_costs)[:, 1], np.array(run.curve)[:, 1]
                scores += np.interp(fractions * seconds[-1], [0, *seconds], [0, *points])
            total = sum(np.median([run.cpu_seconds or 0 for run in cell]) for cell in table)
            times = fractions * max(total, _LEAST_SECONDS)
            lines += axes.plot(times, scores / len(table[0]) / len(result.tasks), **style)
            names.append(algorithm.label)
    low, high = axes.dataLim.intervalx
    axes.set(xscale="log", xlabel=_with_budget(result, "CPU seconds"), ylabel="validation score")
    axes.set_xlim(10 ** np.floor(np.log10(low * 0.95)), 10 ** np.ceil(np.log10(high * 1.05)))
    axes.xaxis.set(major_formatter=FuncFormatter(lambda seconds, _: f"{seconds:g}"))
    axes.xaxis.set(minor_formatter=NullFormatter())
    legend(axes, lines, names)


def _generalisation(result: SweepResult) -> Iterator[Drawing]:
    series = _longest_series(result)
    styled = [
        (algorithm, style)
        for algorithm, style in _styles(result)
        if any(result.runs_of(algorithm.label, task.name) for task in series)
    ]
    if len(series) < 2 or not styled:
        return
    caption = ""
    if others := [each.name for each in result.tasks if each.series and each not in series]:
        caption = (
            f"Not drawn: {', '.join(others)}. A curve has one task for each number of training "
            "boards, and those tasks are otherwise alike."
        )
    title = "Training and test score against the number of training boards, with 95% intervals"
    draw = partial(_draw_generalisation, result, series, styled)
    yield _with_files("generalisation", title, draw, caption)


def _longest_series(result: SweepResult) -> list[TaskSummary]:
    """Of tasks with one exam and budget, from the fewest training boards up."""
    series: dict[str, dict[int, TaskSummary]] = defaultdict(dict)
    for task in result.tasks:
        if task.series and task.training_boards:
            series[task.series].setdefault(task.training_boards, task)
    longest = max(series.values(), key=len, default={})
    return [longest[boards] for boards in sorted(longest)]


def _draw_generalisation(
    result: SweepResult, tasks: list[TaskSummary], styled: list[Styled], axes: Axes
) -> None:
    """Each algorithm has a panel, since its two curves would cross those of the others."""
    kinds: dict[str, dict[str, Any]] = {
        "training_score": {"linestyle": ":", "markerfacecolor": "white", "markersize": 5},
        "score": {"linestyle": "-", "markersize": 5},
    }
    made, seen = panels(axes, [algorithm.label for algorithm, _ in styled]), []
    for panel, (algorithm, style) in zip(made, styled, strict=True):
        for figure, kind in kinds.items():
            points = [
                (task.training_boards, mean.value, *(mean.interval or [mean.value] * 2))
                for task in tasks
                if (mean := task_mean(result, algorithm.label, task.name, figure))
            ]
            boards, scores, low, high = np.array(points).T
            panel.fill_between(boards, low, high, color=style["color"], alpha=0.15, linewidth=0)
            panel.plot(boards, scores, **style | kind)
            seen += scores.tolist()
        panel.set(xlabel="training boards", ylabel="score")
    counts = [task.training_boards or 0 for task in tasks]
    axes.set(xscale="log", ylim=(min(seen) - 0.05, max(seen) + 0.05))
    axes.set_xticks(counts, map(str, counts))
    axes.minorticks_off()
    lines = [Line2D([], [], color=GUIDE, marker="o", **kind) for kind in kinds.values()]
    names = ["on training boards", "on unseen boards"]
    if note := _with_budget(result, "").strip():
        lines.append(Line2D([], [], linestyle="none"))
        names.append(note)
    legend(axes, lines, names)


def _draw_curves(result: SweepResult, task: TaskSummary, figure: str, axes: Axes) -> None:
    levels = [0.0, 1.0] if figure == "score" else [0.0]
    lines, names, seen = [], [], list(levels)
    for algorithm, style in _styles(result):
        if not (curves := _curves(result, algorithm, task, figure)):
            continue
        # Seeds report at slightly different steps; none is drawn before its first point.
        steps = max((curve[0] for curve in curves), key=lambda steps: (len(steps), steps[0]))
        steps = np.unique(steps.clip(max(curve[0, 0] for curve in curves)))
        scores = np.array([np.interp(steps, *curve) for curve in curves])
        if not steps.any():  # An agent that does not learn is a level to compare with.
            end = 1 if task.model_budget else task.steps
            steps, scores, style["linestyle"] = np.array([0, end]), scores.repeat(2, axis=1), ":"
        if len(scores) > 1:
            low, high = np.array([statistics.mean(each[None]).interval for each in scores.T]).T
            axes.fill_between(steps, low, high, color=style["color"], alpha=0.15, linewidth=0)
        seen += [scores.min(), scores.max()]
        lines += axes.plot(steps, scores.mean(axis=0), **style)
        names.append(algorithm.label)
    for level in levels:
        axes.axhline(level, color=GUIDE, linewidth=1, linestyle=":")
    # With few seeds an interval can be far taller than the curves.
    room = max(max(seen) - min(seen), _LEAST_REGRET) / 10
    axes.set(xlabel="steps", ylabel=figure, ylim=(min(seen) - room, max(seen) + room))
    if figure == "regret":
        axes.set_yscale("symlog", linthresh=_LEAST_REGRET, linscale=0.3, subs=range(2, 10))
        axes.set_ylim(0, max(max(seen) * 1.5, _LEAST_REGRET))
        axes.yaxis.set_major_formatter(FuncFormatter(lambda regret, _: f"{regret:g}"))
    axes.set_xlim(left=0)
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    if task.model_budget:
        axes.set(xlabel="share of the task's full budget", ylabel=_CURVES[figure][2])
        if (share := task.steps / whole_budget(result, task)) < _SMALL_SHARE:
            axes.set_xscale("symlog", linthresh=10 ** np.floor(np.log10(share)))
            axes.set_xlim(0, 1.2)
        axes.xaxis.set_major_formatter(FuncFormatter(lambda spent, _: f"{100 * spent:g}%"))
    legend(axes, lines, names)


def _curves(
    result: SweepResult, algorithm: AlgorithmSummary, task: TaskSummary, figure: str
) -> list[Doubles]:
    """Each seed's fractions of the whole budget, or in version 1 its steps; and its figures."""
    curves = []
    for run in result.runs_of(algorithm.label, task.name):
        curve = np.array(run.curve, float).T
        if figure != "score":
            curve[1] = np.array(run.curve_figures.get(figure), float)  # None becomes NaN.
        if task.model_budget:
            calls = np.array(run.curve_costs)[:, 0]
            spent = np.maximum(curve[0], calls / MODEL_CALLS_PER_STEP)
            curve[0] = spent / whole_budget(result, task)
        if (is_known := ~np.isnan(curve[1])).any():
            curves.append(curve[:, is_known])
    return curves
