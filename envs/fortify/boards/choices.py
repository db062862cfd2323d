"""What a user may choose about a table, and the refusal that asks them to."""

import csv
import os
import re
import shlex
import subprocess
from collections.abc import Sequence
from pathlib import PurePath
from typing import Any

from dicefort.envs.core.hooks import AmbiguousFileError
from dicefort.envs.fortify.boards.board import size_in_words
from dicefort.envs.fortify.boards.formats.names import clean_name
from dicefort.envs.fortify.boards.formats.rows import SPACE, Row, Table, width
from dicefort.envs.fortify.boards.formats.titles import MOST_TITLES
from dicefort.envs.fortify.boards.suggestions import suggest
from dicefort.support.checks import unknown
from dicefort.support.errors import InputError

FORMS = ("lines", "neighbours", "paths", "matrix")

Columns = str | Sequence[int | str]
"""Numbers from 1, ranges such as `3-5` or `3-`, or titles: in a list, or parted by commas."""

_CODE_PAGES = ("cp1252", "cp1250", "cp1251")
_ROWS_SHOWN = 4
_COLUMNS_SHOWN = 8
_LONGEST_CELL = 16


def find_columns(rows: list[Row], given: Columns) -> tuple[list[int], int]:
    """The columns from 0, and the row below their titles if they are given by title."""
    wanted = next(csv.reader([clean_name(given)])) if isinstance(given, str) else given
    columns: list[int] = []
    start, last = 0, width(rows)
    tops = [[cell.casefold() for cell in row.cells] for row in rows[:MOST_TITLES]]
    for title in (clean_name(str(each)) for each in wanted):
        if numbers := re.fullmatch(r"([0-9]{1,9})(-([0-9]{0,9}))?", title):
            low = int(numbers[1])
            high = int(numbers[3] or last) if numbers[2] else low
            if not 1 <= low <= high <= last:
                raise InputError(f"it has columns 1 to {last}, unlike {title}")
            columns += range(low - 1, high)
            continue
        found = [at for at, top in enumerate(tops) if title and title.casefold() in top]
        if not found:
            raise unknown("column", title, max(rows[:3], key=lambda row: len(row.filled)).filled)
        columns += [at for at, cell in enumerate(tops[found[0]]) if cell == title.casefold()]
        start = max(start, found[0] + 1)
    if len({*columns}) < len(columns):
        raise InputError("a column is chosen twice")
    return columns, start


def in_words(columns: Sequence[int]) -> str:
    """Such as "columns 3 and 4", of columns from 0."""
    if len(columns) == 2:
        return f"columns {columns[0] + 1} and {columns[1] + 1}"
    return f"column{'s' * (len(columns) > 1)} {_listed(columns)}"


def ask_for_columns(
    reason: str, table: Table, filename: str, encoding: str | None
) -> AmbiguousFileError:
    """The refusal with the first rows, and the choice that they bear out, if there is one."""
    flags = f" --encoding {_quoted(encoding)}" if encoding else ""
    lead, choice = "Choose the columns that hold the nodes", "--columns FIRST,SECOND"
    suggestion = {}
    if draft := suggest(table):
        form, columns = draft.form, draft.columns
        example = " - ".join(map(_short, draft.links[0][1:]))
        size = f"{size_in_words(draft.finish(''))}, such as {example}"
        lead = f"To read {in_words(columns)} as {'a ' * (form == 'matrix')}{form} ({size})"
        choice = f"--form {form} --columns {_listed(columns)}"
        suggestion = {"form": form, "columns": [at + 1 for at in columns]}
    elif table.separator == SPACE and any(row.at(2).isalpha() for row in table.rows):
        reason += "; if names hold spaces, put them in double quotes, or commas between them"
    advice = [
        *_grid(table.rows),
        f"{lead}:",
        f"  {_command(filename)} {choice}{flags}",
        f"--columns takes numbers or titles, and --form one of {', '.join(FORMS)}.",
    ]
    return AmbiguousFileError(reason, "\n".join(advice), suggestion)


def ask_for_encoding(reason: str, content: bytes, filename: str) -> AmbiguousFileError:
    """The refusal with a word of the file as each usual code page reads it."""
    word = re.search(rb"[A-Za-z]{0,20}[\x80-\xff][A-Za-z\x80-\xff]{0,20}", content)
    samples = [f"{word[0].decode(each, 'replace')!r} in {each}" for each in _CODE_PAGES if word]
    advice = [
        f"It has {', '.join(samples)}. If the first is right:" if samples else "For example:",
        f"  {_command(filename)} --encoding {_CODE_PAGES[0]}",
    ]
    return AmbiguousFileError(reason, "\n".join(advice))


def _grid(rows: list[Row]) -> list[str]:
    shown = range(min(width(rows), _COLUMNS_SHOWN))
    more = [f"\u2026 {width(rows)}"] * (width(rows) > len(shown))
    grid: list[list[Any]] = [["column", *(str(at + 1) for at in shown)]]
    grid += [[row.place, *(_short(row.at(at)) for at in shown)] for row in rows[:_ROWS_SHOWN]]
    sizes = [max(map(len, cells)) for cells in zip(*grid, strict=True)]
    lines = ["  " + "  ".join(map(str.ljust, cells, sizes)) for cells in grid]
    return ["  ".join([lines[0], *more]).rstrip(), *(line.rstrip() for line in lines[1:])]


def _short(cell: str) -> str:
    text = "".join(each if each.isprintable() else "?" for each in cell[: _LONGEST_CELL + 1])
    return text if len(text) <= _LONGEST_CELL else f"{text[: _LONGEST_CELL - 1]}\u2026"


def _listed(columns: Sequence[int]) -> str:
    if len(columns) > 2 and [*columns] == [*range(columns[0], columns[-1] + 1)]:
        return f"{columns[0] + 1}-{columns[-1] + 1}"
    return ",".join(str(at + 1) for at in columns)


def _command(filename: str) -> str:
    name = PurePath(filename).stem or "board"
    out = f"{name}-board.json" if filename.lower().endswith(".json") else f"{name}.json"
    return f"dicefort boards convert {_quoted(filename)} {_quoted(out)}"


def _quoted(word: str) -> str:
    return subprocess.list2cmdline([word]) if os.name == "nt" else shlex.quote(word)
