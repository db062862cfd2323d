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
    """Take each line straight, but for an arc round any other node within `reach` of it."""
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
    return Routes(drawn, None)


def _arc(angle: float) -> NDArray[np.complex128]:
    """From `angle` to `-angle` on the unit circle, along tangents, which never cut into it."""
    half_step = angle / _CORNERS_ON_ARC
    turns = np.linspace(angle - half_step, half_step - angle, _CORNERS_ON_ARC)
    corners = np.exp(1j * turns) / np.cos(half_step)
    return np.array([np.exp(1j * angle), *corners, np.exp(-1j * angle)])
