"""Turning whatever `board=` is given into a `Board`."""

import functools
import json
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Protocol, TypeAlias

from dicefort.envs.core.hooks import AmbiguousFileError
from dicefort.envs.fortify.boards.board import Board
from dicefort.envs.fortify.boards.files import FORMS, Columns, Reading, examine, examine_file
from dicefort.support.checks import unknown
from dicefort.support.errors import InputError

DEFAULT_BOARD = "marches"
_REMARKS = ("reading", "warnings", "form", "columns")
_MAPS = Path(__file__).parent / "maps"


class Graph(Protocol):
    """A networkx graph."""

    @property
    def nodes(self) -> Any: ...
    @property
    def edges(self) -> Any: ...


BoardSource: TypeAlias = Board | Graph | Mapping[str, Any] | str | os.PathLike[str]


@functools.cache
def builtin_names() -> tuple[str, ...]:
    """Return the names of the built-in boards, in alphabetical order."""
    return tuple(sorted(path.stem for path in _MAPS.glob("*.json")))


@functools.cache
def _builtin(name: str) -> Board:
    return Board.from_json(json.loads((_MAPS / f"{name}.json").read_bytes()))


def is_folder(source: str | os.PathLike[str]) -> bool:
    # Path's methods raise on unknown users and long names.
    return source not in builtin_names() and os.path.isdir(os.path.expanduser(source))  # noqa: PTH111, PTH112


def examine_board(
    source: str | os.PathLike[str],
    form: str | None = None,
    columns: Columns | None = None,
    encoding: str | None = None,
) -> Reading:
    """Read `source`, a file or a built-in board's name, and return a `Reading`.

    That has the `board`, and says how the file was read. A file that could mean several boards is
    refused, until these settle it:

    - `form` is what a table's rows hold: "lines", "neighbours", "paths" or "matrix".
    - `columns` says where a table's nodes are, by title or by number from 1, as in `[3, 4]` or
      "From,To". "2-" means from the second column on.
    - `encoding` is that of a file that is not Unicode, such as "cp1252".
    """
    if isinstance(source, str) and source in builtin_names():
        if form or columns or encoding:
            raise InputError(f"{source} is built in, so it has no form, columns or encoding")
        return Reading(_builtin(source), "", [])
    if is_folder(source):
        raise InputError(
            f"{os.fspath(source)} is a folder: name one of its files, "
            "or play on them all with --boards (in Python, boards=)"
        )
    path = os.path.expanduser(source)  # noqa: PTH111  (Path's raises on unknown users)
    is_bare_word = isinstance(source, str) and not re.search(r"[./\\]", source)
    if is_bare_word and not os.path.isfile(path):  # noqa: PTH113  (Path's raises on long names)
        raise unknown("board", source, builtin_names())
    return examine_file(path, form, columns, encoding)


def load_board(source: BoardSource) -> Board:
    """Return the `Board` of `source`, which is anything that `board=` takes.

    That is a built-in board's name, a file, a networkx graph, a `Board`, or a dict such as
    `{"edges": [["a", "b"], ...]}`. A `Path` always means a file, even if it has a built-in name.
    For a table that could be read in several ways, use `examine_board`.
    """
    if isinstance(source, Board):
        return source
    if isinstance(source, str | os.PathLike):
        return examine_board(source).warn()
    if isinstance(source, Mapping):
        return Board.from_json({key: source[key] for key in source if key not in _REMARKS})
    if hasattr(source, "nodes") and hasattr(source, "edges"):
        return Board.from_graph(source)
    raise InputError(
        f"board must be a built-in name, a path or a networkx graph, not {type(source).__name__}"
    )


def read_upload(
    content: bytes,
    filename: str,
    form: str | None = None,
    columns: Columns | None = None,
    encoding: str | None = None,
) -> dict[str, Any]:
    """A value for `board=`, which also says how the file was read."""
    try:
        board, *remarks = examine(content, filename, form, columns, encoding)
    except AmbiguousFileError as doubt:
        for each in FORMS:
            with suppress(ValueError):
                doubt.readings[each] = examine(content, filename, each, columns, encoding).summary
        raise
    return board.to_json() | dict(zip(_REMARKS, remarks, strict=True))


def board_option(board: Board) -> str | dict[str, Any]:
    """Return the JSON value that `load_board` turns back into `board` on any machine."""
    if board.name in builtin_names():
        builtin = _builtin(board.name)
        if board == builtin and board.coordinates == builtin.coordinates:
            return board.name
    return board.to_json()
