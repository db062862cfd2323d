"""Fitting a board to the page: where its nodes and their names go."""

import functools
import math
from typing import NamedTuple

import numpy as np

from dicefort.envs.drawing.fonts import shorten, text_width
from dicefort.envs.drawing.pieces import FAINT_INK, HEADING_HEIGHT, INK, MARGIN, PAPER, WIDTH
from dicefort.envs.drawing.scene import Text
from dicefort.envs.fortify.boards import Board
from dicefort.envs.fortify.boards.board import Point
from dicefort.envs.fortify.boards.clearance import Routes, route
from dicefort.envs.fortify.boards.coordinates import room, roomy_layout
from dicefort.support.arrays import Doubles

_PAGES = ((WIDTH, 520), (WIDTH, 720), (1280, 960), (1600, 1200), (2048, 1536))
_AREA_PER_NODE = 20_000
_ROOMY = 64
_LONGEST_LINE = 150
_BERTH = 1.4  # How far a line keeps from a node's centre, in radii.
_MOST_LINES_AVOIDED = 4000
# Where a name may stand, from its node, in order of preference.
_DIRECTIONS = np.array([(0, 1), (0, -1), (1, 0), (-1, 0), (1, 1), (-1, 1), (1, -1), (-1, -1)])


class MapPlan(NamedTuple):
    """`inside` has the names written in the nodes, if all fit; `beside` has them outside."""

    width: int
    bottom: float
    radius: float
    centres: list[Point]
    routes: Routes
    inside: list[Text] | None
    beside: list[Text]


def plan_map(board: Board, most_nodes: int | None = None) -> MapPlan:
    """With `most_nodes`, every board of up to that many gets a page of one size."""
    page = None
    if most_nodes is not None:
        ample = (each for each in _PAGES if math.prod(each) >= most_nodes * _AREA_PER_NODE)
        page = next(ample, _PAGES[-1])
    return _plan(board, roomy_layout(board), page)


@functools.lru_cache(maxsize=16)
def _plan(board: Board, places: tuple[Point, ...], fixed_page: tuple[int, int] | None) -> MapPlan:
    points = np.array(places) * [1, -1]
    points -= points.min(axis=0)
    span = points.max()
    points /= span
    extent = points.max(axis=0).clip(1e-9)
    gaps = np.linalg.norm(points[:, None] - points, axis=2) + 2 * np.eye(len(points))
    spacing = max(float(np.quantile(gaps.min(axis=1), 0.2)), 1e-9)
    if clear := room(board, places):
        spacing = clear / span
    widest = max(map(text_width, board.nodes))
    wanted = _ROOMY if widest < 3 else 1.3 * _ROOMY
    border = np.array([MARGIN + 40, 48])
    for page in [fixed_page] if fixed_page else _PAGES:
        scale = min(*((page - 2 * border) / extent), _LONGEST_LINE / spacing)
        if scale * spacing >= wanted:
            break
    width, gap = page[0], scale * spacing
    height = page[1] if fixed_page else extent[1] * scale + 2 * border[1]
    points = points * scale + ((width, height) - extent * scale) / 2 + [0, HEADING_HEIGHT]
    bottom = float(HEADING_HEIGHT + height)
    radius = float(np.clip(0.29 * gap, 4, 19))
    centres = [(x, y) for x, y in points.tolist()]
    routes = route(board, points, _BERTH * radius)

    size = min(0.8 * radius, 1.7 * radius / max(widest, 1))
    inside = None
    if size >= max(0.6 * radius, 6):
        inside = [_name(board, node, at, size, 2 * radius) for node, at in enumerate(centres)]
    size = float(np.clip(0.75 * radius, 8, 13))
    names = [_name(board, node, at, size, 2 * max(gap, 36)) for node, at in enumerate(centres)]
    beside = _set_beside(names, _obstacles(board, points, radius), 1.42 * radius, width)
    return MapPlan(width, bottom, radius, centres, routes, inside, beside)


def _name(board: Board, node: int, at: Point, size: float, room: float) -> Text:
    return Text(*at, shorten(board.nodes[node], size, room), size, INK, "middle", spare=f"#{node}")


def _obstacles(board: Board, points: Doubles, radius: float) -> Doubles:
    """Points along the lines, and many more on the nodes, which a name must not cover."""
    ends = points[[list(map(board.index, edge)) for edge in board.edges[:_MOST_LINES_AVOIDED]]]
    on_lines = np.linspace(ends[:, 0], ends[:, 1], 16)
    spots = np.linspace(-radius, radius, 5)
    on_nodes = points + np.dstack(np.meshgrid(spots, spots)).reshape(-1, 1, 2)
    return np.concatenate([on_lines.reshape(-1, 2), on_nodes.reshape(-1, 2)])


def _set_beside(names: list[Text], obstacles: Doubles, reach: float, width: int) -> list[Text]:
    """Move each name off its node, to where it covers least."""
    placed = []
    away = reach * _DIRECTIONS * np.where(_DIRECTIONS.all(axis=1, keepdims=True), 0.85, 1)
    for name in names:
        half = np.array([text_width(name.text) / 2, 0.6]) * name.size
        options = (name.x, name.y) + away + _DIRECTIONS * half
        near = obstacles[abs(obstacles[:, 0] - name.x) < 2 * half[0] + reach + 2]
        near = near[abs(near[:, 1] - name.y) < 2 * half[1] + reach + 2]
        covered = (abs(near - options[:, None]) < half + 2).all(axis=2).sum(axis=1)
        off_page = abs(options[:, 0] - width / 2) + half[0] > width / 2 - 4
        best = options[np.where(off_page, math.inf, covered).argmin()]
        taken = best + np.linspace(-half, half, 12)[:, None] * [(1, 1), (1, -1), (1, 0)]
        obstacles = np.concatenate([obstacles, taken.reshape(-1, 2)])
        x, y = best.tolist()
        placed.append(name._replace(x=x, y=y, colour=FAINT_INK, halo=PAPER))
    return placed
