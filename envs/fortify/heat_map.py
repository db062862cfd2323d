"""A board's picture with its diagnosis: where players camp, where to start, and what was cut."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from dicefort.envs.drawing.fonts import text_width
from dicefort.envs.drawing.output import with_heading
from dicefort.envs.drawing.pieces import FAINT_INK, MARGIN, colour_of, new_scene, tint
from dicefort.envs.drawing.scene import Line, Paint, Point, Polygon, Scene, Shape, Text, disc
from dicefort.envs.fortify.boards import Board
from dicefort.envs.fortify.diagnosis import Camp, Starts
from dicefort.envs.fortify.map_plan import plan_map
from dicefort.envs.fortify.picture import add_lines, add_nodes, add_route

_HOT = "#c8102e"
_GOOD, _BAD = colour_of(0), colour_of(4)
_STRONGEST = 0.6  # Names are written on these colours.
_LEAST_SPREAD = 0.2  # So that chance alone gives only pale colours.
_KEY_HEIGHT = 40


@dataclass(frozen=True)
class HeatMap:
    board: Board
    caption: str
    camps: Sequence[Camp]
    starts: Starts | None = None
    cuts: Collection[tuple[str, str]] = ()
    title: str = ""

    def scene(self, uncut: Board | None = None) -> Scene:
        """A board with `cuts` is drawn on the plan of the `uncut` one, which has those lines."""
        board, uncut = self.board, uncut or self.board
        plan = plan_map(uncut)
        routes = dict(zip(map(frozenset, uncut.edges), plan.routes.corners, strict=True))
        scene = new_scene(plan.width, plan.bottom + _KEY_HEIGHT)
        key: list[tuple[str, str]] = []
        heat: dict[frozenset[str], float] = defaultdict(float)
        for loop, games in self.camps:
            for line in zip(loop, (*loop[1:], loop[0]), strict=True):
                heat[frozenset(line)] += games.mean
        hottest = max(heat.values(), default=0)
        for ends, share in sorted(heat.items(), key=lambda each: each[1]):
            colour = tint(_HOT, 0.12 + 0.78 * min(share / max(hottest, 0.25), 1))
            add_route(scene, routes[ends], colour, max(0.75 * plan.radius, 4))
        if heat:
            key.append((_HOT, "loops where players camp; darker is more often"))
        for line in self.cuts:
            for start, end in pairwise(routes[frozenset(line)]):
                scene.add(*_dashes(start, end))
        if self.cuts:
            key.append((FAINT_INK, "dashes: the lines cut"))
        add_lines(scene, plan, (routes[frozenset(line)] for line in board.edges))
        fills = None
        if self.starts:
            # The scale ends at the figures of the new games, since the ranking exaggerates them.
            best, worst = max(self.starts.best.values()), min(self.starts.worst.values())
            retried = self.starts.best | self.starts.worst
            named = self.starts.scores | {name: share.mean for name, share in retried.items()}
            scores = np.clip([named[name] for name in board.nodes], worst.mean, best.mean)
            gains = scores - (best.mean + worst.mean) / 2
            gains *= _STRONGEST / max(abs(gains).max(), _LEAST_SPREAD)
            fills = [tint(_GOOD if gain > 0 else _BAD, abs(gain)) for gain in gains]
            key.append((fills[scores.argmax()], f"best start, {best}"))
            key.append((fills[scores.argmin()], f"worst start, {worst}"))
        add_nodes(scene, plan, (), fills)
        x, y = float(MARGIN), plan.bottom + _KEY_HEIGHT / 3
        for colour, words in key:
            scene.add(disc((x + 8, y), 8, Paint(colour, FAINT_INK, 1)))
            scene.add(Text(x + 22, y, words, 14, FAINT_INK))
            x += 14 * text_width(words) + 50
        return with_heading(scene, self.title or board.name, self.caption)


@dataclass(frozen=True)
class Stack:
    """Pictures of a board and of what cuts leave of it, one above another."""

    parts: Sequence[HeatMap]

    def scene(self) -> Scene:
        whole, *others = (part.scene(self.parts[0].board) for part in self.parts)
        for scene in others:
            whole.add(*(_lowered(shape, whole.height) for shape in scene.shapes))
            whole.height += scene.height
        return whole


def _dashes(start: Point, end: Point) -> list[Line]:
    count = int(np.hypot(*np.subtract(end, start)) / 12) + 1
    points = np.linspace(start, end, 2 * count).tolist()
    pairs = zip(points[::2], points[1::2], strict=True)
    return [Line((a, b), (c, d), FAINT_INK, 1) for (a, b), (c, d) in pairs]


def _lowered(shape: Shape, by: float) -> Shape:
    if isinstance(shape, Line):
        (a, b), (c, d) = shape.start, shape.end
        return shape._replace(start=(a, b + by), end=(c, d + by))
    if isinstance(shape, Polygon):
        return shape._replace(points=[(x, y + by) for x, y in shape.points])
    return shape._replace(y=shape.y + by)
