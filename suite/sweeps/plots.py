"""The plots of a sweep's report."""

import functools

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import EngFormatter

from dicefort.evaluation.reports.plots import GUIDE, Plot, interval_plot, label, plot
from dicefort.suite.sweeps.results import MAX_COMPARED, SweepResult, TaskSummary

_COLOURS = mpl.color_sequences["tab10"]


def aggregate_plots(result: SweepResult) -> list[Plot]:
    means = [
        (each.label, each.iqm, each.iqm_interval or (each.iqm, each.iqm))
        for each in result.algorithms[:MAX_COMPARED]
        if each.iqm is not None
    ]
    chances = [
        (f"{each.algorithm} > {each.over}", each.probability, each.interval)
        for each in result.improvements
        if each.interval
    ]
    wanted = [
        ("Interquartile mean", "score", means, 0.0),
        ("Probability of improvement, drawn", "probability", chances, 0.5),
    ]
    return [interval_plot(title, axis, rows, guide) for title, axis, rows, guide in wanted if rows]


def curve_plots(result: SweepResult) -> list[Plot]:
    return [
        plot(
            f"Learning on {task.name}: the mean and range of the seeds",
            functools.partial(_draw_curves, result, task),
            height=3.2,
        )
        for task in result.tasks
        if any(result.runs_of(each.label, task.name) for each in result.algorithms[:MAX_COMPARED])
    ]


def _draw_curves(result: SweepResult, task: TaskSummary, axes: Axes) -> None:
    lines, names = [], []
    for index, algorithm in enumerate(result.algorithms[:MAX_COMPARED]):
        curves = [np.array(run.curve).T for run in result.runs_of(algorithm.label, task.name)]
        if not curves:
            continue
        # Seeds report at slightly different steps; none is drawn before its first point.
        steps = np.unique(np.concatenate([curve[0] for curve in curves]))
        steps = steps[steps >= max(curve[0, 0] for curve in curves)]
        scores = np.array([np.interp(steps, *curve) for curve in curves])
        style = ("o-" if index < len(_COLOURS) else "s-") if steps.any() else "--"
        if not steps.any():  # An agent that does not learn is a level to compare with.
            steps, scores = np.array([0, task.steps]), scores.repeat(2, axis=1)
        colour = _COLOURS[index % len(_COLOURS)]
        axes.fill_between(steps, scores.min(axis=0), scores.max(axis=0), color=colour, alpha=0.18)
        lines += axes.plot(steps, scores.mean(axis=0), style, color=colour, markersize=3)
        names.append(label(algorithm.label))
    for level in (0, 1):
        axes.axhline(level, color=GUIDE, linewidth=1, linestyle=":")
    axes.set(xlabel="steps", ylabel="score")
    axes.set_xlim(left=0)
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.legend(lines, names, loc="center left", bbox_to_anchor=(1, 0.5), frameon=False)
