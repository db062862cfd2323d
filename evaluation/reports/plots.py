"""Plots that travel inside an HTML page.

Names differ anywhere, so `draw_intervals` and `legend` wrap them and never cut them.
"""

import base64
import io
import math
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, cast

import matplotlib as mpl
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from rich.console import Console
from rich.text import Text

from dicefort.evaluation.reports.tables import printable

INK = "#1f5fa8"
GUIDE = "#8a8f98"

_STYLE: dict[Any, Any] = {
    "axes.spines.right": False,
    "axes.spines.top": False,
    "font.size": 10,
    "grid.color": "#e3e5e8",
    "legend.handlelength": 2.8,
    "svg.fonttype": "none",  # The browser draws the text, so names show in any script.
    "svg.hashsalt": "dicefort",  # Equal plots give equal bytes.
    "text.parse_math": False,  # A dollar sign in a name is a dollar sign.
}
_LONGEST_LABEL = 40
# In inches.
_WIDE, _NARROW = 8.0, 3.7
_LINE = 0.17
_LETTER = 0.1
_PANEL_WIDTH, _PANEL_HEIGHT = 2.5, 2.0

Intervals = Sequence[tuple[str, float, Sequence[float]]]
"""For each row of a plot: a name, a value and its interval."""


@dataclass(frozen=True)
class Plot:
    title: str
    data_url: str
    narrow_url: str = ""
    """The same, laid out for a phone."""
    caption: str = ""


def plot(title: str, draw: Callable[[Axes], object], height: float = 3.6) -> Plot:
    """What `draw` puts on fresh axes. It is called twice: for a wide screen and a narrow one."""

    def drawn(width: float) -> str:
        svg = io.StringIO()
        with mpl.rc_context(_STYLE), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing from")
            figure = Figure(figsize=(width, height), layout="constrained")
            axes = figure.add_subplot()
            axes.locator_params(axis="x", nbins=int(1.3 * width))
            draw(axes)
            figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
        return data_url(svg.getvalue())

    return Plot(title, drawn(_WIDE), drawn(_NARROW))


def data_url(svg: str) -> str:
    return "data:image/svg+xml;base64," + base64.b64encode(svg.encode()).decode()


def label(text: str) -> str:
    """`text` on one short line, for the title of an axis."""
    text, half = printable(text), _LONGEST_LABEL // 2
    return text if len(text) <= _LONGEST_LABEL else f"{text[: half - 1]}…{text[-half:]}"


def legend(axes: Axes, handles: Sequence[Artist], names: Sequence[str]) -> None:
    """Whole names under the plot, which grows to hold them."""
    figure = cast(Figure, axes.figure)
    entries = [_wrap(name, figure.get_figwidth() - 0.7) for name in names]
    figure.set_figheight(figure.get_figheight() + _LINE * sum(len(each) + 0.3 for each in entries))
    figure.legend(handles, map("\n".join, entries), loc="outside lower left", frameon=False)


def panels(axes: Axes, names: Sequence[str]) -> list[Axes]:
    """Make `axes` the first of a grid on shared scales, with one of `names` above each panel."""
    figure = cast(Figure, axes.figure)
    columns = min(len(names), int(figure.get_figwidth() / _PANEL_WIDTH))
    rows = math.ceil(len(names) / columns)
    grid = figure.add_gridspec(rows, columns)
    axes.set_subplotspec(grid[0])
    others = (figure.add_subplot(grid[at], sharex=axes, sharey=axes) for at in range(1, len(names)))
    made = [axes, *others]
    titles = [_wrap(name, figure.get_figwidth() / columns - 0.6) for name in names]
    for panel, lines in zip(made, titles, strict=True):
        panel.set_title("\n".join(lines), fontsize="medium")
    figure.set_figheight(0.5 + rows * (_PANEL_HEIGHT + _LINE * max(map(len, titles))))
    return made


def interval_plot(title: str, axis: str, rows: Intervals, guide: float) -> Plot:
    return plot(title, partial(draw_intervals, axis, rows, guide))


def draw_intervals(axis: str, rows: Intervals, guide: float, axes: Axes) -> None:
    """A dot and a bar under each name, and a dashed line at `guide`."""
    figure = cast(Figure, axes.figure)
    depth = 0.0  # In lines of text.
    for name, value, interval in rows:
        lines = _wrap(name, figure.get_figwidth() - 0.2)
        depth += len(lines) + 1.2
        axes.text(
            *(0.005, depth - 0.5, "\n".join(lines)),
            transform=axes.get_yaxis_transform(),
            va="bottom",
            bbox={"color": "white", "pad": 0},
            in_layout=False,
        )
        axes.axhline(depth, color=_STYLE["grid.color"], linewidth=4, zorder=0)
        axes.plot(interval, [depth, depth], "|-", color=INK, linewidth=2, markersize=9)
        axes.plot(value, depth, "o", color=INK, markersize=5)
    axes.axvline(guide, color=GUIDE, linestyle="--", linewidth=1)
    axes.set(xlabel=axis, yticks=[], ylim=(depth + 0.8, 0.4))
    axes.spines.left.set_visible(False)
    axes.grid(axis="x")
    figure.set_figheight(0.6 + _LINE * (depth + axis.count("\n")))


def _wrap(text: str, inches: float) -> list[str]:
    """Rich counts a Chinese or Japanese character as two letters, which `textwrap` does not."""
    lines = Text(printable(text)).wrap(Console(), int(inches / _LETTER), overflow="fold")
    return [line.plain.rstrip() for line in lines]
