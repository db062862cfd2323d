"""Keeping a drawing's lines off the nodes that they pass, where they would seem to stop."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dicefort.envs.fortify.boards.board import Board, Point
from dicefort.support.arrays import Doubles, Ints

TOO_DENSE = "Too dense to draw clearly: some lines pass under nodes that they do not end at."

_LINES_AT_ONCE = 1024
_MOST_DETOURS = 3000  # With more, no eye could follow a line anyway.
_CORNERS_ON_ARC = 6
_CORNERS_ON_BOW = 24
_BOW_HEIGHTS = np.geomspace(0.01, 0.4, 40)  # As shares of the line's length.
_OVERHANG = 1.5  # How far a bow may stand out from the map, in reaches. Pictures have that margin.
_BOWS_AFFORDED = 5000  # The lines to bow, times all the lines that each is compared with.

_Complex = NDArray[np.complex128]


class Passes(NamedTuple):
    """Each place where a line passes near a node that it does not end at."""

    nodes: Ints
    lines: Ints
    along: Doubles
    """How far along the line, from 0 to 1."""
    across: Doubles
    """The node's distance from the line, which is negative on the right."""
    normals: Doubles
    """The line's unit vector to the left."""


class Routes(NamedTuple):
    corners: list[list[Point]]
    """For each of the board's lines, from its first end to its second."""
    warning: str | None


def line_ends(board: Board) -> Ints:
    return np.array([[board.index(node) for node in edge] for edge in board.edges])


def passes(points: Doubles, lines: Ints, reach: float) -> Passes:
    starts, spans = points[lines[:, 0]], points[lines[:, 1]] - points[lines[:, 0]]
    lengths = np.linalg.norm(spans, axis=1).clip(1e-9)
    normals = spans[:, ::-1] * [-1, 1] / lengths[:, None]
    # A line's equation gives every node's distance from it in one product.
    equations = np.column_stack([normals, -(normals * starts).sum(axis=1)]).astype(np.float32)
    places = np.vstack([points.T, np.ones(len(points))]).astype(np.float32)
    near = [
        np.flatnonzero(abs(equations[first : first + _LINES_AT_ONCE] @ places) < reach)
        + first * len(points)
        for first in range(0, len(lines), _LINES_AT_ONCE)
    ]
    line, node = np.divmod(np.concatenate(near), len(points))
    offsets = points[node] - starts[line]
    along = np.einsum("ij,ij->i", offsets, spans[line]) / lengths[line] ** 2
    kept = (along > 0) & (along < 1) & (node != lines[line, 1])  # Rounding may let an end in.
    line, across = line[kept], np.einsum("ij,ij->i", offsets[kept], normals[line[kept]])
    return Passes(node[kept], line, along[kept], across, normals[line])


def route(board: Board, points: Doubles, reach: float) -> Routes:
    """Take each line straight, but for an arc round any other node within `reach` of it.

    A line that would weave between several nodes is hard to follow, so it takes one bow if it can.
    """
    lines = line_ends(board)
    found = passes(points, lines, reach)
    drawn = [[(x, y) for x, y in ends] for ends in points[lines].tolist()]
    if len(found.nodes) > _MOST_DETOURS:
        return Routes(drawn, TOO_DENSE)
    for each in np.argsort(found.along):
        centre, line = points[found.nodes[each]], found.lines[each]
        if np.linalg.norm(points[lines[line]] - centre, axis=1).min() < reach:
            continue  # It overlaps one of the line's ends, so there is no way round.
        across, normal = found.across[each], complex(*found.normals[each])
        side, angle = -1 if across > 0 else 1, np.arccos(min(abs(across) / reach, 1))
        arc = complex(*centre) + reach * side * normal * _arc(side * angle)
        drawn[line][-1:-1] = zip(arc.real.tolist(), arc.imag.tolist(), strict=True)
    weaving = np.flatnonzero(np.bincount(found.lines) > 1)
    if len(weaving) * len(lines) <= _BOWS_AFFORDED:
        for line in weaving:
            drawn[line] = _bow(points, lines, lines[line], reach) or drawn[line]
    return Routes(drawn, None)


def _bow(points: Doubles, lines: Ints, ends: Ints, reach: float) -> list[Point] | None:
    """Of the curves between `ends` that miss every node, the lowest that crosses fewest lines."""
    places = points[:, 0] + 1j * points[:, 1]
    start, end = places[ends]
    leg = 1.05 * reach / abs(end - start)  # It leaves each end in one straight piece.
    if leg >= 0.5:
        return None
    # From -1 at the start to 1 at the end, with more corners where it bends most.
    inner = (2 * leg - 1) * np.cos(np.linspace(0, np.pi, _CORNERS_ON_BOW))
    along = np.array([-1, *inner, 1])
    # A parabola, and an ellipse and a superellipse, which rise sooner.
    profiles = [1 - along**2, (1 - along**2) ** 0.5, (1 - along**4) ** 0.25]
    rises = np.multiply.outer(np.outer(_BOW_HEIGHTS, [1, -1]), profiles).reshape(-1, len(along))
    bows = start + (end - start) * ((along + 1) / 2 + 1j * rises)
    bows[:, -1] = end
    for axis in np.real, np.imag:
        low, high = axis(places).min() - _OVERHANG * reach, axis(places).max() + _OVERHANG * reach
        bows = bows[((axis(bows) > low) & (axis(bows) < high)).all(axis=1)]
    nodes, others = np.delete(places, ends), places[lines[~np.isin(lines, ends).any(axis=1)]]
    clear = [bow for bow in bows if _distance(bow, nodes) > reach]
    best = min(clear, key=lambda bow: _crossings(bow, others), default=None)
    return None if best is None else list(zip(best.real.tolist(), best.imag.tolist(), strict=True))


def _distance(corners: _Complex, nodes: _Complex) -> float:
    starts, spans = corners[:-1, None], np.diff(corners)[:, None]
    along = ((nodes - starts) / spans).real.clip(0, 1)
    return float(abs(starts + along * spans - nodes).min())


def _crossings(corners: _Complex, lines: _Complex) -> int:
    starts, spans = corners[:-1, None], np.diff(corners)[:, None]
    # Seen from a piece of the curve, which then runs from 0 to 1 on the real axis.
    first, second = (lines[:, 0] - starts) / spans, (lines[:, 1] - starts) / spans
    straddles = first.imag * second.imag < 0
    first, second = first[straddles], second[straddles]
    met = first.real + (second - first).real * first.imag / (first - second).imag
    return int(((met >= 0) & (met < 1)).sum())


def _arc(angle: float) -> _Complex:
    """From `angle` to `-angle` on the unit circle, along tangents, which never cut into it."""
    half_step = angle / _CORNERS_ON_ARC
    turns = np.linspace(angle - half_step, half_step - angle, _CORNERS_ON_ARC)
    corners = np.exp(1j * turns) / np.cos(half_step)
    return np.array([np.exp(1j * angle), *corners, np.exp(-1j * angle)])
