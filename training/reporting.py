"""What a run shows: a progress bar, TensorBoard logs, and a plot of strength over steps."""

import io
import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from rich import progress
from rich.console import Console

from dicefort.envs.core.batch import DEFAULT_MAX_TURNS
from dicefort.envs.core.words import MANY_STALLS, advice_on_stalls
from dicefort.evaluation.reports.tables import printable
from dicefort.support.event_files import EventFile
from dicefort.support.files import write_atomically
from dicefort.training.loading import settings_in
from dicefort.training.recipe import Recipe

PLOT_FILE = "strength.png"
TENSORBOARD = "tensorboard"


class Monitor:
    def __init__(self, recipe: Recipe, bar: progress.Progress, logs: EventFile) -> None:
        self.recipe, self.bar, self.logs = recipe, bar, logs
        self.task = bar.add_task("training", total=recipe.steps)
        self.is_advised = False

    def say(self, text: str) -> None:
        self.bar.console.print(printable(text), markup=False, emoji=False, soft_wrap=True)

    def say_derived(self, origins: Mapping[str, str]) -> None:
        settings = settings_in(self.recipe.to_table())
        for origin in dict.fromkeys(origins.values()):
            keys = [key for key in origins if origins[key] == origin]
            values = ", ".join(f"{key} = {json.dumps(settings.get(key))}" for key in keys)
            self.say(f"Derived from {origin}: {values}")

    def updated(self, steps: int, figures: Mapping[str, float]) -> None:
        self.bar.update(self.task, completed=steps)
        self.logs.log({f"train/{name}": figure for name, figure in figures.items()}, steps)

    def evaluated(self, metrics: Mapping[str, float]) -> None:
        logged = ("score", "win_rate", "unfinished", "lost", "mean_reward", "truncated")
        self.logs.log({f"evaluation/{key}": metrics[key] for key in logged}, int(metrics["steps"]))
        self.say(
            f"{metrics['steps']:>12,} steps {metrics['seconds']:6.0f} s   "
            f"against {self.recipe.evaluation.against}: score {metrics['score']:.1%} "
            f"(won {metrics['win_rate']:.1%}, unfinished {metrics['unfinished']:.1%}, "
            f"lost {metrics['lost']:.1%}), mean reward {metrics['mean_reward']:+.3f}"
        )
        if metrics["unfinished"] >= MANY_STALLS and not self.is_advised:
            self.is_advised = True
            game = self.recipe.make_game()
            for advice in advice_on_stalls(game, metrics["unfinished"], DEFAULT_MAX_TURNS):
                self.say(advice)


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
    logs = EventFile(folder / TENSORBOARD)
    logs.start_at(steps + 1)
    with bar:
        yield Monitor(recipe, bar, logs)


def plot_strength(folder: Path, recipe: Recipe, metrics: Sequence[Mapping[str, float]]) -> None:
    # Matplotlib takes half a second to import, which the first update need not wait for.
    from matplotlib.figure import Figure
    from matplotlib.ticker import EngFormatter, PercentFormatter

    from dicefort.evaluation.reports.plots import INK, label

    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.add_subplot()
    steps, scores, low, high, unfinished = (
        [row[name] for row in metrics]
        for name in ("steps", "score", "score_low", "score_high", "unfinished")
    )
    axes.plot(steps, scores, "o-", color=INK, markersize=4, label="score")
    axes.fill_between(steps, low, high, color=INK, alpha=0.15, linewidth=0, label="95% interval")
    if any(share > 0 for share in unfinished):
        axes.plot(steps, unfinished, "--", color="grey", label="unfinished games")
    axes.set_title(
        printable(f"{recipe.algorithm.upper()} on {recipe.make_game()}"), parse_math=False
    )
    axes.set_ylabel(f"score against {label(recipe.evaluation.against)}", parse_math=False)
    axes.set_xlabel("steps")
    axes.set_xlim(left=0)
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(alpha=0.3)
    axes.legend(frameon=False)
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=120)
    write_atomically(folder / PLOT_FILE, picture.getvalue())
