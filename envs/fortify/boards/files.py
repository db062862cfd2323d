"""Board files: telling their format and encoding, and saving one."""

import json
import os
import re
import warnings
from pathlib import Path, PurePath

from dicefort.envs.fortify.boards.board import Board
from dicefort.envs.fortify.boards.formats.draft import Draft
from dicefort.envs.fortify.boards.formats.edge_list import read_edge_list
from dicefort.envs.fortify.boards.formats.graphml import read_graphml
from dicefort.envs.fortify.boards.formats.node_link import read_node_link, write_node_link
from dicefort.support.files import write_atomically

MAX_FILE_BYTES = 8 * 2**20

_FORMATS = "save it as an edge list (CSV, TSV or plain text), node-link JSON or GraphML"
# Text that would pass for an edge list, and give the wrong board.
_OTHER_SUFFIXES = {".adjlist", ".dot", ".gml", ".gv", ".mtx", ".net", ".rtf", ".sif", ".tgf"}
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
    encoding = json.detect_encoding(content)
    start = content[:4096].decode(encoding, "replace").lstrip()
    if "\0" in start or content.startswith((b"PK\3\4", b"%PDF")):
        raise ValueError(f"it is not text; {_FORMATS}")
    if suffix in (".graphml", ".xml") or _XML_START.match(start):
        try:  # An editor that changes the encoding leaves the declaration as it was.
            return read_graphml(content.decode(encoding).lstrip())
        except UnicodeDecodeError:
            return read_graphml(content)
    text = _decode(content, encoding, filename)
    if suffix in (".json", ".cyjs") or _JSON_START.match(start):
        return read_node_link(text)
    return read_edge_list(text)


def _decode(content: bytes, encoding: str, filename: str) -> str:
    try:
        return content.decode(encoding)
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
    problem = f"line {line} is not {encoding.upper()}"
    # Excel's plain "CSV" in Western Europe and the Americas. Other code pages, read as that one,
    # give runs of accented letters.
    text = content.decode("cp1252", "replace")
    if encoding != "utf-8" or re.search("\ufffd|[^\0-\x7f]{3}|\u00c3[^\0-\x7f]", text):
        raise ValueError(f"{problem}; save the file as UTF-8")
    warnings.warn(f"board file {filename}: {problem}, so it is read as Windows-1252", stacklevel=2)
    return text
