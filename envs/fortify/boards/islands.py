"""The styles `open` and `citadel`: sparse planar maps on which games end, with a few dead ends."""

import heapq
import math
from collections import Counter
from collections.abc import Callable, Iterable
from random import Random

from dicefort.envs.fortify.boards.board import Point

Site = tuple[int, int]
"""A place on a lattice, as (row, column)."""
Line = tuple[int, int]
Sketch = tuple[list[Point], set[Line]]
"""Where each node lies, and the lines between them."""

_LINES_PER_NODE = 1.3
_CITADEL_LOOPS = 15  # More leave room for two sides to settle.
ROW_HEIGHT = 0.866
_WIDTH_TO_HEIGHT = 1.45
_RAGGEDNESS = 0.25
_JITTER = 0.3

# The triangular lattice, in which a row's columns are two apart.
_STEPS = ((0, 2), (1, 1), (1, -1), (0, -2), (-1, -1), (-1, 1))


def open_map(nodes: int, rng: Random) -> Sketch:
    sites = _island(nodes, rng)
    possible = lines_between(sites, triangular)
    possible.sort(key=lambda _: rng.random())
    lines = _add_loops(nodes, spanning_tree(nodes, possible), possible, rng)
    return _jittered(sites, rng), lines


def citadel(nodes: int, rng: Random) -> Sketch:
    sites = _island(nodes, rng)
    lines = _central_loops(sites, lines_between(sites, triangular), rng)
    return _jittered(sites, rng), lines


def triangular(site: Site) -> list[Site]:
    return [(site[0] + down, site[1] + across) for down, across in _STEPS]


def grow(
    size: int, around: Callable[[Site], Iterable[Site]], remoteness: Callable[[Site], float]
) -> list[Site]:
    """The least remote sites that hang together with (0, 0), in reading order."""
    patch: list[Site] = []
    shore, seen = [(0.0, (0, 0))], {(0, 0)}
    while len(patch) < size:
        patch.append(heapq.heappop(shore)[1])
        for site in around(patch[-1]):
            if site not in seen:
                seen.add(site)
                heapq.heappush(shore, (remoteness(site), site))
    return sorted(patch)


def lines_between(sites: list[Site], around: Callable[[Site], Iterable[Site]]) -> list[Line]:
    index = {site: node for node, site in enumerate(sites)}
    return [
        (node, index[near])
        for node, site in enumerate(sites)
        for near in around(site)
        if index.get(near, -1) > node
    ]


def _jittered(sites: list[Site], rng: Random) -> list[Point]:
    def jitter(value: float) -> float:
        return value + _JITTER * (rng.random() - 0.5)

    return [(jitter(column / 2), jitter(-row * ROW_HEIGHT)) for row, column in sites]


def _island(size: int, rng: Random) -> list[Site]:
    """A rough oval."""
    centre_x, centre_y = rng.random() - 0.5, rng.random() - 0.5

    def remoteness(site: Site) -> float:
        x, y = (site[1] / 2 - centre_x) / _WIDTH_TO_HEIGHT, site[0] * ROW_HEIGHT - centre_y
        return (x * x + y * y) * (1 + _RAGGEDNESS * rng.random())

    return grow(size, triangular, remoteness)


def spanning_tree(nodes: int, possible: list[Line]) -> set[Line]:
    """Kruskal's tree. Not through networkx, which does not promise which tree it returns."""
    leaders = list(range(nodes))

    def leader(node: int) -> int:
        while leaders[node] != node:
            leaders[node] = leaders[leaders[node]]
            node = leaders[node]
        return node

    tree = set()
    for first, second in possible:
        if leader(first) != leader(second):
            leaders[leader(first)] = leader(second)
            tree.add((first, second))
    return tree


def _dead_ends_wanted(nodes: int) -> int:
    """Three at 24 nodes. Counters meet less on larger maps, which need a larger share to end."""
    return max(1, nodes // 7, (nodes - 12) // 4)


def _add_loops(nodes: int, tree: set[Line], possible: list[Line], rng: Random) -> set[Line]:
    """Keep a few of the tree's dead ends, join up the others, and add lines up to the quota."""
    lines = set(tree)
    degrees = Counter(node for line in tree for node in line)
    leaves = sorted(
        (node for node in range(nodes) if degrees[node] == 1), key=lambda _: rng.random()
    )
    kept = set(leaves[: _dead_ends_wanted(nodes)])
    spare = [line for line in possible if kept.isdisjoint(line)]
    for dead_ends_only in (True, False):
        for line in spare:
            if line in lines or len(lines) >= round(nodes * _LINES_PER_NODE):
                continue
            if not dead_ends_only or any(degrees[node] == 1 for node in line):
                lines.add(line)
                degrees.update(line)
    return lines


def _central_loops(sites: list[Site], possible: list[Line], rng: Random) -> set[Line]:
    """A tree that branches from the middle, with the most central of the other lines added."""

    def remoteness(line: Line) -> float:
        (row, column), (other_row, other_column) = sites[line[0]], sites[line[1]]
        x, y = (column + other_column) / 4, (row + other_row) * ROW_HEIGHT / 2
        return math.sqrt(x * x + y * y) + 1.2 * rng.random()

    outwards = sorted(possible, key=remoteness)
    lines = spanning_tree(len(sites), outwards)
    spare = [line for line in outwards if line not in lines]
    lines.update(spare[: min(round(len(sites) * _LINES_PER_NODE) - len(lines), _CITADEL_LOOPS)])
    _chain_dead_ends(len(sites), lines, outwards[::-1])
    return lines


def _chain_dead_ends(nodes: int, lines: set[Line], possible: list[Line]) -> None:
    """Hang one dead end from the next, which makes fewer and longer roads, and no new loop."""
    degrees = Counter(node for line in lines for node in line)
    for line in possible:
        if list(degrees.values()).count(1) <= _dead_ends_wanted(nodes):
            return
        if degrees[line[0]] == degrees[line[1]] == 1:
            for stem in sorted(each for each in lines if not set(each).isdisjoint(line)):
                if max(degrees[node] for node in stem) > 2:
                    lines.remove(stem)
                    lines.add(line)
                    degrees.subtract(stem)
                    degrees.update(line)
                    break
