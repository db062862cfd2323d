"""Board files: telling their format, and saving one."""

import os
import re
from pathlib import Path, PurePath

from dicefort.envs.fortify.boards.board import Board
from dicefort.envs.fortify.boards.formats.draft import Draft
from dicefort.envs.fortify.boards.formats.edge_list import read_edge_list
from dicefort.envs.fortify.boards.formats.graphml import read_graphml
from dicefort.envs.fortify.boards.formats.node_link import read_node_link, write_node_link
from dicefort.support.files import write_atomically
from dicefort.support.text import WESTERN, decode

MAX_FILE_BYTES = 8 * 2**20

_FORMATS = "save it as an edge list (CSV, TSV or plain text), node-link JSON or GraphML"
# Text that would pass for an edge list, and give the wrong board.
_OTHER_SUFFIXES = {".adjlist", ".dot", ".gml", ".gv", ".mtx", ".net", ".rtf", ".sif", ".tgf"}
_NOT_TEXT = (b"PK\3\4", b"%PDF", b"\xd0\xcf\x11\xe0", b"\x89PNG", b"\x1f\x8b")
_XML_CODE_PAGE = re.compile(rb"""<\?xml[^>]*encoding\s*=\s*["'](?!utf)([\w.-]+)""", re.IGNORECASE)
_XML_START = re.compile(r"<(\?xml|!|(\w+:)?graphml)")
_JSON_START = re.compile(r'\{\s*["}]|\[\s*[\[{]')


def read_board_file(path: str | os.PathLike[str]) -> Board:
    try:
        with Path(path).open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise ValueError(f"cannot read board file {os.fspath(path)}: {error.strerror}") from None
    return read_board_bytes(content, os.fspath(path))


def read_board_bytes(content: bytes, filename: str = "custom") -> Board:
    """The board in a file's content. `filename` names it and hints at its format, no more."""
    try:
        return _read(content, filename).finish(PurePath(filename).name or "custom")
    except ValueError as error:
        raise ValueError(f"board file {filename}: {error}") from None


def save_board(board: Board, path: str | os.PathLike[str]) -> None:
    """Write node-link JSON, which keeps the coordinates."""
    if Path(path).suffix.lower() != ".json":
        raise ValueError(f"a board is saved as JSON, so {os.fspath(path)} must end in .json")
    write_atomically(path, write_node_link(board))


def _read(content: bytes, filename: str) -> Draft:
    if len(content) > MAX_FILE_BYTES:
        raise ValueError(f"it is too large: the limit is {MAX_FILE_BYTES // 2**20} MiB")
    suffix = PurePath(filename).suffix.lower()
    if suffix in _OTHER_SUFFIXES:
        raise ValueError(f"{suffix} files are not read; {_FORMATS}")
    if content.startswith(_NOT_TEXT):
        raise ValueError(f"it is not text; {_FORMATS}")
    declared = _XML_CODE_PAGE.match(content)
    text = decode(content, f"board file {filename}", declared[1].decode() if declared else WESTERN)
    start = text[:4096].lstrip()
    if "\0" in start:
        raise ValueError(f"it is not text; {_FORMATS}")
    if suffix in (".graphml", ".xml") or _XML_START.match(start):
        return read_graphml(text.lstrip())
    if suffix in (".json", ".cyjs") or _JSON_START.match(start):
        return read_node_link(text)
    return read_edge_list(text)
