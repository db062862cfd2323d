"""The picture of any state or board, as SVG, as pixels or in a file."""

import os
from pathlib import Path

from PIL import Image

from dicefort.envs.core.state import State
from dicefort.envs.drawing.fonts import shorten
from dicefort.envs.drawing.pieces import HEADING_HEIGHT, INK, MARGIN, new_scene
from dicefort.envs.drawing.raster import Pixels, to_pixels
from dicefort.envs.drawing.scene import Scene, Text
from dicefort.envs.drawing.vector import to_svg
from dicefort.envs.drawing.words import headline, position_lines
from dicefort.envs.fortify.boards import Board
from dicefort.envs.fortify.game import Fortify
from dicefort.envs.fortify.picture import board_scene, fortify_scene
from dicefort.envs.fortress.game import Fortress
from dicefort.envs.fortress.picture import fortress_scene
from dicefort.support.files import replacing, write_atomically

_PLAIN_WIDTH = 640
_PLAIN_LINES = 10
_PLAIN_LINE_HEIGHT = 28


def svg(subject: State | Board, caption: str | None = None) -> str:
    """`caption` goes under a state's heading, in place of the game's name."""
    return to_svg(_scene(subject, caption))


def image(subject: State | Board, caption: str | None = None) -> Pixels:
    """(height, width, 3) bytes. All the states of one game have the same size."""
    return to_pixels(_scene(subject, caption))


def save_picture(subject: State | Board, path: str | os.PathLike[str]) -> None:
    """Write a PNG or an SVG, as the name says."""
    suffix = Path(path).suffix.lower()
    if suffix == ".svg":
        write_atomically(path, svg(subject))
    elif suffix == ".png":
        with replacing(path) as file:
            Image.fromarray(image(subject)).save(file, "PNG", optimize=True)
    else:
        raise ValueError(f"a picture's name must end in .png or .svg, unlike {os.fspath(path)}")


def _scene(subject: State | Board, caption: str | None) -> Scene:
    if isinstance(subject, Board):
        return board_scene(subject)
    if not isinstance(subject, State):
        raise TypeError(f"expected a State or a Board, not {type(subject).__name__}")
    game = subject.game
    caption = str(game) if caption is None else caption
    if isinstance(game, Fortify):
        return fortify_scene(game, subject, caption)
    if isinstance(game, Fortress):
        return fortress_scene(subject, caption)
    return _plain_scene(subject, caption)


def _plain_scene(state: State, caption: str) -> Scene:
    """A game with no picture of its own shows its position as text."""
    height = HEADING_HEIGHT + _PLAIN_LINES * _PLAIN_LINE_HEIGHT + 8
    scene = new_scene(_PLAIN_WIDTH, height, headline(state), caption)
    lines = position_lines(state)
    if len(lines) > _PLAIN_LINES:
        lines[_PLAIN_LINES - 1 :] = ["…"]
    for row, line in enumerate(lines):
        y = HEADING_HEIGHT + (row + 0.5) * _PLAIN_LINE_HEIGHT
        scene.add(Text(MARGIN, y, shorten(line, 17, _PLAIN_WIDTH - 2 * MARGIN), 17, INK))
    return scene
