"""States and boards as text, SVG and pixels."""

from dicefort.envs.core.words import text
from dicefort.envs.drawing.output import image, save_picture, svg

__all__ = ["image", "save_picture", "svg", "text"]
