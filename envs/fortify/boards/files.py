"""Reading a board file: telling its format, and asking where it may mean two boards."""

import os
import re
import warnings
from collections.abc import Callable
from pathlib import Path, PurePath
from typing import NamedTuple

from dicefort.envs.core.hooks import AmbiguousFileError
from dicefort.envs.fortify.boards import choices
from dicefort.envs.fortify.boards.board import Board, size_in_words
from dicefort.envs.fortify.boards.choices import FORMS as FORMS
from dicefort.envs.fortify.boards.choices import Columns as Columns
from dicefort.envs.fortify.boards.formats import text_graphs
from dicefort.envs.fortify.boards.formats.draft import Draft
from dicefort.envs.fortify.boards.formats.json_graphs import read_json
from dicefort.envs.fortify.boards.formats.rows import Table, cut, select, width
from dicefort.envs.fortify.boards.formats.tables import read_table
from dicefort.envs.fortify.boards.formats.xml_graphs import read_xml
from dicefort.support.checks import one_of
from dicefort.support.errors import InputError
from dicefort.support.text import NotTextError, decode

MAX_FILE_BYTES = 8 * 2**20

_ROWS_PREVIEWED = 8
_FORMATS = "save it as a table (CSV, TSV or plain text), JSON, GraphML, GEXF, GML, DOT or Pajek"
# Text that would pass for a table, and give the wrong board.
_OTHER_SUFFIXES = {".rtf", ".tgf", ".yaml", ".yml"}
_NOT_TEXT = (b"PK\3\4", b"%PDF", b"\xd0\xcf\x11\xe0", b"\x89PNG", b"\x1f\x8b")
_XML_ENCODING = re.compile(rb"""<\?xml[^>]*encoding\s*=\s*["'](?!utf)([\w.-]+)""", re.IGNORECASE)
# Each graph format's suffixes, and what its first lines hold.
_GRAPH_FORMATS = {
    read_xml: ({".graphml", ".gexf", ".xml"}, r"\A<(\?xml|!|(\w+:)?(graphml|gexf))"),
    read_json: ({".json", ".cyjs"}, r'\A(\{\s*["}]|\[\s*[\[{])'),
    text_graphs.read_dot: ({".dot", ".gv"}, r'(?i)^ *(strict +)?(di)?graph( +(\w+|".*"))?\s*\{'),
    text_graphs.read_gml: ({".gml"}, r"^[ \t]*graph\s*\[\s"),
    text_graphs.read_pajek: (set(), r"(?i)^ *\*vertices[ \t]+\d"),
}


class Reading(NamedTuple):
    """A `board`, and how it was read from its file.

    - `summary` says so in words, as in "neighbours in rows: 42 nodes, 83 lines".
    - `warnings` lists any doubts about the file.
    - `form` is what a table's rows were taken to hold. It is None for a graph format.
    - `columns` are those that were read, numbered from 1.
    """

    board: Board
    summary: str
    warnings: list[str]
    form: str | None = None
    columns: tuple[int, ...] = ()

    def warn(self) -> Board:
        """Issue each of `warnings` as a Python warning, and return the board."""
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
    """Return the `Reading` of `content`, the bytes of a file called `filename`.

    `form`, `columns` and `encoding` are as in `examine_board`. If the file needs one of them to be
    read in just one way, this raises `AmbiguousFileError`.
    """
    if form is not None:
        one_of("form", form, FORMS)
    source, name = f"board file {filename}", PurePath(filename).name or "custom"
    text, table = _text(content, filename, encoding), None
    try:
        if reader := _graph_reader(text, filename):
            if form or columns:
                raise InputError("it is in a graph format, which has no form or columns to choose")
            draft = reader(text)
            draft.form, draft.columns = None, []
            board = draft.finish(name)
        else:
            table = cut(text)
            is_adjacency = PurePath(filename).suffix.lower() == ".adjlist" and not columns
            draft, board = _read_table(table, name, form or "neighbours" * is_adjacency, columns)
    except RecursionError:
        raise InputError(f"{source}: it is nested too deeply") from None
    except ValueError as error:
        if table and table.rows and (form or columns or isinstance(error, AmbiguousFileError)):
            raise choices.ask_for_columns(f"{source}: {error}", table, filename, encoding) from None
        raise InputError(f"{source}: {error}") from None
    remarks = [f"{source}: {message}" for message in draft.warnings]
    used = tuple(at + 1 for at in draft.columns)
    return Reading(board, f"{draft.kind}: {size_in_words(board)}", remarks, draft.form, used)


