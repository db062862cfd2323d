"""A scene as pixels."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from dicefort.envs.drawing.fonts import font_for, load_font, usual_font
from dicefort.envs.drawing.scene import Box, Line, Polygon, Scene, Shape, Text

Pixels = NDArray[np.uint8]

_ANCHORS = {"start": "ls", "middle": "ms", "end": "rs"}
_LARGE_SCENE = 1_200_000


def to_pixels(scene: Scene) -> Pixels:
    # Pillow does not smooth edges, so draw larger and average.
    zoom = 2 if scene.width * scene.height > _LARGE_SCENE else 3
    canvas = Image.new("RGB", (scene.width * zoom, scene.height * zoom), scene.background)
    pen = ImageDraw.Draw(canvas)
    for shape in scene.shapes:
        _draw(pen, shape, zoom)
    return np.array(canvas.reduce(zoom))


def _draw(pen: ImageDraw.ImageDraw, shape: Shape, zoom: int) -> None:
    match shape:
        case Box(x, y, width, height, corner, paint):
            rim = paint.width / 2 if paint.outline else 0
            edges = (x - rim, y - rim, x + width + rim, y + height + rim)
            pen.rounded_rectangle(
                [round(edge * zoom) for edge in edges],
                round((corner + rim) * zoom),
                paint.fill,
                paint.outline,
                round(2 * rim * zoom),
            )
        case Polygon(points, paint):
            corners = [(x * zoom, y * zoom) for x, y in points]
            pen.polygon(corners, paint.fill)
            if paint.outline:
                pen.line(corners + corners[:2], paint.outline, round(paint.width * zoom), "curve")
        case Line(start, end, colour, width):
            pen.line([number * zoom for number in (*start, *end)], colour, round(width * zoom))
        case Text():
            path = font_for(shape.text, shape.bold)
            pen.text(
                (shape.x * zoom, shape.baseline * zoom),
                shape.text if path else shape.spare or shape.text,
                shape.colour,
                load_font(path or usual_font(shape.bold), round(shape.size * zoom)),
                _ANCHORS[shape.anchor],
                stroke_width=round(shape.size * zoom / 8) if shape.halo else 0,
                stroke_fill=shape.halo,
            )
