"""Cutting text into rows of cells, whatever separates them."""

import csv
import re
from collections.abc import Sequence
from typing import NamedTuple

from dicefort.envs.fortify.boards.formats.names import clean_cell, clean_name
from dicefort.support.errors import InputError

SPACE = " "
ARROW = " -> "
_GAP = "  "
FAILED_FORMULA = re.compile(r"#(N/A|N/D|NV\b|[A-Z¡¿/0]{3,}[!?])|Err:[0-9]{3}")
_MOST_ROWS = 100_000
_MOST_CELLS = 5_000_000
_LONGEST_ROW = 20_000
_SAMPLE_LINES = 300
_SEPARATORS = {
    **{sign: re.escape(sign) for sign in "\t;,|"},
    ARROW: "<?-{1,2}>|---?|(?<= )[-\u2013\u2014](?= )|[\u2192\u2194]",
    ":": r":(?!//)|=>?",
    "-": r"(?<=\w)[-\u2013](?=\w)",
}
_BULLET_OR_STOP = re.compile(r"^\s*[-*\u2022]\s+(?=\w)|[;,]\s*$")
_COMMENT_MARKS = ("#", "//", "%", "```", "|--", "|:-", "| --")
_QUOTED_OR_REMARK = re.compile(r"""("[^"]*")|(?<=[\s,;])(?:(?:#|//)(?:\s.*|$)|\{(?:'.*)?\}\s*$)""")
_TWO_TUPLES = re.compile(r"^(\([^()]*\))([\s,;]+)(\([^()]*\))")
_ONE_TUPLE = re.compile(r"^\s*[(\[]([^()\[\]]*)[)\]],?\s*$")
_PAIR = re.compile(r"\w+[-\u2013]\w+")
_MATRIX_MARKET_SIZES = re.compile(r"\A(%%MatrixMarket.*\n(?:%.*\n)*).*")
_DIMACS = re.compile(r"^p +(edges?|col|sp|tw) +[0-9]+ +[0-9]+", re.MULTILINE)


class Row(NamedTuple):
    place: str
    cells: list[str]

    @property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell]

    def at(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""


class Table(NamedTuple):
    rows: list[Row]
    separator: str
    comments: dict[str, str]
    """The first cell of each line that was passed over as a comment, and its place."""


def column(rows: list[Row], at: int) -> list[str]:
    return [row.at(at) for row in rows]


def width(rows: list[Row]) -> int:
    return max((len(row.cells) for row in rows), default=0)


def select(rows: list[Row], columns: Sequence[int]) -> list[Row]:
    return [Row(row.place, [row.at(at) for at in columns]) for row in rows]


def cut(text: str) -> Table:
    text = _MATRIX_MARKET_SIZES.sub(r"\1", text)
    raw = re.split(r"\r*\n|\r", text.rstrip("\x1a"), maxsplit=_MOST_ROWS + 1)
    if len(raw) > _MOST_ROWS + 1:
        raise InputError(f"it is too large: a table has at most {_MOST_ROWS:,} rows")
    for number, line in enumerate(raw, 1):
        if len(line) > _LONGEST_ROW:
            raise InputError(f"line {number}: a row has at most {_LONGEST_ROW:,} characters")
    lines = [_plain(line) for line in raw]
    if _DIMACS.search(text):
        lines = [re.sub(r"^[cp]\b.*|^[ae]\s", "", line) for line in lines]
    if declared := re.fullmatch(r'"?sep=([\t;,|])"?', lines[0].strip(" "), re.IGNORECASE):
        separator, lines[0] = declared[1], ""
    else:
        separator = _find_separator([line for line in lines if line.strip()][:_SAMPLE_LINES])
    comments = {
        clean_name(line.strip().split(separator)[0]): f"line {number}"
        for number, line in enumerate(raw, 1)
        if not lines[number - 1]
    }
    rows = split(lines, separator)
    # In `0-1 1-6 1-7` each cell is a line, since names such as `a-1` would recur.
    cells = [cell for row in rows[:_SAMPLE_LINES] for cell in row.filled]
    if len({*cells}) == len(cells) > 2 and all(map(_PAIR.fullmatch, cells)):
        rows = [Row(row.place, re.split("[-\u2013]", cell)) for row in rows for cell in row.filled]
    if len(rows) * width(rows) > _MOST_CELLS:
        raise InputError(f"it is too large: a table has at most {_MOST_CELLS:,} cells")
    return Table(rows, separator, comments)


def split(lines: list[str], separator: str) -> list[Row]:
    if separator in (ARROW, ":", "-"):
        lines = [_BULLET_OR_STOP.sub("", line) for line in lines]
        lines, separator = [re.sub(_SEPARATORS[separator], "\t", line) for line in lines], "\t"
    elif separator == _GAP:
        lines, separator = [re.sub(" {2,}", "\t", line.strip()) for line in lines], "\t"
    elif separator == SPACE:
        lines = [SPACE.join(line.split()) for line in lines]
    # One more line, for an open quotation mark in the last to run into.
    ended = [f"{line}\n" for line in (*lines, "")]
    reader = csv.reader(ended, delimiter=separator, skipinitialspace=True)
    rows, start = [], 1
    try:
        for cells in reader:
            ran_on = any("\n" in cell and separator in cell for cell in cells[:2])
            if ran_on or reader.line_num == len(ended) > start:
                raise csv.Error("a quotation mark is not closed")
            cells = [clean_cell(cell) for cell in cells]
            while cells and not cells[-1]:
                cells.pop()
            # A spreadsheet puts a comment in quotes when it holds the separator.
            if cells and not next(filter(None, cells)).startswith("# "):
                rows.append(Row(f"line {start}", cells))
            start = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"line {start}: {error}") from None
    return rows


