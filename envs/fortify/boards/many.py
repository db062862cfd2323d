"""Turning whatever `boards=` is given into `Board`s."""

import itertools
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import TypeAlias

from dicefort.envs.fortify.boards.board import Board, natural_order
from dicefort.envs.fortify.boards.sources import BoardSource, is_folder, load_board
from dicefort.support.errors import InputError

MAX_BOARDS = 4096
MAX_PADDED_NODES = 1 << 18
"""The most for the number of boards times the nodes of the largest."""
MAX_TOTAL_LINES = 1 << 19

# What lies beside boards in a folder. Any other file is read or refused, so that none is lost.
_NOT_A_BOARD = re.compile(
    r"\A(\.|~\$|(readme|licen[cs]e)(\.txt)?\Z|thumbs\.db\Z|desktop\.ini\Z)"
    r"|(~|\.(bak|png|jpe?g|gif|svg|webp|pdf|html|md|rst|toml|py|ipynb))\Z",
    re.IGNORECASE,
)

BoardsSource: TypeAlias = Iterable[BoardSource] | str | os.PathLike[str]


def load_boards(source: BoardsSource) -> tuple[Board, ...]:
    """Return a tuple of the `Board`s in `source`: a folder, or a list of boards and folders."""
    sources = _listed(source)
    if not sources:
        advice = ", in a list if it is read twice" * isinstance(source, Iterator)
        raise InputError(f"boards is empty: give at least one board{advice}")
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


def is_one_board(source: object) -> bool:
    """A mapping and a networkx graph can be iterated too."""
    return isinstance(source, Mapping | Board) or hasattr(source, "edges")


def board_files(folder: Path) -> list[Path]:
    """In the natural order of their names."""
    files = (path for path in folder.iterdir() if not _NOT_A_BOARD.search(path.name))
    return sorted(filter(Path.is_file, files), key=lambda path: natural_order(path.name))


def with_folders_opened(sources: Iterable[BoardSource]) -> Iterator[BoardSource]:
    for source in sources:
        if not (isinstance(source, str | os.PathLike) and is_folder(source)):
            yield source
        elif files := board_files(Path(os.path.expanduser(source))):  # noqa: PTH111
            yield from files
        else:
            raise InputError(f"the folder {os.fspath(source)} holds no board files")


def _listed(source: BoardsSource) -> list[BoardSource]:
    """Never many more than a game may have, so that an endless generator is refused too."""
    wanted = "boards must be a list of boards or a folder"
    if isinstance(source, str | os.PathLike):
        if not (name := os.fspath(source)) or not is_folder(Path(name)):
            raise InputError(f"{wanted}, and {name!r} is no folder: give a single one as board")
        source = [Path(name)]  # A `Path` is never a built-in name.
    if is_one_board(source) or not isinstance(source, Iterable) or isinstance(source, bytes):
        advice = ": give a single one as board" * is_one_board(source)
        raise InputError(f"{wanted}, not {type(source).__name__}{advice}")
    if isinstance(source, set | frozenset):
        raise InputError("boards must be in an order, since positions number them: give a list")
    return list(itertools.islice(with_folders_opened(source), MAX_BOARDS + 1))
