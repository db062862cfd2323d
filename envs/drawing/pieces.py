"""What pictures are made of: colours, the sides' marks, dice and the empty page."""

import math

from dicefort.envs.drawing.scene import Paint, Point, Polygon, Scene, Shape, disc, square

PAPER = "#f6f1e7"
WHITE = "#ffffff"
INK = "#2b2a28"
FAINT_INK = "#6f685c"
RULE = "#d8cfbd"
ROAD = "#b3a78f"

# After Okabe and Ito's palette for colour-blind readers, darkened to carry white lettering.
_SIDE_COLOURS = ("#0072b2", "#d55e00", "#008a63", "#b5548c", "#a87400", "#5a4fa8")
# Each side's mark as (corners, turn in degrees, reach of the corners); side 0 has a disc.
_SIDE_OUTLINES = (
    (40, 0, (1.0,)),
    (4, 45, (1.25,)),
    (3, 0, (1.45,)),
    (4, 0, (1.3,)),
    (6, 30, (1.12,)),
    (10, 0, (1.42, 0.8)),
)
_PIPS = {
    1: [(0, 0)],
    2: [(-1, 1), (1, -1)],
    3: [(-1, 1), (0, 0), (1, -1)],
    4: [(-1, -1), (-1, 1), (1, -1), (1, 1)],
    5: [(-1, -1), (-1, 1), (0, 0), (1, -1), (1, 1)],
    6: [(-1, -1), (-1, 0), (-1, 1), (1, -1), (1, 0), (1, 1)],
}

WIDTH = 960
MARGIN = 32
HEADING_HEIGHT = 96


def colour_of(side: int) -> str:
    """Return the "#rrggbb" colour of `side`, from 0 to 5."""
    return _SIDE_COLOURS[side]


def tint(colour: str, strength: float) -> str:
    """`colour` thinned with white."""
    channels = (round(255 - (255 - each) * strength) for each in bytes.fromhex(colour[1:]))
    return f"#{bytes(channels).hex()}"


def mark(side: int, centre: Point, radius: float, paint: Paint | None = None) -> Polygon:
    """Return the token of `side`, from 0 to 5, as a `Polygon`. Each side has its own shape.

    It lies at `centre`, (x, y) in pixels, and looks about as large as a disc of `radius`. `paint`
    is a `Paint` to use in place of the side's colour.
    """
    corners, turn, reaches = _SIDE_OUTLINES[side]
    points = []
    for corner in range(corners):
        angle = math.radians(turn + 360 * corner / corners)
        reach = radius * reaches[corner % len(reaches)]
        points.append((centre[0] + reach * math.sin(angle), centre[1] - reach * math.cos(angle)))
    return Polygon(points, paint or Paint(colour_of(side)))


def die(face: int, centre: Point, size: float, body: str = WHITE) -> list[Shape]:
    """Return a list of shapes that draw a die showing `face`, from 1 to 6.

    It lies at `centre`, (x, y) in pixels, and is `size` pixels wide. `body` is its colour.
    """
    x, y = centre
    pips, edge = (INK, FAINT_INK) if body == WHITE else (WHITE, body)
    return [
        square((x, y + 0.06 * size), size, 0.18 * size, Paint(ROAD)),
        square(centre, size, 0.18 * size, Paint(body, edge)),
        *(
            disc((x + 0.26 * size * across, y + 0.26 * size * down), 0.088 * size, Paint(pips))
            for across, down in _PIPS[face]
        ),
    ]


def battlements(x: float, y: float, width: float, height: float, merlons: int) -> list[Point]:
    """The outline of a wall with a toothed top."""
    step = width / (2 * merlons - 1)
    top = [
        (x + step * (part + end), y + (0.9 * step if part % 2 else 0))
        for part in range(2 * merlons - 1)
        for end in (0, 1)
    ]
    return [*top, (x + width, y + height), (x, y + height)]


def new_scene(width: float, height: float) -> Scene:
    """Return an empty `Scene` of `width` by `height` pixels, for a game's `picture` hook.

    Draw with its `add` method, and leave the top `HEADING_HEIGHT` pixels free for the heading. Both
    sizes are rounded up to a multiple of 16, which video encoders need.
    """
    return Scene(16 * math.ceil(width / 16), 16 * math.ceil(height / 16), PAPER)
