"""Plots that travel inside an HTML page."""

import base64
import io
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from dicefort.evaluation.reports.tables import printable

INK = "#1f5fa8"
GUIDE = "#8a8f98"

_STYLE: dict[Any, Any] = {
    "axes.spines.right": False,
    "axes.spines.top": False,
    "font.size": 10,
    "grid.color": "#e3e5e8",
    "svg.fonttype": "none",  # The browser draws the text, so names show in any script.
    "svg.hashsalt": "dicefort",  # Equal plots give equal bytes.
    "text.parse_math": False,  # A dollar sign in a name is a dollar sign.
}
_LONGEST_LABEL = 40


@dataclass(frozen=True)
class Plot:
    title: str
    data_url: str


def plot(title: str, draw: Callable[[Axes], object], height: float = 3.6) -> Plot:
    """What `draw` puts on fresh axes. Pass users' text through `label` first."""
    svg = io.BytesIO()
    with mpl.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        figure = Figure(figsize=(8, height), layout="constrained")
        draw(figure.add_subplot())
        figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
    return picture(title, svg.getvalue())


def picture(title: str, svg: bytes) -> Plot:
    return Plot(title, "data:image/svg+xml;base64," + base64.b64encode(svg).decode())


def label(text: str) -> str:
    """`text`, short enough for an axis. Its end is kept, since paths differ there."""
    text = printable(text)
    return text if len(text) <= _LONGEST_LABEL else "…" + text[1 - _LONGEST_LABEL :]


def interval_plot(
    title: str, axis: str, rows: Sequence[tuple[str, float, Sequence[float]]], guide: float | None
) -> Plot:
    """A dot and a bar for each (name, value, interval), and a line at `guide`."""

    def draw(axes: Axes) -> None:
        if guide is not None:
            axes.axvline(guide, color=GUIDE, linestyle="--", linewidth=1)
        for place, (_, value, interval) in enumerate(rows):
            axes.plot(interval, [place, place], "|-", color=INK, linewidth=2, markersize=9)
            axes.plot(value, place, "o", color=INK, markersize=4)
        axes.set_yticks(range(len(rows)), [label(name) for name, _, _ in rows])
        axes.set_ylim(len(rows) - 0.4, -0.6)
        axes.set_xlabel(axis)
        axes.grid(axis="x")

    return plot(title, draw, height=0.9 + 0.35 * len(rows))
