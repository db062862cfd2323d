"""A picture as a list of plain shapes, which `vector` writes as SVG and `raster` as pixels."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple, TypeAlias

Point: TypeAlias = tuple[float, float]
Anchor: TypeAlias = Literal["start", "middle", "end"]


class Paint(NamedTuple):
    """How a shape is coloured: its `fill`, and an optional `outline` that is `width` pixels wide.

    Colours are "#rrggbb". The outline is centred on the shape's edge.
    """

    fill: str
    outline: str | None = None
    width: float = 1.5


class Box(NamedTuple):
    """A rectangle of `width` by `height` pixels, with its top left at `x`, `y`.

    `corner` is the radius of its corners, and `paint` is a `Paint`.
    """

    x: float
    y: float
    width: float
    height: float
    corner: float
    paint: Paint


class Polygon(NamedTuple):
    """A closed shape through `points`, a list of (x, y) in pixels. `paint` is a `Paint`."""

    points: list[Point]
    paint: Paint


class Line(NamedTuple):
    """A straight line from `start` to `end`, each (x, y) in pixels.

    `colour` is "#rrggbb", and `width` is in pixels.
    """

    start: Point
    end: Point
    colour: str
    width: float


class Text(NamedTuple):
    """One line of `text`, in letters of `size` pixels and the "#rrggbb" `colour`.

    Its middle is at the height `y`. `anchor` says which part of it is at `x`: its "start", "middle"
    or "end". It may be `bold`, and have an outline of the colour `halo`. The text `spare` stands in
    for it where no font has its letters.
    """

    x: float
    y: float
    text: str
    size: float
    colour: str
    anchor: Anchor = "start"
    bold: bool = False
    halo: str | None = None
    spare: str | None = None

    @property
    def baseline(self) -> float:
        """The height, in pixels from the top, on which the letters stand."""
        return self.y + 0.36 * self.size


Shape: TypeAlias = Box | Polygon | Line | Text


@dataclass
class Scene:
    """A picture of `width` by `height` pixels, which `new_scene` makes.

    `shapes` are drawn in order over the colour `background`, with places measured from the top
    left. `title` names the picture in its SVG form.
    """

    width: int
    height: int
    background: str
    title: str = ""
    shapes: list[Shape] = field(default_factory=list)

    def add(self, *shapes: Shape) -> None:
        """Draw `shapes` in front of the others. Each is a `Box`, `Line`, `Polygon` or `Text`."""
        self.shapes += shapes


def disc(centre: Point, radius: float, paint: Paint) -> Box:
    return square(centre, 2 * radius, radius, paint)


def square(centre: Point, side: float, corner: float, paint: Paint) -> Box:
    return Box(centre[0] - side / 2, centre[1] - side / 2, side, side, corner, paint)
