"""Maps like those that people draw: road networks, patches of a lattice, rings and metros."""

import itertools
import math
from collections.abc import Sequence
from random import Random
from typing import TypeVar

import numpy as np

from dicefort.envs.fortify.boards.board import Point
from dicefort.envs.fortify.boards.islands import (
    ROW_HEIGHT,
    Line,
    Site,
    Sketch,
    grow,
    lines_between,
    spanning_tree,
    triangular,
)

_Item = TypeVar("_Item")

_MOST_ROADS_PER_TOWN = 2.25
_AREA_PER_TOWN = 2.4  # With towns at least 1 apart. Random placing jams near 1.45.
_TOWNS_PER_REGION = 7
_FLATTEST_COSINE = -0.6  # A road that a town sees at a wider angle would brush past that town.
_COMPASS = ((0, 1), (1, 1), (1, 0), (1, -1), (0, -1), (-1, -1), (-1, 0), (-1, 1))


def pick(items: Sequence[_Item], rng: Random) -> _Item:
    """`Random.choice`, whose sequence Python does not guarantee."""
    return items[int(rng.random() * len(items))]


def roads(nodes: int, rng: Random) -> Sketch:
    """Scattered towns joined to those near by. On some maps, few roads join the regions."""
    towns = _scatter(nodes, rng)
    capitals = [pick(towns, rng) for _ in range(1 + nodes // _TOWNS_PER_REGION)]
    regions = [min(capitals, key=lambda capital: _squared(town, capital)) for town in towns]
    toll = pick((1, 1, 6), rng)

    def cost(line: Line) -> float:
        first, second = line
        factor = toll if regions[first] != regions[second] else 1
        return _squared(towns[first], towns[second]) * factor * rng.uniform(0.3, 1.7)

    possible = sorted(_triangulate(towns), key=cost)
    most = min(len(possible), _MOST_ROADS_PER_TOWN * nodes)
    return towns, _thinned(nodes, possible, round(nodes + (most - nodes) * rng.uniform(0.45, 1)))


def lattice(nodes: int, rng: Random) -> Sketch:
    """A neat or a ragged patch of squares, hexagons or triangles, perhaps with lines missing."""
    squares, hexagons = (_square, 1.0, 1.0), (_hexagonal, ROW_HEIGHT, 1.5)
    around, width, height = pick((squares, squares, hexagons, (triangular, 0.5, ROW_HEIGHT)), rng)
    centre_x, centre_y = rng.random() - 0.5, rng.random() - 0.5
    stretch, raggedness = rng.uniform(1, 1.8), pick((0, 0.8, 2), rng)

    def remoteness(site: Site) -> float:
        x, y = (site[1] * width - centre_x) / stretch, site[0] * height - centre_y
        return max(abs(x), abs(y)) + raggedness * rng.random()

    sites = grow(nodes, around, remoteness)
    possible = sorted(lines_between(sites, around), key=lambda _: rng.random())
    if len(possible) < nodes:  # Too small a patch to hold one cell.
        return lattice(nodes, rng)
    loops = (len(possible) - nodes + 1) * pick((1, 1, 0.85, 0.7), rng)
    # A hexagon's upright sides are as long as the rest when its other corners zigzag.
    zigzag = 0.5 if around is _hexagonal else 0
    points = [(x * width, zigzag * ((x + y) % 2) - y * height) for y, x in sites]
    return points, _thinned(nodes, possible, nodes - 1 + round(loops))


def ring(nodes: int, rng: Random) -> Sketch:
    """Rings inside each other and joined by spokes, with short cuts across the innermost."""
    count = max(1, int(math.sqrt(nodes) * rng.uniform(0.25, 0.55)))
    hole = rng.uniform(1, 2.5)  # The innermost radius, in gaps between rings.
    totals = list(itertools.accumulate((hole + place for place in range(count)), initial=0.0))
    starts = [round(nodes * total / totals[-1]) for total in totals]
    rings = [range(start, end) for start, end in itertools.pairwise(starts)]
    points: list[Point] = []
    lines = _short_cuts(len(rings[0]), rng)
    gap = max(1, nodes / (math.tau * totals[-1]))  # Leaves a ring's nodes at least 1 apart.
    for place, members in enumerate(rings):
        radius = gap * (hole + place)
        for step, node in enumerate(members):
            angle = math.tau * step / len(members)
            points.append((radius * math.sin(angle), radius * math.cos(angle)))
            lines.add((node, members[step - 1]))
    joined = rng.uniform(0.25, 0.85)
    for inner, outer in itertools.pairwise(rings):
        spokes = [
            (inner[round(step * len(inner) / len(outer)) % len(inner)], node)
            for step, node in enumerate(outer)
        ]
        spokes.sort(key=lambda _: rng.random())
        lines.update(spokes[: max(3, round(joined * len(spokes)))])
    return points, lines


def metro(nodes: int, rng: Random) -> Sketch:
    """Long routes that meet at a few interchanges, and run out to their termini."""
    loops = 1 + math.ceil(nodes * rng.uniform(0.05, 0.25))
    network = _Metro(max(4, round(nodes * rng.uniform(0.55, 0.9))), loops, rng)
    while len(network.stations) < network.size:
        network.add_route()
    network.add_links()
    if network.loops_made() < loops:  # The routes came too seldom near each other.
        return metro(nodes, rng)
    # The other stations lie halfway along tracks, since few of a metro's loops are triangles.
    shuffled = sorted(sorted(network.tracks), key=lambda _: rng.random())
    tracks: list[tuple[Point, Point]] = [*shuffled[nodes - network.size :]]
    for start, end in shuffled[: nodes - network.size]:
        halfway = (start[0] + end[0]) / 2, (start[1] + end[1]) / 2
        tracks += [(start, halfway), (halfway, end)]
    index = {site: node for node, site in enumerate(sorted({*itertools.chain(*tracks)}))}
    lines = {(index[start], index[end]) for start, end in tracks}
    return [(2 * column, -2 * row) for row, column in index], lines


class _Metro:
    """Stations on a square grid, with tracks that run in the eight directions and never cross."""

    def __init__(self, size: int, loops: int, rng: Random) -> None:
        self.size, self.loops, self.rng = size, loops, rng
        self.stations: dict[Site, None] = {(0, 0): None}  # A set that keeps its order.
        self.tracks: set[tuple[Site, Site]] = set()

    def add_route(self) -> None:
        """Run both ways from a station, more often from one near the centre."""
        choices = [pick(list(self.stations), self.rng) for _ in range(2)]
        start = min(choices, key=lambda site: _squared(site, (0, 0)))
        bearing = pick(range(8), self.rng)
        for heading in bearing, bearing + 4:
            stops = round(min(math.sqrt(self.size), self.size / 5) * self.rng.uniform(0.6, 1.4))
            self._run(start, heading, max(1, stops))

    def add_links(self) -> None:
        """Make up the loops that the routes did not, with short links near the centre."""
        links = [
            (site, near)
            for site in self.stations
            for near in (_step(site, heading) for heading in range(4))
            if near in self.stations
        ]
        links.sort(key=lambda link: _squared(link[0], (0, 0)) * self.rng.uniform(0.2, 1))
        for link in links:
            if self.loops_made() < self.loops and self._is_free(*link):
                self._lay(*link)

    def _run(self, here: Site, heading: int, stops: int) -> None:
        course = heading
        for _ in range(stops):
            turn = pick((-1, 1), self.rng)
            turns = (turn, 0, -turn) if self.rng.random() < 0.3 else (0, turn, -turn)
            # Loops come in step with the stations, so that they are not all spent on the first few.
            may_join = self.loops_made() < self.loops * min(1, 2 * len(self.stations) / self.size)
            ways = [
                (way, site)
                for way in (heading + each for each in turns)
                if abs(way - course) <= 2 and self._is_free(here, site := _step(here, way))
                if (may_join if site in self.stations else len(self.stations) < self.size)
            ]
            if not ways:
                return
            heading, there = min(ways, key=lambda way: way[1] not in self.stations)
            self._lay(here, there)
            here = there

    def loops_made(self) -> int:
        return len(self.tracks) - len(self.stations) + 1

    def _is_free(self, here: Site, there: Site) -> bool:
        """Whether no track runs there yet, or along the other diagonal of the same square."""
        across = sorted([(here[0], there[1]), (there[0], here[1])])
        return self.tracks.isdisjoint([tuple(sorted([here, there])), tuple(across)])

    def _lay(self, here: Site, there: Site) -> None:
        self.stations[there] = None
        self.tracks.add((min(here, there), max(here, there)))


def _step(site: Site, heading: int) -> Site:
    down, across = _COMPASS[heading % 8]
    return site[0] + down, site[1] + across


def _square(site: Site) -> list[Site]:
    return [_step(site, heading) for heading in (0, 2, 4, 6)]


def _hexagonal(site: Site) -> list[Site]:
    """A brick wall: a site has both of its row's neighbours, and one above or below."""
    return [_step(site, heading) for heading in (0, 4, 6 if sum(site) % 2 else 2)]


def _squared(first: Point, second: Point) -> float:
    x, y = first[0] - second[0], first[1] - second[1]
    return x * x + y * y


def _scatter(count: int, rng: Random) -> list[Point]:
    """Points in an oval, at least 1 apart, from the top down."""
    stretch = rng.uniform(1, 2.2)
    radius = math.sqrt(count * _AREA_PER_TOWN / stretch / math.pi)
    xs, ys, placed = np.full(count, np.inf), np.full(count, np.inf), 0
    while placed < count:
        x, y = rng.uniform(-1, 1), rng.uniform(-1, 1)
        if x * x + y * y <= 1:
            x, y = x * radius * stretch, y * radius
            if (np.square(xs - x) + np.square(ys - y)).min() >= 1:
                xs[placed], ys[placed], placed = x, y, placed + 1
    return sorted(zip(xs.tolist(), ys.tolist(), strict=True), key=lambda point: -point[1])


def _triangulate(points: list[Point]) -> list[Line]:
    """Delaunay's lines, less the long sides of flat triangles.

    Random points have only one triangulation, so it does not depend on SciPy's version.
    """
    from scipy.spatial import Delaunay

    lines, flat = set(), set()
    for first, second, third in np.sort(Delaunay(points).simplices).tolist():
        sides = [(first, second), (first, third), (second, third)]
        lines.update(sides)
        (a, _), (b, _), (c, longest) = sorted(
            (_squared(points[side[0]], points[side[1]]), side) for side in sides
        )
        if a + b - c < 2 * _FLATTEST_COSINE * math.sqrt(a * b):
            flat.add(longest)
    return sorted(lines - flat)


def _thinned(nodes: int, possible: list[Line], count: int) -> set[Line]:
    """`count` lines that join all the nodes, taking the earliest of those possible."""
    lines = spanning_tree(nodes, possible)
    spare = [line for line in possible if line not in lines]
    return lines.union(spare[: max(0, count - len(lines))])


def _short_cuts(size: int, rng: Random) -> set[Line]:
    """Chords of a ring. None is so short that it would brush past the nodes that it skips."""
    shortest = max(2, math.ceil(size / 5))
    chords = [
        (first, second)
        for first, second in itertools.combinations(range(size), 2)
        if shortest <= second - first <= size - shortest
    ]
    chords.sort(key=lambda _: rng.random())
    return set(chords[: max(1, round(size * rng.uniform(0.15, 0.6)))])
