"""A picture as a list of plain shapes, which `vector` writes as SVG and `raster` as pixels."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple, TypeAlias

Point: TypeAlias = tuple[float, float]
Anchor: TypeAlias = Literal["start", "middle", "end"]


class Paint(NamedTuple):
    """Colours are `#rrggbb`. An outline is centred on the edge."""

    fill: str
    outline: str | None = None
    width: float = 1.5


class Box(NamedTuple):
    x: float
    y: float
    width: float
    height: float
    corner: float
    paint: Paint


class Polygon(NamedTuple):
    points: list[Point]
    paint: Paint


class Line(NamedTuple):
    start: Point
    end: Point
    colour: str
    width: float


class Text(NamedTuple):
    """One line, with its middle at height `y`. `spare` stands in where no font has its letters."""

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
        return self.y + 0.36 * self.size


Shape: TypeAlias = Box | Polygon | Line | Text


@dataclass
class Scene:
    """Shapes from back to front, in pixels from the top left."""

    width: int
    height: int
    background: str
    title: str = ""
    shapes: list[Shape] = field(default_factory=list)

    def add(self, *shapes: Shape) -> None:
        self.shapes += shapes


def disc(centre: Point, radius: float, paint: Paint) -> Box:
    return square(centre, 2 * radius, radius, paint)


def square(centre: Point, side: float, corner: float, paint: Paint) -> Box:
    return Box(centre[0] - side / 2, centre[1] - side / 2, side, side, corner, paint)