def _plain(line: str) -> str:
    """A line without its comment, and without the attributes and tuples that Python writes."""
    if line.lstrip().startswith(_COMMENT_MARKS) and not FAILED_FORMULA.match(line.lstrip()):
        return ""
    line = _QUOTED_OR_REMARK.sub(lambda found: found[1] or "", line)
    return _TWO_TUPLES.sub(r'"\1"\2"\3"', _ONE_TUPLE.sub(r"\1", line))


def _find_separator(lines: list[str]) -> str:
    """The one that parts most lines; between equals, the one whose first cells recur."""

    def merit(separator: str) -> tuple[int, int]:
        halves = [re.split(_SEPARATORS[separator], line, maxsplit=1) for line in lines]
        parted = [(first.strip("-* "), rest[0]) for first, *rest in halves if rest]
        later = "\n".join(rest for _, rest in parted)
        recurring = sum(first in later for first, _ in parted)
        # Names and notes hold these too, as `a-1`, `1e-3` and `9:30` do.
        is_weak = separator in ":-" and not recurring and any(" " in first for first, _ in parted)
        if is_weak or not later.strip() or (separator == "-" and "-" in later):
            return 0, 0
        return len(parted), recurring

    lines = [re.sub('"[^"]*"', lambda text: re.sub(r"\W", "", text[0]), line) for line in lines]
    best = max(_SEPARATORS, key=merit)
    if merit(best)[0] and not _has_more_spaces(lines, best):
        return best
    return _GAP if _is_aligned(lines) else SPACE


def _has_more_spaces(lines: list[str], separator: str) -> bool:
    """Whether spaces part the cells, though the separator is in some lines."""
    # Dashes between numbers are the empty cells of a matrix.
    if separator == ARROW and any(re.search(r"\d +\d|- +-", x) for x in lines if ">" not in x):
        return True
    is_parted = [bool(re.search(_SEPARATORS[separator], line)) for line in lines]
    spaced = [line.split() for line, yes in zip(lines, is_parted, strict=True) if not yes]
    firsts = [words[0] for words in spaced if words[1:]]
    # Some tables have tabs in some places, and spaces in others.
    tabbed = {cell for line in lines if "\t" in line for cell in line.split("\t")[:2]}
    if not tabbed.isdisjoint(firsts) or all(re.match(r"\d+ \d+\t", line) for line in lines):
        return True
    ends_in_a_table = separator in "\t;,|" and all(is_parted[-2:])
    return len(firsts) > sum(is_parted) and not ends_in_a_table


def _is_aligned(lines: list[str]) -> bool:
    """Whether wider gaps part names that hold spaces, as in `New York   Boston`."""
    rows = [re.split(" {2,}", line.strip()) for line in lines]
    if len({*map(len, rows[1:])}) != 1 or not rows[-1][1:]:  # The first may be a title.
        return False
    firsts, seconds = {row[0] for row in rows[1:]}, {row[1] for row in rows if row[1:]}
    return any(" " in name for name in firsts) and not firsts.isdisjoint(seconds)
