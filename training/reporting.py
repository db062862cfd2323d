"""What a run shows: a progress bar, TensorBoard logs, and a plot of strength over steps."""

import io
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, PercentFormatter
from rich import progress
from rich.console import Console

from dicefort.evaluation.reports.plots import INK, label
from dicefort.evaluation.reports.tables import printable
from dicefort.support.files import write_atomically
from dicefort.training.event_log import EventLog
from dicefort.training.recipe import Recipe

PLOT_FILE = "strength.png"
TENSORBOARD = "tensorboard"


class Monitor:
    def __init__(self, recipe: Recipe, bar: progress.Progress, logs: EventLog) -> None:
        self.recipe, self.bar, self.logs = recipe, bar, logs
        self.task = bar.add_task("training", total=recipe.steps)

    def say(self, text: str) -> None:
        self.bar.console.print(printable(text), markup=False, emoji=False, soft_wrap=True)

    def updated(self, steps: int, figures: Mapping[str, float]) -> None:
        self.bar.update(self.task, completed=steps)
        self.logs.add(steps, {f"train/{name}": figure for name, figure in figures.items()})

    def evaluated(self, metrics: Mapping[str, float]) -> None:
        logged = ("mean_reward", "win_rate", "truncated")
        self.logs.add(int(metrics["steps"]), {f"evaluation/{key}": metrics[key] for key in logged})
        self.say(
            f"{metrics['steps']:>12,} steps {metrics['seconds']:6.0f} s   "
            f"against {self.recipe.evaluation.against}: wins {metrics['win_rate']:.1%}, "
            f"mean reward {metrics['mean_reward']:+.3f}"
        )


@contextmanager
def monitoring(recipe: Recipe, folder: Path, steps: int, quiet: bool) -> Iterator[Monitor]:
    """`steps` is where the run goes on from."""
    bar = progress.Progress(
        *progress.Progress.get_default_columns(),
        progress.TextColumn("{task.completed:,.0f} steps"),
        console=Console(stderr=True, highlight=False, quiet=quiet),
        transient=True,
        redirect_stdout=False,
    )
    with bar:
        yield Monitor(recipe, bar, EventLog(folder / TENSORBOARD, steps))


def plot_strength(folder: Path, recipe: Recipe, metrics: Sequence[Mapping[str, float]]) -> None:
    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.add_subplot()
    steps, wins, low, high = (
        [row[name] for row in metrics] for name in ("steps", "win_rate", "win_low", "win_high")
    )
    axes.fill_between(steps, low, high, color=INK, alpha=0.15, linewidth=0, label="95% interval")
    axes.plot(steps, wins, "o-", color=INK, markersize=4)
    axes.set_title(
        printable(f"{recipe.algorithm.upper()} on {recipe.make_game()}"), parse_math=False
    )
    axes.set_ylabel(f"wins against {label(recipe.evaluation.against)}", parse_math=False)
    axes.set_xlabel("steps")
    axes.set_xlim(left=0)
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(alpha=0.3)
    axes.legend(loc="lower right", frameon=False)
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=120)
    write_atomically(folder / PLOT_FILE, picture.getvalue())
