"""Edge lists: CSV, TSV and plain text, with two node names to a row."""

import unicodedata
from collections import Counter

from dicefort.envs.fortify.boards.formats.draft import Draft, Link
from dicefort.envs.fortify.boards.formats.headers import (
    HEADER_ADVICE,
    Body,
    ends,
    find_body,
    is_number,
)
from dicefort.envs.fortify.boards.formats.rows import SPACE, Row, read_table

_NAME_THE_COLUMNS = "give two nodes to a row, under a header such as from,to,weight"
_ENOUGH_FOR_A_PATTERN = 5


def read_edge_list(text: str) -> Draft:
    table = read_table(text)
    body = find_body(table.rows)
    pairs = [ends(row, body.columns) for row in body.rows]
    counts = Counter(name for pair in pairs for name in pair)
    draft = Draft()
    for row, (first, second) in zip(body.rows, pairs, strict=True):
        if not (first and second):
            raise ValueError(
                f"line {row.line}: a line needs two node names, "
                f"separated as in the other rows, but this has {' '.join(row.filled)[:60]!r}"
            )
        name, _, remark = second.partition(" #")
        if remark and counts[second] == 1 and name in counts:
            second = name
        draft.links.append(Link(f"line {row.line}", first, second))
    for line, (name,) in table.comments:
        if name in counts:
            raise ValueError(
                f"line {line}: this may be a comment or a line from node {name!r}; "
                "put the name in double quotes, or a space after the comment's mark"
            )
    _check_spellings(draft.links)
    _check_spare_cells(body, set(counts), table.separator)
    if body.header_width is None and len(body.rows) >= _ENOUGH_FOR_A_PATTERN:
        _check_counts_row(body.rows[0], pairs)
        _check_numbered_rows(body.rows)
    return draft


def _check_spellings(links: list[Link]) -> None:
    """Refuse `Cork` beside `CORK`, or `2` beside `2.0`. Single letters may differ in case."""
    spellings: dict[str, str] = {}
    for place, *names in links:
        for name in names:
            plain = unicodedata.normalize("NFKC", name).removesuffix(".0").removesuffix(".")
            earlier = spellings.setdefault(plain.casefold() if len(plain) > 1 else plain, name)
            if earlier != name:
                raise ValueError(
                    f"{place}: {name!r} and {earlier!r} may be one node or two; "
                    "write them alike, or rename one"
                )


def _check_spare_cells(body: Body, names: set[str], separator: str) -> None:
    """Cells that no header explains may be weights, but also neighbours or parts of names."""
    width = body.header_width or body.columns[1] + 1
    spare = [(row, [cell for cell in row.cells[width:] if cell]) for row in body.rows]
    ragged = len({len(cells) for _, cells in spare}) > 1
    values = {cell for _, cells in spare for cell in cells}
    for row, cells in spare:
        for cell in cells:
            if is_number(cell):
                unclear = len(cells) > 1 and (ragged or len(values) > 2) and values <= names
            else:
                unclear = cell in names or (separator == SPACE and ragged)
            if unclear:
                quotes = ", and put names with spaces in double quotes" * (separator == SPACE)
                raise ValueError(
                    f"line {row.line}: {cell[:60]!r} may be a third node or an extra column; "
                    f"{_NAME_THE_COLUMNS}{quotes}"
                )


def _check_counts_row(first: Row, pairs: list[list[str]]) -> None:
    names = {name for pair in pairs[1:] for name in pair}
    if pairs[0] == [str(len(names)), str(len(pairs) - 1)] and pairs[0][1] not in names:
        raise ValueError(
            f"line {first.line}: this may be a line, or the numbers of nodes and lines; "
            f"{HEADER_ADVICE}"
        )


def _check_numbered_rows(rows: list[Row]) -> None:
    """Refuse `1,a,b` then `2,b,c`, unless the second column follows on, as round a ring."""
    numbers = [row.cells[0] for row in rows]
    counting = any(numbers == [str(n + start) for n in range(len(rows))] for start in (0, 1))
    if not counting or any(len(row.cells) < 3 or not row.cells[2].isdigit() for row in rows):
        return
    follows_on = [row.cells[1] for row in rows[:-1]] == numbers[1:]
    if not follows_on and all(row.cells[1] != row.cells[2] for row in rows):
        raise ValueError(
            f"line {rows[0].line}: the first column may be nodes or row numbers; "
            "put a header such as id,from,to or from,to,weight above it"
        )
