"""A board in characters: a map where one fits a terminal, else a list of neighbours."""

import functools
from collections.abc import Mapping

import numpy as np
from rich.cells import cell_len

from dicefort.envs.fortify.boards import Board, layout
from dicefort.envs.fortify.boards.board import Point
from dicefort.envs.fortify.boards.clearance import line_ends
from dicefort.support.arrays import Doubles, Ints

_COLUMNS = (48, 60, 72, 88)
_MOST_ROWS = 36
_CELL_HEIGHT = 2.3
_LONGEST_NOTE = len("@0#0")

_Cell = tuple[int, int]


def fits_terminal(board: Board) -> bool:
    return _cells(board, layout(board)) is not None


def text_map(board: Board, notes: Mapping[str, str]) -> list[str]:
    """`notes` are up to four characters to write after a node's name."""
    labels = [name + notes.get(name, "") for name in board.nodes]
    cells = _cells(board, layout(board))
    if cells is None:
        return [
            f"{label} - {', '.join(board.nodes[node] for node in near)}"
            for label, near in zip(labels, board.neighbours, strict=True)
        ]
    rows, columns = np.max(cells, axis=0)
    grid = np.full((rows + 1, columns + max(map(len, labels)) + 2), " ")
    for start, end in np.array(cells)[line_ends(board)]:
        stroke, path = _stroke(start, end)
        grid[path[:, 0], path[:, 1]] = stroke
    for (row, column), label in zip(cells, labels, strict=True):
        left = column - (len(label) + 1) // 2
        grid[row, left : left + len(label) + 2] = list(f"({label})")
    return ["".join(row).rstrip() for row in grid]


def _stroke(start: Ints, end: Ints) -> tuple[str, Ints]:
    """The character nearest to a line's slope, and the cells that make the line."""
    down, across = end - start
    if abs(across) > 4 * abs(down):
        stroke, steps = "-", abs(across)
    elif 2 * abs(across) < abs(down):
        stroke, steps = "|", abs(down)
    else:
        stroke, steps = "\\" if down * across > 0 else "/", abs(down)
    return stroke, np.linspace(start, end, steps + 1).round().astype(int)


@functools.lru_cache(maxsize=32)
def _cells(board: Board, points: tuple[Point, ...]) -> list[_Cell] | None:
    """Each node's (row, column) on the narrowest map where no label can touch another.

    Nor can it touch a line that does not end at it.
    """
    names = board.nodes
    if any(cell_len(name) != len(name) for name in names):
        return None
    label = max(map(len, names)) + _LONGEST_NOTE + 2
    x, y = (np.array(points) - np.min(points, axis=0)).T
    y = _in_rows(y.max() - y) / _CELL_HEIGHT
    for width in _COLUMNS:
        unit = max(x.max() / width, y.max() / min(width // 3, _MOST_ROWS))
        rows, columns = (y / unit).round().astype(int), (x / unit).round().astype(int) + label // 2
        down, across = abs(rows[:, None] - rows), abs(columns[:, None] - columns)
        is_roomy = ((down < 2) & (across < np.where(down, 4, label + 1))).sum() == len(names)
        if is_roomy and _lines_miss_labels(board, np.column_stack([rows, columns])):
            return list(zip(rows.tolist(), columns.tolist(), strict=True))
    return None


def _lines_miss_labels(board: Board, cells: Ints) -> bool:
    reach = (np.array([len(name) for name in board.nodes]) + _LONGEST_NOTE + 2) // 2
    for first, second in line_ends(board):
        # A steep line has gaps between its characters, through which it still seems to run.
        path = np.linspace(cells[first], cells[second], 2 * max(_COLUMNS)).round()
        down, across = abs(path[:, None] - cells).transpose(2, 0, 1)
        if np.delete((down == 0) & (across <= reach), [first, second], axis=1).any():
            return False
    return True


def _in_rows(heights: Doubles) -> Doubles:
    """Level out nodes that stand in clear but uneven rows, whose lines would look like stairs."""
    ordered = np.sort(heights)
    gaps = np.diff(ordered)
    rows = np.split(ordered, np.flatnonzero(gaps > gaps.max() / 2) + 1)
    if any(np.ptp(row) > gaps.max() / 2 for row in rows):
        return heights
    levels = np.array([row.mean() for row in rows])
    return np.asarray(levels[abs(heights[:, None] - levels).argmin(axis=1)] - levels[0])
