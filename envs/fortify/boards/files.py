"""Board files: telling their format, and saving one."""

import os
import re
import threading
import warnings
from pathlib import Path, PurePath
from typing import NamedTuple

from dicefort.envs.core.hooks import AmbiguousFileError
from dicefort.envs.fortify.boards.board import Board, size_in_words
from dicefort.envs.fortify.boards.formats.draft import Draft
from dicefort.envs.fortify.boards.formats.gml import read_gml
from dicefort.envs.fortify.boards.formats.json_graphs import read_json, write_node_link
from dicefort.envs.fortify.boards.formats.tables import FORMS, read_table
from dicefort.envs.fortify.boards.formats.xml_graphs import read_xml
from dicefort.support.checks import one_of
from dicefort.support.errors import InputError
from dicefort.support.files import write_atomically
from dicefort.support.text import WESTERN, decode

MAX_FILE_BYTES = 8 * 2**20

_FORMATS = "save it as a table (CSV, TSV or plain text), JSON, GraphML, GEXF or GML"
# Text that would pass for a table, and give the wrong board.
_OTHER_SUFFIXES = {".dot", ".gv", ".mtx", ".net", ".rtf", ".sif", ".tgf", ".yaml", ".yml"}
_NOT_TEXT = (b"PK\3\4", b"%PDF", b"\xd0\xcf\x11\xe0", b"\x89PNG", b"\x1f\x8b")
_XML_CODE_PAGE = re.compile(rb"""<\?xml[^>]*encoding\s*=\s*["'](?!utf)([\w.-]+)""", re.IGNORECASE)
_XML_START = re.compile(r"<(\?xml|!|(\w+:)?(graphml|gexf))")
_JSON_START = re.compile(r'\{\s*["}]|\[\s*[\[{]')
_GML_START = re.compile(r"^\s*graph\s*\[\s", re.MULTILINE)
_CATCHING = threading.Lock()  # Warnings are global, and the table reads uploads in threads.


class Reading(NamedTuple):
    board: Board
    summary: str
    """How the file was read, such as "neighbours in rows: 42 nodes, 83 lines"."""
    warnings: list[str]

    def warn(self) -> Board:
        for message in self.warnings:
            warnings.warn(message, stacklevel=3)
        return self.board


def examine_file(path: str | os.PathLike[str], form: str | None = None) -> Reading:
    try:
        with Path(path).open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot read board file {os.fspath(path)}: {error.strerror}") from None
    return examine(content, os.fspath(path), form)


def examine(content: bytes, filename: str = "custom", form: str | None = None) -> Reading:
    """Read a file's content. `form` says what a table holds, where that is in doubt."""
    if form is not None:
        one_of("form", form, FORMS)
    source = f"board file {filename}"
    try:
        with _CATCHING, warnings.catch_warnings(record=True, action="always") as caught:
            draft = _read(content, filename, form)
        board = draft.finish(PurePath(filename).name or "custom")
    except ValueError as error:
        kind = AmbiguousFileError if isinstance(error, AmbiguousFileError) else InputError
        raise kind(f"{source}: {error}") from None
    remarks = [str(each.message) for each in caught if each.category is UserWarning]
    remarks += [f"{source}: {message}" for message in draft.warnings]
    return Reading(board, f"{draft.form}: {size_in_words(board)}", remarks)


def read_board_bytes(content: bytes, filename: str = "custom") -> Board:
    """The board in a file's content. `filename` names it and hints at its format, no more."""
    return examine(content, filename).warn()


def save_board(board: Board, path: str | os.PathLike[str]) -> None:
    """Write node-link JSON, which keeps the coordinates."""
    if Path(path).suffix.lower() != ".json":
        raise InputError(f"a board is saved as JSON, so {os.fspath(path)} must end in .json")
    write_atomically(path, write_node_link(board))


def _read(content: bytes, filename: str, form: str | None) -> Draft:
    if len(content) > MAX_FILE_BYTES:
        raise InputError(f"it is too large: the limit is {MAX_FILE_BYTES // 2**20} MiB")
    suffix = PurePath(filename).suffix.lower()
    if suffix in _OTHER_SUFFIXES:
        raise InputError(f"{suffix} files are not read; {_FORMATS}")
    if content.startswith(_NOT_TEXT):
        raise InputError(f"it is not text; {_FORMATS}")
    declared = _XML_CODE_PAGE.match(content)
    text = decode(content, f"board file {filename}", declared[1].decode() if declared else WESTERN)
    start = text[:4096].lstrip()
    if "\0" in start:
        raise InputError(f"it is not text; {_FORMATS}")
    if suffix in (".graphml", ".gexf", ".xml") or _XML_START.match(start):
        draft = read_xml(text.lstrip())
    elif suffix in (".json", ".cyjs") or _JSON_START.match(start):
        draft = read_json(text)
    elif suffix == ".gml" or _GML_START.search(start):
        draft = read_gml(text)
    else:
        return read_table(text, form or ("neighbours" if suffix == ".adjlist" else None))
    if form:
        raise InputError(f"--form is for tables, but this is {draft.form}; leave it out")
    return draft
