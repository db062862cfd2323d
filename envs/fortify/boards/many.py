"""Turning whatever `boards=` is given into `Board`s."""

import itertools
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TypeAlias

from dicefort.envs.fortify.boards.board import Board, natural_order
from dicefort.envs.fortify.boards.sources import BoardSource, load_board
from dicefort.support.errors import InputError

MAX_BOARDS = 4096
MAX_PADDED_NODES = 1 << 18
"""The most for the number of boards times the nodes of the largest."""
MAX_TOTAL_LINES = 1 << 19

BoardsSource: TypeAlias = Iterable[BoardSource] | str | os.PathLike[str]


def load_boards(source: BoardsSource) -> tuple[Board, ...]:
    """The boards of a list, or those of a folder's files in the order of their names."""
    sources = _listed(source)
    if not sources:
        raise InputError("boards is empty: give at least one board")
    if len(sources) > MAX_BOARDS:
        raise InputError(f"a game has at most {MAX_BOARDS:,} boards, and more are given")
    boards: list[Board] = []
    largest = lines = 0
    for index, each in enumerate(sources):
        try:
            board = load_board(each)
        except InputError as error:
            if isinstance(each, str | os.PathLike):  # The message names it.
                raise
            raise InputError(f"boards[{index}]: {error}") from None
        boards.append(board)
        largest, lines = max(largest, len(board.nodes)), lines + len(board.edges)
        if largest * len(sources) > MAX_PADDED_NODES:
            raise InputError(
                f"a game with a board of {largest:,} nodes has at most "
                f"{MAX_PADDED_NODES // largest:,} boards, not {len(sources):,}"
            )
        if lines > MAX_TOTAL_LINES:
            raise InputError(f"a game's boards have at most {MAX_TOTAL_LINES:,} lines in all")
    return tuple(boards)


def _listed(source: BoardsSource) -> list[BoardSource]:
    """Never many more than a game may have, so that an endless generator is refused too."""
    if isinstance(source, str | os.PathLike):
        return [*_files_in(Path(os.path.expanduser(source)))]  # noqa: PTH111
    is_one_board = isinstance(source, Mapping | Board) or hasattr(source, "edges")
    if is_one_board or not isinstance(source, Iterable) or isinstance(source, bytes):
        advice = ": give a single one as board" * is_one_board
        raise InputError(
            f"boards must be a list of boards or a folder, not {type(source).__name__}{advice}"
        )
    if isinstance(source, set | frozenset):
        raise InputError("boards must be in an order, since positions number them: give a list")
    return list(itertools.islice(source, MAX_BOARDS + 1))


def _files_in(folder: Path) -> list[Path]:
    if not os.path.isdir(folder):  # noqa: PTH112  (Path's raises on long names)
        raise InputError(f"boards must be a list of boards or a folder, and {folder} is no folder")
    files = [path for path in folder.iterdir() if path.is_file() and not path.name.startswith(".")]
    if not files:
        raise InputError(f"the folder {folder} holds no board files")
    return sorted(files, key=lambda path: natural_order(path.name))
