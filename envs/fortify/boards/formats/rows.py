"""Cutting an edge list into rows of cells, whatever separates them."""

import csv
import re
from collections.abc import Iterable
from typing import NamedTuple

from dicefort.envs.fortify.boards.formats.draft import clean_name

MAX_ROWS = 100_000
SPACE = " "
_ARROW = "->"
_SEPARATORS = ("\t", ";", ",", "|", _ARROW)
_ARROWS = re.compile("<?-{1,2}>|--|(?<= )[-\u2013\u2014](?= )|[\u2192\u2194]")
_COMMENT_MARKS = ("#", "//", "%", "```")
_QUOTED_OR_COMMENT = re.compile(r'("[^"]*")|(?<=[\s,;])(?:#|//)(?:\s.*|$)')
_FAILED_FORMULA = re.compile(r"#(N/A|(REF|VALUE|DIV/0|NUM)!|NAME\?)")
_DASHED_PAIR = re.compile(r"(\w+)[-\u2013](\w+)[,;]?")
_QUOTE_PAIRS = ("''", '""', "\u201c\u201d", "\u2018\u2019", "\u201e\u201c", "\u00ab\u00bb")
_LONGEST_ROW = 20_000
_MOST_COLUMNS = 50
_SAMPLE_LINES = 300
_END = "end of the file"


class Row(NamedTuple):
    line: int
    cells: list[str]

    @property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell]


class Table(NamedTuple):
    rows: list[Row]
    separator: str
    comments: list[Row]
    """The first cell of each line that was passed over as a comment."""


def read_table(text: str) -> Table:
    raw = re.split(r"\r*\n|\r", text.rstrip("\x1a"), maxsplit=MAX_ROWS + 1)
    if len(raw) > MAX_ROWS + 1:
        raise ValueError(f"it is too large: an edge list has at most {MAX_ROWS:,} rows")
    for number, line in enumerate(raw, 1):
        if len(line) > _LONGEST_ROW:
            raise ValueError(f"line {number}: a row has at most {_LONGEST_ROW:,} characters")
        if failed := _FAILED_FORMULA.match(line):
            raise ValueError(f"line {number}: {failed[0]} is a spreadsheet's error, not a node")
    lines = [_without_remarks(line) for line in raw]
    if declared := re.fullmatch(r'"?sep=([\t;,|])"?', lines[0].strip(" "), re.IGNORECASE):
        separator, lines[0] = declared[1], ""
    elif pairs := _dashed_pairs(lines):
        return Table(pairs, "-", [])
    else:
        separator = _find_separator([line for line in lines if line.strip()][:_SAMPLE_LINES])
    comments = [
        Row(number, [clean_name(line.strip().split(separator)[0])])
        for number, line in enumerate(raw, 1)
        if line.lstrip().startswith(_COMMENT_MARKS)
    ]
    return Table(_split(lines, separator), separator, comments)


def _without_remarks(line: str) -> str:
    """A line without its comment, or the `{...}` of attributes that networkx writes."""
    if line.lstrip().startswith(_COMMENT_MARKS):
        return ""
    line = _QUOTED_OR_COMMENT.sub(lambda found: found[1] or "", line)
    if line.rstrip().endswith("}") and (attributes := re.search(r"[\s,;]\{['}]", line)):
        return line[: attributes.start()]
    return line


def _dashed_pairs(lines: list[str]) -> list[Row]:
    """The rows of a list such as `0-1 1-6 1-7`; none if its words are names such as `a-1`."""
    words = [(number, word) for number, line in enumerate(lines, 1) for word in line.split()]
    counts = [len(line.split()) for line in lines if line.strip()]
    repeats = len({word.rstrip(",;") for _, word in words}) < len(words)
    if len(words) > MAX_ROWS or (set(counts) == {2} and repeats):
        return []
    rows = []
    for number, word in words:
        if not (pair := _DASHED_PAIR.fullmatch(word)):
            return []
        rows.append(Row(number, [clean_name(pair[1]), clean_name(pair[2])]))
    return rows


def _find_separator(lines: list[str]) -> str:
    """The one that splits most lines; between equals, the one that makes names recur."""
    merits = {}
    unquoted = [re.sub('"[^"]*"', "_", line) for line in lines]
    for separator in _SEPARATORS:
        if not any(len(row.cells) > 1 for row in _split(unquoted, separator, True)):
            continue
        pairs = [row.filled[:2] for row in _split(lines, separator, True) if len(row.filled) > 1]
        merits[separator] = (len(pairs), -len({name for pair in pairs for name in pair}))
    if not merits:
        return SPACE
    best = max(merits, key=merits.__getitem__)
    rows = _split(lines, best, True)
    names = {name for row in rows if len(row.filled) > 1 for name in row.filled[:2]}
    spaced = [
        words for row in rows if len(row.cells) == 1 and len(words := row.cells[0].split()) > 1
    ]
    tabs_and_spaces = best == "\t" and any(words[0] in names for words in spaced)
    ends_in_a_table = len(rows) > 1 and all(len(row.filled) > 1 for row in rows[-2:])
    if not names or tabs_and_spaces or (len(spaced) > merits[best][0] and not ends_in_a_table):
        return SPACE
    return best


def _split(lines: Iterable[str], separator: str, is_sample: bool = False) -> list[Row]:
    if separator == _ARROW:
        lines, separator = (_ARROWS.sub("\t", line) for line in lines), "\t"
    elif separator == SPACE:
        lines = (SPACE.join(line.split()) for line in lines)
    ended = [f"{line}\n" for line in (*lines, _END)]
    reader = csv.reader(ended, delimiter=separator, skipinitialspace=True)
    rows, start = [], 1
    try:
        for cells in reader:
            ran_on = reader.line_num == len(ended) > start or any(
                "\n" in cell and separator in cell for cell in cells[:2]
            )
            if ran_on and not is_sample:
                raise ValueError(f"line {start}: a quotation mark is not closed")
            row = Row(start, [_unquoted(clean_name(cell)) for cell in cells[:_MOST_COLUMNS]])
            # A spreadsheet puts a comment in quotes when it holds the separator.
            if row.filled and start < len(ended) and not row.filled[0].startswith("# "):
                rows.append(row)
            start = reader.line_num + 1
    except csv.Error as error:
        if not is_sample:
            raise ValueError(f"line {start}: {error}") from None
    return rows


def _unquoted(cell: str) -> str:
    return cell[1:-1].strip() if len(cell) > 2 and cell[0] + cell[-1] in _QUOTE_PAIRS else cell
