"""A scene as SVG."""

import math
from collections.abc import Sequence
from html import escape

from dicefort.envs.drawing.scene import Box, Line, Paint, Polygon, Scene, Shape, Text


def to_svg(scene: Scene) -> str:
    size = f'width="{scene.width}" height="{scene.height}"'
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" {size} '
            f'viewBox="0 0 {scene.width} {scene.height}" style="max-width:100%;height:auto" '
            'role="img" font-family="DejaVu Sans,Verdana,sans-serif" stroke-linejoin="round">',
            f"<title>{escape(scene.title)}</title>",
            f'<rect {size} fill="{scene.background}"/>',
            *map(_element, scene.shapes),
            "</svg>\n",
        ]
    )


def to_svg_grid(scenes: Sequence[Scene]) -> str:
    """The scenes must be of one size."""
    width, height = scenes[0].width, scenes[0].height
    columns = math.ceil(math.sqrt(len(scenes)))
    size = _numbers(width=columns * width, height=math.ceil(len(scenes) / columns) * height)
    cells = []
    for index, scene in enumerate(scenes):
        row, column = divmod(index, columns)
        place = _numbers(x=column * width, y=row * height, width=width, height=height)
        cells.append(f"<svg {place}>{to_svg(scene)}</svg>")
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" {size}>', *cells, "</svg>\n"])


def _element(shape: Shape) -> str:
    match shape:
        case Box(x, y, width, height, corner, paint):
            place = _numbers(x=x, y=y, width=width, height=height, rx=corner)
            return f"<rect {place} {_paint(paint)}/>"
        case Polygon(points, paint):
            corners = " ".join(f"{x:.1f},{y:.1f}" for x, y in points)
            return f'<polygon points="{corners}" {_paint(paint)}/>'
        case Line((x1, y1), (x2, y2), colour, width):
            return f"<line {_numbers(x1=x1, y1=y1, x2=x2, y2=y2)} {_stroke(colour, width)}/>"
        case Text():
            ink = _paint(Paint(shape.colour, shape.halo, shape.size / 4))
            weight = ' font-weight="bold"' if shape.bold else ""
            return (
                f'<text {_numbers(x=shape.x, y=shape.baseline)} font-size="{shape.size:.1f}" '
                f'text-anchor="{shape.anchor}" paint-order="stroke" {ink}{weight}>'
                f"{escape(shape.text)}</text>"
            )
    raise TypeError(f"not a shape: {shape!r}")


def _numbers(**values: float) -> str:
    return " ".join(f'{name}="{value:.1f}"' for name, value in values.items())


def _stroke(colour: str, width: float) -> str:
    return f'stroke="{colour}" stroke-width="{width:.1f}"'


def _paint(paint: Paint) -> str:
    outline = f" {_stroke(paint.outline, paint.width)}" if paint.outline else ""
    return f'fill="{paint.fill}"{outline}'
