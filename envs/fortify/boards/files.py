"""Board files: telling their format, and saving one."""

import os
import re
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path, PurePath
from typing import NamedTuple

from dicefort.envs.core.hooks import AmbiguousFileError
from dicefort.envs.fortify.boards.board import Board, size_in_words
from dicefort.envs.fortify.boards.formats.draft import Draft
from dicefort.envs.fortify.boards.formats.gml import read_gml
from dicefort.envs.fortify.boards.formats.json_graphs import read_json, write_node_link
from dicefort.envs.fortify.boards.formats.rows import cut
from dicefort.envs.fortify.boards.formats.tables import read_chosen
from dicefort.envs.fortify.boards.formats.xml_graphs import read_xml
from dicefort.support.checks import one_of
from dicefort.support.errors import InputError
from dicefort.support.files import write_atomically
from dicefort.support.text import NotTextError, decode

FORMS = ("lines", "neighbours", "paths", "matrix")
MAX_FILE_BYTES = 8 * 2**20

_FORMATS = "save it as a table (CSV, TSV or plain text), JSON, GraphML, GEXF or GML"
# Text that would pass for a table, and give the wrong board.
_OTHER_SUFFIXES = {".dot", ".gv", ".mtx", ".net", ".rtf", ".sif", ".tgf", ".yaml", ".yml"}
_NOT_TEXT = (b"PK\3\4", b"%PDF", b"\xd0\xcf\x11\xe0", b"\x89PNG", b"\x1f\x8b")
_XML_CODE_PAGE = re.compile(rb"""<\?xml[^>]*encoding\s*=\s*["'](?!utf)([\w.-]+)""", re.IGNORECASE)
_XML_START = re.compile(r"<(\?xml|!|(\w+:)?(graphml|gexf))")
_JSON_START = re.compile(r'\{\s*["}]|\[\s*[\[{]')
_GML_START = re.compile(r"^\s*graph\s*\[\s", re.MULTILINE)

Columns = str | Sequence[int | str]


class Reading(NamedTuple):
    board: Board
    summary: str
    """How the file was read, such as "neighbours in rows: 42 nodes, 83 lines"."""
    warnings: list[str]
    form: str | None = None
    """Which of `FORMS` a table was read as; None for a graph format."""
    columns: tuple[int, ...] = ()
    """The columns that were read, numbered from 1."""

    def warn(self) -> Board:
        for message in self.warnings:
            warnings.warn(message, stacklevel=3)
        return self.board


def examine_file(
    path: str | os.PathLike[str],
    form: str | None = None,
    columns: Columns | None = None,
    encoding: str | None = None,
) -> Reading:
    try:
        with Path(path).open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot read board file {os.fspath(path)}: {error.strerror}") from None
    return examine(content, os.fspath(path), form, columns, encoding)


def examine(
    content: bytes,
    filename: str = "custom",
    form: str | None = None,
    columns: Columns | None = None,
    encoding: str | None = None,
) -> Reading:
    """Read a file's content, or raise `AmbiguousFileError` if that takes a choice.

    `form` is what a table's rows hold, one of `FORMS`. `columns` are where its nodes are, by title
    or by number from 1: a line's two ends, a node and then its neighbours, or a path's stops.
    """
    if form is not None:
        one_of("form", form, FORMS)
    source = f"board file {filename}"
    try:
        text = _text(content, filename, encoding)
        if reader := _graph_reader(text, filename):
            draft = reader(text)
            if form or columns:
                raise InputError(f"this is {draft.form}, which has no form or columns to choose")
            used: tuple[int, ...] = ()
        else:
            form = form or ("neighbours" if filename.endswith(".adjlist") else None)
            draft, form, used = read_chosen(text, form, columns)
        board = draft.finish(PurePath(filename).name or "custom")
    except AmbiguousFileError as error:
        reason, _, advice = str(error).partition(". Say which")
        raise AmbiguousFileError(f"{source}: {reason}", advice and f"Say which{advice}") from None
    except ValueError as error:
        raise InputError(f"{source}: {error}") from None
    remarks = [f"{source}: {message}" for message in draft.warnings]
    return Reading(board, f"{draft.form}: {size_in_words(board)}", remarks, form, used)


def preview(
    content: bytes, filename: str = "custom", encoding: str | None = None
) -> list[list[str]]:
    """A table's first rows, in the columns that `examine` numbers. A graph format has none."""
    text = _text(content, filename, encoding)
    rows = [] if _graph_reader(text, filename) else cut(text).rows
    width = max((len(row.cells) for row in rows), default=0)
    return [[row.at(column) for column in range(width)] for row in rows[:8]]


def read_board_bytes(content: bytes, filename: str = "custom") -> Board:
    """The board in a file's content. `filename` names it and hints at its format, no more."""
    return examine(content, filename).warn()


def save_board(board: Board, path: str | os.PathLike[str]) -> None:
    """Write node-link JSON, which keeps the coordinates."""
    if Path(path).suffix.lower() != ".json":
        raise InputError(f"a board is saved as JSON, so {os.fspath(path)} must end in .json")
    write_atomically(path, write_node_link(board))


def _text(content: bytes, filename: str, encoding: str | None) -> str:
    if len(content) > MAX_FILE_BYTES:
        raise InputError(f"it is too large: the limit is {MAX_FILE_BYTES // 2**20} MiB")
    if (suffix := PurePath(filename).suffix.lower()) in _OTHER_SUFFIXES:
        raise InputError(f"{suffix} files are not read; {_FORMATS}")
    if content.startswith(_NOT_TEXT):
        raise InputError(f"it is not text; {_FORMATS}")
    declared = _XML_CODE_PAGE.match(content)
    try:
        text = decode(content, filename, encoding or (declared[1].decode() if declared else None))
    except NotTextError as error:
        raise AmbiguousFileError(
            f"{error.cause}; save the file as UTF-8, or name its encoding"
        ) from None
    if "\0" in text[:4096]:
        raise InputError(f"it is not text; {_FORMATS}")
    return text


def _graph_reader(text: str, filename: str) -> Callable[[str], Draft] | None:
    suffix, start = PurePath(filename).suffix.lower(), text[:4096].lstrip()
    if suffix in (".graphml", ".gexf", ".xml") or _XML_START.match(start):
        return read_xml
    if suffix in (".json", ".cyjs") or _JSON_START.match(start):
        return read_json
    return read_gml if suffix == ".gml" or _GML_START.search(start) else None
