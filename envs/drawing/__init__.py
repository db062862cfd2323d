"""States and boards as text, SVG and pixels."""

from dicefort.envs.drawing.pictures import image, save_picture, svg
from dicefort.envs.drawing.words import text

__all__ = ["image", "save_picture", "svg", "text"]