def preview(
    content: bytes, filename: str = "custom", encoding: str | None = None
) -> list[list[str]]:
    """Return the first rows of the table in `content`, in the columns that `examine` numbers.

    Each row is a list of cells, and a graph format has no rows. `filename` hints at the format, and
    `encoding` is as in `examine_board`.
    """
    text = _text(content, filename, encoding)
    rows = [] if _graph_reader(text, filename) else cut(text).rows
    return [row.cells for row in select(rows[:_ROWS_PREVIEWED], range(width(rows)))]


def read_board_bytes(
    content: bytes,
    filename: str = "custom",
    *,
    form: str | None = None,
    columns: Columns | None = None,
    encoding: str | None = None,
) -> Board:
    """Return the `Board` in `content`, the bytes of a file.

    `filename` names the board and hints at its format, and is never opened. `form`, `columns` and
    `encoding` are as in `examine_board`.
    """
    return examine(content, filename, form, columns, encoding).warn()


def _read_table(table: Table, name: str, form: str, columns: Columns | None) -> tuple[Draft, Board]:
    chosen, start = choices.find_columns(table.rows, columns) if columns and table.rows else ([], 0)
    draft = read_table(table, form or None, chosen, start)
    try:
        return draft, draft.finish(name)
    except InputError as error:
        reading = f"read as {draft.kind}, from {choices.in_words(draft.columns)}"
        firsts = {link.first for link in draft.links}
        seconds = {link.second for link in draft.links}
        is_plain = width(table.rows) <= 2 and draft.form == "lines"
        is_plain &= firsts.isdisjoint(word for cell in seconds for word in re.split(r"\W+", cell))
        # A map in parts still has nodes at both ends of its lines. A wrong reading has few.
        if (
            4 * len(firsts & seconds) < len(seconds)
            and not is_plain
            and "disconnected" in str(error)
        ):
            raise AmbiguousFileError(f"{reading}, the rows do not lead to each other") from None
        raise InputError(f"{error} ({reading})" if width(table.rows) > 2 else str(error)) from None


def _text(content: bytes, filename: str, encoding: str | None) -> str:
    source, suffix = f"board file {filename}", PurePath(filename).suffix.lower()
    if len(content) > MAX_FILE_BYTES:
        raise InputError(f"{source}: it is too large: the limit is {MAX_FILE_BYTES // 2**20} MiB")
    if suffix in _OTHER_SUFFIXES:
        raise InputError(f"{source}: {suffix} files are not read; {_FORMATS}")
    if content.startswith(_NOT_TEXT):
        raise InputError(f"{source}: it is not text; {_FORMATS}")
    declared = _XML_ENCODING.match(content)
    try:
        text = decode(content, source, encoding or (declared[1].decode() if declared else None))
    except InputError as error:
        cause = error.cause if isinstance(error, NotTextError) else error
        reason = f"{source}: {cause}; save the file as UTF-8, or name its encoding"
        raise choices.ask_for_encoding(reason, content, filename) from None
    if "\0" in text[:4096]:
        raise InputError(f"{source}: it is not text; {_FORMATS}")
    return text


def _graph_reader(text: str, filename: str) -> Callable[[str], Draft] | None:
    suffix, start = PurePath(filename).suffix.lower(), text[:8192].lstrip().replace("\r", "\n")
    for reader, (suffixes, sign) in _GRAPH_FORMATS.items():
        if suffix in suffixes or re.search(sign, start, re.MULTILINE):
            return reader
    return None
