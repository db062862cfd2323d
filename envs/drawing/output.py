"""The picture of any state or board, as SVG, as pixels or in a file.

Pillow is imported at first use, so that a game's module can import the shapes cheaply.
"""

from __future__ import annotations

import io
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Protocol, runtime_checkable

from dicefort.envs.core.state import State
from dicefort.envs.drawing.pieces import FAINT_INK, HEADING_HEIGHT, INK, MARGIN, new_scene
from dicefort.envs.drawing.scene import Scene, Shape, Text
from dicefort.envs.drawing.vector import to_svg, to_svg_grid
from dicefort.support.errors import InputError
from dicefort.support.outputs import Output

if TYPE_CHECKING:
    from dicefort.envs.drawing.raster import Pixels

_PLAIN_WIDTH = 640
_PLAIN_LINES = 10
_PLAIN_LINE_HEIGHT = 28


@runtime_checkable
class Drawable(Protocol):
    """What draws itself, as a board does."""

    def scene(self) -> Scene: ...


def svg(subject: State | Drawable, caption: str | None = None) -> str:
    """Return the picture of `subject`, a `State` or a `Board`, as SVG text.

    `caption` goes under a state's heading, in place of the game's name.
    """
    return to_svg(_scene(subject, caption))


def svg_grid(states: Sequence[State]) -> str:
    """The states of one game side by side, in rows that make about a square."""
    return to_svg_grid([_scene(state, None) for state in states])


def image(subject: State | Drawable, caption: str | None = None) -> Pixels:
    """Return the picture of `subject`, a `State` or a `Board`, as RGB pixels.

    The array is uint8, of shape (height, width, 3), and has one size for all the states of a game.
    `caption` goes under a state's heading, in place of the game's name.
    """
    from dicefort.envs.drawing.raster import to_pixels

    return to_pixels(_scene(subject, caption))


def save_picture(
    subject: State | Drawable, path: str | os.PathLike[str], *, force: bool = False
) -> None:
    """Write the picture of `subject`, a `State` or a `Board`, to `path`, a .png or .svg file.

    Without `force`, it replaces only a file that it wrote itself and that is unchanged.
    """
    Output("save_picture", force).write({Path(path): picture_bytes(subject, path)})


def picture_bytes(subject: State | Drawable, path: str | os.PathLike[str]) -> bytes:
    """The content of a picture of that name."""
    suffix = Path(path).suffix.lower()
    if suffix == ".svg":
        return svg(subject).encode()
    if suffix != ".png":
        raise InputError(f"a picture's name must end in .png or .svg, unlike {os.fspath(path)}")
    from PIL import Image

    content = io.BytesIO()
    Image.fromarray(image(subject)).save(content, "PNG", optimize=True)
    return content.getvalue()


def with_heading(scene: Scene, title: str, subtitle: str) -> Scene:
    from dicefort.envs.drawing.fonts import shorten

    room = scene.width - 5 * MARGIN
    heading = [
        Text(MARGIN, 38, shorten(title, 24, room, bold=True), 24, INK, bold=True),
        Text(MARGIN, 68, shorten(subtitle, 15, room), 15, FAINT_INK),
    ]
    return replace(scene, title=title, shapes=[*heading, *scene.shapes])


def _scene(subject: State | Drawable, caption: str | None) -> Scene:
    if isinstance(subject, Drawable):
        return subject.scene()
    if not isinstance(subject, State):
        raise TypeError(f"expected a State or a Board, not {type(subject).__name__}")
    hooks = subject.game.hooks
    scene = (hooks.picture or _plain_scene)(subject)
    if not isinstance(scene, Scene) or not all(isinstance(each, Shape) for each in scene.shapes):
        raise InputError("a picture must be a Scene that holds only Box, Line, Polygon and Text")
    caption = str(subject.game) if caption is None else caption
    return with_heading(scene, hooks.words.headline(subject), caption)


def _plain_scene(state: State) -> Scene:
    """A game with no picture of its own shows its position as text."""
    from dicefort.envs.drawing.fonts import shorten

    scene = new_scene(_PLAIN_WIDTH, HEADING_HEIGHT + _PLAIN_LINES * _PLAIN_LINE_HEIGHT + 8)
    lines = state.game.hooks.words.lines(state)
    if len(lines) > _PLAIN_LINES:
        lines[_PLAIN_LINES - 1 :] = ["…"]
    for row, line in enumerate(lines):
        y = HEADING_HEIGHT + (row + 0.5) * _PLAIN_LINE_HEIGHT
        scene.add(Text(MARGIN, y, shorten(line, 17, _PLAIN_WIDTH - 2 * MARGIN), 17, INK))
    return scene
