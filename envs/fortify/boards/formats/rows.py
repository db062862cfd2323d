"""Cutting text into rows of cells, whatever separates them."""

import csv
import re
from typing import NamedTuple

from dicefort.envs.fortify.boards.formats.names import clean_cell, clean_name
from dicefort.support.errors import InputError

SPACE = " "
ARROW = " -> "
FAILED_FORMULA = re.compile(r"#(N/A|N/D|NV\b|[A-Z¡¿/0]{3,}[!?])|Err:[0-9]{3}")
_MOST_ROWS = 100_000
_MOST_CELLS = 5_000_000
_LONGEST_ROW = 20_000
_SAMPLE_LINES = 300
# Separators that `csv` cannot take, and that are made tabs first.
_SIGNS = {
    ARROW: "<?-{1,2}>|---?|(?<= )[-\u2013\u2014](?= )|[\u2192\u2194]",
    ": ": r":(?!\S)| = ",
    ":": "[:=]>?",
    "-": r"(?<=\w)[-\u2013](?=\w[^,;]*$)",
}
_BULLET_OR_SEMICOLON = re.compile(r"^\s*[-*\u2022]\s+(?=\w)|;\s*$")
_COMMENT_MARKS = ("#", "//", "%", "```", "|--", "|:-", "| --")
_QUOTED_OR_REMARK = re.compile(r"""("[^"]*")|(?<=[\s,;])(?:(?:#|//)(?:\s.*|$)|\{(?:'.*)?\}\s*$)""")
_TWO_TUPLES = re.compile(r"^(\([^()]*\))([\s,;]+)(\([^()]*\))")
_ONE_TUPLE = re.compile(r"^\s*[(\[]([^()\[\]]*)[)\]],?\s*$")
_DASHED_PAIR = re.compile(r"(\w+)[-\u2013](\w+)[,;]?")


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


def cut(text: str, separator: str = "") -> Table:
    raw = re.split(r"\r*\n|\r", text.rstrip("\x1a"), maxsplit=_MOST_ROWS + 1)
    if len(raw) > _MOST_ROWS + 1:
        raise InputError(f"it is too large: a table has at most {_MOST_ROWS:,} rows")
    for number, line in enumerate(raw, 1):
        if len(line) > _LONGEST_ROW:
            raise InputError(f"line {number}: a row has at most {_LONGEST_ROW:,} characters")
    lines = [_plain(line) for line in raw]
    if declared := re.fullmatch(r'"?sep=([\t;,|])"?', lines[0].strip(" "), re.IGNORECASE):
        separator, lines[0] = declared[1], ""
    elif pairs := _dashed_pairs(lines):
        return Table(pairs, "-", {})
    elif not separator:
        separator = _find_separator([line for line in lines if line.strip()][:_SAMPLE_LINES])
    comments = {
        clean_name(line.strip().split(separator)[0]): f"line {number}"
        for number, line in enumerate(raw, 1)
        if not lines[number - 1]
    }
    rows = _split(lines, separator)
    if len(rows) * max((len(row.cells) for row in rows), default=0) > _MOST_CELLS:
        raise InputError(f"it is too large: a table has at most {_MOST_CELLS:,} cells")
    return Table(rows, separator, comments)


def _plain(line: str) -> str:
    """A line without its comment, and without the attributes and tuples that Python writes."""
    if line.lstrip().startswith(_COMMENT_MARKS) and not FAILED_FORMULA.match(line.lstrip()):
        return ""
    line = _QUOTED_OR_REMARK.sub(lambda found: found[1] or "", line)
    return _TWO_TUPLES.sub(r'"\1"\2"\3"', _ONE_TUPLE.sub(r"\1", line))


def _dashed_pairs(lines: list[str]) -> list[Row]:
    """The rows of a list such as `0-1 1-6 1-7`; none if its words are names such as `a-1`."""
    words = [(number, word) for number, line in enumerate(lines, 1) for word in line.split()]
    repeats = len({word.rstrip(",;") for _, word in words}) < len(words)
    if len(words) > _MOST_ROWS or (repeats and {len(line.split()) for line in lines} <= {0, 2}):
        return []
    pairs = [(number, _DASHED_PAIR.fullmatch(word)) for number, word in words]
    rows = [Row(f"line {n}", [*map(clean_name, pair.groups())]) for n, pair in pairs if pair]
    return rows if len(rows) == len(words) else []


def _find_separator(lines: list[str]) -> str:
    """The one that splits most lines; between equals, the one that makes names recur."""

    def merit(separator: str) -> tuple[int, int]:
        if not any(len(row.cells) > 1 for row in _split(unquoted, separator, is_sample=True)):
            return 0, 0
        rows = [row for row in _split(lines, separator, is_sample=True) if len(row.cells) > 1]
        split = [row for row in rows if len(row.filled) > 1]
        firsts = tuple({row.filled[0] for row in split})
        others = {row.filled[1] for row in split if not row.filled[1].startswith(firsts)}
        return len(rows) if split else 0, -len(firsts) - len(others)

    unquoted = [re.sub('"[^"]*"', "_", line) for line in lines]
    for sign in ":-":
        if _follows_nodes(sign, unquoted):
            return sign
    best = max(("\t", ";", ",", "|", ARROW, ": "), key=merit)
    rows = _split(lines, best, is_sample=True)
    names = {name for row in rows if len(row.filled) > 1 for name in row.filled[:2]}
    spaced = [row.cells[0].split()[0] for row in rows if len(row.cells) == 1 and " " in row.at(0)]
    tabs_and_spaces = best == "\t" and not names.isdisjoint(spaced)
    ends_in_a_table = len(rows) > 1 and all(len(row.filled) > 1 for row in rows[-2:])
    mostly_spaced = len(spaced) > merit(best)[0] and not ends_in_a_table
    return SPACE if not merit(best)[0] or tabs_and_spaces or mostly_spaced else best


def _follows_nodes(sign: str, lines: list[str]) -> bool:
    """For a sign that names hold too: whether the names before it recur after it."""
    halves = [row.cells for row in _split(lines, sign, is_sample=True) if len(row.cells) == 2]
    before = {first for first, _ in halves}
    after = {name.strip() for _, rest in halves for name in re.split(r"[,;|\[\]]", rest)}
    return len(halves) > 0.8 * len(lines) and 2 * len(before & after) > len(before) > 1


def _split(lines: list[str], separator: str, is_sample: bool = False) -> list[Row]:
    if separator in _SIGNS:
        lines = [_BULLET_OR_SEMICOLON.sub("", line) for line in lines]
        lines, separator = [re.sub(_SIGNS[separator], "\t", line) for line in lines], "\t"
    elif separator == SPACE:
        lines = [SPACE.join(line.split()) for line in lines]
    # One more line, for an open quotation mark in the last to run into.
    ended = [f"{line}\n" for line in (*lines, "")]
    reader = csv.reader(ended, delimiter=separator, skipinitialspace=True)
    rows, start = [], 1
    try:
        for cells in reader:
            ran_on = any("\n" in cell and separator in cell for cell in cells[:2])
            if (ran_on or reader.line_num == len(ended) > start) and not is_sample:
                raise csv.Error("a quotation mark is not closed")
            row = Row(f"line {start}", [clean_cell(cell) for cell in cells])
            # A spreadsheet puts a comment in quotes when it holds the separator.
            if row.filled and not row.filled[0].startswith("# "):
                rows.append(row)
            start = reader.line_num + 1
    except csv.Error as error:
        if not is_sample:
            raise InputError(f"line {start}: {error}") from None
    return rows
