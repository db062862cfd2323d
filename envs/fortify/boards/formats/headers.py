"""Telling an edge list's title and header from its lines.

Boards are connected, so a row whose two names appear nowhere else cannot be one of the lines.
It is passed over only if it also looks like a heading: otherwise it may be a stray part.
"""

import re
from collections import Counter
from typing import NamedTuple

from dicefort.envs.fortify.boards.formats.rows import Row

_FROM = {"source", "src", "from", "start", "origin", "first", "begin", "tail", "parent", "u"}
_FROM |= {"von", "quelle", "de", "origine", "origen", "desde", "da", "van"}
_TO = {"target", "tgt", "dst", "dest", "destination", "to", "end", "second", "head", "child", "v"}
_TO |= {"nach", "ziel", "zu", "\u00e0", "vers", "cible", "destino", "hasta", "para", "naar"}
_NEIGHBOUR = {"neighbour", "neighbor", "adjacent", "connects", "connected"}
_VOCABULARIES = (
    ({"source"}, {"target"}),
    ({"from"}, {"to"}),
    (_FROM, _TO),
    ({"node", "vertex"}, _NEIGHBOUR),
)
_NEVER_NAMES = ({"source", "target"}, {"from", "to"})
_LETTERS = (["a", "b"], ["x", "y"], ["i", "j"])
_MOST_TITLE_ROWS = 20
HEADER_ADVICE = "if it is a title or header, put # before it"


class Body(NamedTuple):
    """The rows that are lines, the columns of their two ends, and the header's width, if any."""

    rows: list[Row]
    columns: tuple[int, int]
    header_width: int | None


def is_number(cell: str) -> bool:
    return re.fullmatch(r"[-+]?[.,]?[0-9][0-9.,]*([eE][-+]?[0-9]+)?", cell) is not None


def ends(row: Row, columns: tuple[int, int]) -> list[str]:
    return [row.cells[column] if column < len(row.cells) else "" for column in columns]


def find_body(rows: list[Row]) -> Body:
    for index, row in enumerate(rows[:_MOST_TITLE_ROWS]):
        columns = _named_columns(row)
        # A title such as `Roads from A to B` has its words above nothing.
        if columns and all(ends(rows[-1], columns) if len(row.cells) > 3 else ()):
            below = [each for each in rows[index + 1 :] if each.cells != row.cells]
            names = {name for each in below for name in ends(each, columns)}
            if _is_header(row, columns, names, is_first=index == 0):
                _check_titles(rows[:index], names)
                return Body(below, columns, len(row.cells))
    return _body_without_names(rows)


def _words(cell: str) -> list[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", cell[:60])
    return re.findall(r"[^\W\d_]+|\d+", spaced.casefold())


def _named_columns(row: Row) -> tuple[int, int] | None:
    """The columns of a row such as `id,source,target` or `Town A,Town B`."""
    cells = [_words(cell) for cell in row.cells]
    for firsts, seconds in _VOCABULARIES:
        # The shortest match, so that `source` is preferred to `source x`.
        by_length = sorted(range(len(cells)), key=lambda column: len(cells[column]))
        first = next((at for at in by_length if firsts.intersection(cells[at])), None)
        second = next((at for at in by_length if seconds.intersection(cells[at])), None)
        if first is not None and second is not None and first != second:
            return min(first, second), max(first, second)
    for column in range(len(cells) - 1):
        left, right = cells[column : column + 2]
        numbered = left[-1:] + right[-1:] in (["1", "2"], ["a", "b"], ["one", "two"])
        if numbered and left[:-1] == right[:-1] and len("".join(left[:-1])) > 1:
            return column, column + 1
    return None


def _is_header(row: Row, columns: tuple[int, int], names: set[str], is_first: bool) -> bool:
    titles = ends(row, columns)
    if names.isdisjoint(titles):
        stems = {tuple(_words(title)[:-1]) for title in titles}
        # `Room 1,Room 2` above `Room 3,Room 4` is a stray part.
        return not (len(stems) == 1 and (stems - {()}) & {tuple(_words(n)[:-1]) for n in names})
    if is_first and {title.casefold() for title in titles} in _NEVER_NAMES:
        raise _header_or_line(row, titles)
    return False


def _header_or_line(row: Row, titles: list[str]) -> ValueError:
    return ValueError(
        f"line {row.line}: {titles[0]!r} and {titles[1]!r} may be a header or two nodes; "
        f"{HEADER_ADVICE}, and if not, put a header such as node1,node2 above it"
    )


def _check_titles(titles: list[Row], names: set[str]) -> None:
    """Refuse to pass over a row that names nodes."""
    for row in titles:
        cells = row.filled if len(row.filled) > 1 else re.split(r"[\s,;|]+", row.filled[0])
        known = [cell for cell in cells[:2] if cell in names]
        # In a title such as `Board 2`, the number is no node.
        if len(cells) <= 3 and known and not (known == cells[1:2] and is_number(known[0])):
            raise ValueError(
                f"line {row.line}: this names node {known[0]!r}, but is not laid out as the lines "
                f"below it are; {HEADER_ADVICE}"
            )


def _body_without_names(rows: list[Row]) -> Body:
    start = next((index for index, row in enumerate(rows) if len(row.filled) > 1), 0)
    indent = min((row.cells.index(row.filled[0]) for row in rows[start + 1 :] or rows), default=0)
    columns = (indent, indent + 1)
    counts = Counter(name for row in rows[start:] for name in set(ends(row, columns)))
    top = start
    while top < min(len(rows) - 1, _MOST_TITLE_ROWS) and all(
        counts[name] == 1 for name in ends(rows[top], columns) if name
    ):
        top += 1
    body = rows[top:]
    names = {name for row in body for name in ends(row, columns)}
    _check_titles(rows[:start], names)
    for row in rows[start:top]:
        if len(row.filled) > 1 and not _looks_like_heading(row, body, columns, names):
            raise ValueError(
                f"line {row.line}: the board has disconnected parts: nothing else is joined to "
                f"{row.filled[0]!r} and {row.filled[1]!r}; {HEADER_ADVICE}"
            )
    if top == start and len(body) > 2:
        titles = ends(body[0], columns)
        if _heads_numbers(body[0], body[1:], indent + 2) and 1 in map(counts.get, titles):
            raise _header_or_line(body[0], titles)
    return Body(body, columns, None)


def _looks_like_heading(
    row: Row, body: list[Row], columns: tuple[int, int], names: set[str]
) -> bool:
    titles = [title.casefold() for title in ends(row, columns)]
    return (
        _heads_numbers(row, body, columns[0])
        or (titles == ["0", "1"] and not any(map(is_number, names)))  # As pandas writes.
        or (titles in _LETTERS and min(map(len, names)) > 1)
        or (
            len(row.filled) > max(len(each.filled) for each in body)
            and not any(map(is_number, row.filled[2:3]))
        )
    )


def _heads_numbers(row: Row, body: list[Row], first_column: int) -> bool:
    """Whether the row has a word above a column of numbers."""
    return any(
        row.cells[column]
        and not is_number(row.cells[column])
        and all(column < len(each.cells) and is_number(each.cells[column]) for each in body)
        for column in range(first_column, min(len(row.cells), first_column + 8))
    )
