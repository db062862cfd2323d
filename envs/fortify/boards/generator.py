"""Seeded maps on which games end: sparse and planar, with a few dead ends.

A seed must give the same map for ever, so the only randomness is `Random.random`, whose sequence
Python guarantees, and the arithmetic is exactly rounded on every platform.
"""

import heapq
import math
from collections import Counter
from random import Random

from dicefort.envs.fortify.boards.board import MAX_NODES, Board
from dicefort.support.checks import one_of, whole_number

MIN_GENERATED_NODES = 4
STYLES = ("open", "citadel")
_LINES_PER_NODE = 1.3
_CITADEL_LOOPS = 15  # More leave room for two sides to settle.
_ROW_HEIGHT = 0.866
_WIDTH_TO_HEIGHT = 1.45
_RAGGEDNESS = 0.25
_JITTER = 0.3

# A site of the triangular lattice, as (row, column); a row's columns are two apart.
_Site = tuple[int, int]
_Line = tuple[int, int]
_STEPS = ((0, 2), (1, 1), (1, -1), (0, -2), (-1, -1), (-1, 1))


def generate_board(nodes: int = 24, seed: int = 0, style: str = "citadel") -> Board:
    """A connected planar map with coordinates, and nodes named "0", "1", ... in reading order.

    A `citadel` has its loops in the middle, which the players must then fight for.
    An `open` map has them all over, and good players can each keep to one for ever.
    """
    nodes = whole_number("nodes", nodes, MIN_GENERATED_NODES, MAX_NODES)
    seed = whole_number("seed", seed, 0)
    one_of("style", style, STYLES)
    rng = Random(seed * (MAX_NODES + 1) + nodes)
    sites = sorted(_grow_island(nodes, rng))
    index = {site: node for node, site in enumerate(sites)}
    possible = [
        (node, index[near])
        for node, site in enumerate(sites)
        for near in _around(site)
        if index.get(near, -1) > node
    ]
    if style == "open":
        possible.sort(key=lambda _: rng.random())
        lines = _add_loops(nodes, _spanning_tree(nodes, possible), possible, rng)
    else:
        lines = _citadel(sites, possible, rng)
    coordinates = {
        str(node): (_jitter(column / 2, rng), _jitter(-row * _ROW_HEIGHT, rng))
        for node, (row, column) in enumerate(sites)
    }
    edges = [(str(first), str(second)) for first, second in lines]
    return Board.build(edges, name=f"{style}-{nodes}-{seed}", coordinates=coordinates)


def _around(site: _Site) -> list[_Site]:
    return [(site[0] + down, site[1] + across) for down, across in _STEPS]


def _jitter(value: float, rng: Random) -> float:
    return round(value + _JITTER * (rng.random() - 0.5), 2)


def _grow_island(size: int, rng: Random) -> list[_Site]:
    """Sites that hang together, in a rough oval."""
    island: list[_Site] = []
    shore, seen = [(0.0, (0, 0))], {(0, 0)}
    centre_x, centre_y = rng.random() - 0.5, rng.random() - 0.5
    while len(island) < size:
        island.append(heapq.heappop(shore)[1])
        for row, column in _around(island[-1]):
            if (row, column) not in seen:
                seen.add((row, column))
                x, y = (column / 2 - centre_x) / _WIDTH_TO_HEIGHT, row * _ROW_HEIGHT - centre_y
                remoteness = (x * x + y * y) * (1 + _RAGGEDNESS * rng.random())
                heapq.heappush(shore, (remoteness, (row, column)))
    return island


def _spanning_tree(nodes: int, possible: list[_Line]) -> set[_Line]:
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


def _add_loops(nodes: int, tree: set[_Line], possible: list[_Line], rng: Random) -> set[_Line]:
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


def _citadel(sites: list[_Site], possible: list[_Line], rng: Random) -> set[_Line]:
    """A tree that branches from the middle, with the most central of the other lines added."""

    def remoteness(line: _Line) -> float:
        (row, column), (other_row, other_column) = sites[line[0]], sites[line[1]]
        x, y = (column + other_column) / 4, (row + other_row) * _ROW_HEIGHT / 2
        return math.sqrt(x * x + y * y) + 1.2 * rng.random()

    outwards = sorted(possible, key=remoteness)
    lines = _spanning_tree(len(sites), outwards)
    spare = [line for line in outwards if line not in lines]
    lines.update(spare[: min(round(len(sites) * _LINES_PER_NODE) - len(lines), _CITADEL_LOOPS)])
    _chain_dead_ends(len(sites), lines, outwards[::-1])
    return lines


def _chain_dead_ends(nodes: int, lines: set[_Line], possible: list[_Line]) -> None:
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
