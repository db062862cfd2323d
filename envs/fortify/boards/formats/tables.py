"""Deciding what a table means. A reading must account for the whole file, and have no rival."""

import itertools
import unicodedata
from collections.abc import Sequence
from contextlib import suppress

from dicefort.envs.core.hooks import AmbiguousFileError
from dicefort.envs.fortify.boards.board import MAX_NODES
from dicefort.envs.fortify.boards.formats.draft import Draft, Link
from dicefort.envs.fortify.boards.formats.headers import HEADER_ADVICE, find_body
from dicefort.envs.fortify.boards.formats.lists import REMEDY, read_list
from dicefort.envs.fortify.boards.formats.matrix import joins, read_matrix
from dicefort.envs.fortify.boards.formats.names import is_number, look
from dicefort.envs.fortify.boards.formats.rows import ARROW, FAILED_FORMULA, SPACE, Row, Table, cut
from dicefort.support.errors import InputError

_ENOUGH_FOR_A_PATTERN = 5
_PLACEHOLDERS = {"?", "??", "???", "n/a", "none", "null", "tbd", "total"}
_ONE_COLUMN = (
    "it seems to be one column of names, with no lines between nodes; "
    "write each node's neighbours beside it, with commas between"
)


def read_chosen(
    text: str, form: str | None, columns: str | Sequence[int | str] | None
) -> tuple[Draft, str, tuple[int, ...]]:
    """The board, with the form and the columns that gave it."""
    table = cut(text)
    top = table.rows[0].cells if table.rows else []
    used = [*range(max((len(row.cells) for row in table.rows), default=0))]
    if columns:
        given = [*map(str, columns.split(",") if isinstance(columns, str) else columns)]
        used = [top.index(each) if each in top else int(each) - 1 for each in given]
    rows = [Row(row.place, [row.at(column) for column in used]) for row in table.rows]
    if form == "paths":
        links = [Link(row.place, *pair) for row in rows for pair in itertools.pairwise(row.filled)]
        draft = Draft("paths in rows", links)
    else:
        draft = _read(table._replace(rows=rows), form) if columns else read_table(text, form)
    form = form or draft.form.removeprefix("a ").split()[0]
    return draft, form, tuple(column + 1 for column in (used[:2] if form == "lines" else used))


def read_table(text: str, form: str | None) -> Draft:
    table = cut(text)
    if table.separator == ARROW and form in (None, "matrix"):
        # Dashes between spaces may be the empty cells of a matrix.
        with suppress(InputError):
            if read_matrix(spaced := cut(text, SPACE), bool(form)):
                table = spaced
    lone = sum(len(row.filled) == 1 for row in table.rows)
    if lone == len(table.rows):
        raise InputError(_ONE_COLUMN if lone else "it has no lines between nodes")
    try:
        return _read(table, form)
    except ValueError as error:
        # In a list of names, those with spaces pass for lines.
        if table.separator == SPACE and lone > len(table.rows) / 3:
            raise InputError(f"{_ONE_COLUMN} (as a table, {error})") from None
        raise


def _read(table: Table, form: str | None) -> Draft:
    draft = read_matrix(table, bool(form)) if form in (None, "matrix") else None
    if not draft and form == "matrix":
        raise InputError("it is not a matrix, with the names of its nodes along its top and left")
    if not draft:
        rows, shown, unread = find_body(table.rows)
        if rows and not (form := form or shown):
            above = table.rows[: -len(rows)]
            _check_for_other_tables(rows, is_headed=any(len(row.filled) > 1 for row in above))
        draft = read_list(rows, form, table.separator)
        _check_for_every_pair(draft, table)
        if unread and draft.form.startswith("neighbours"):
            raise InputError(f"column {unread[0]!r} names nodes; title it as the neighbours")
        draft.warnings += [f"column {title!r} names nodes, but is not read" for title in unread]
    _check_names(draft, table)
    return draft


def _check_for_other_tables(rows: list[Row], is_headed: bool) -> None:
    """Refuse rows that would pass for a list, but may as well be something else."""
    top, size = rows[0], len(rows)
    firsts, seconds, thirds = ([row.at(column) for row in rows] for column in range(3))
    others = {*firsts[1:], *seconds[1:]}
    is_counts = top.cells[:2] == [str(len(others)), str(size - 1)] and top.at(1) not in others
    if is_counts and size >= _ENOUGH_FOR_A_PATTERN:
        raise InputError(
            f"{top.place}: this may be a line, or the numbers of nodes and lines; {HEADER_ADVICE}"
        )
    if size > 2 and len({*seconds}) > 1 and all(r.at(1) == str(len(r.filled) - 2) for r in rows):
        raise InputError(f"{top.place}: the second column may be a count; if so, remove it")

    # A block that gives each node once, beside something that no line ends at.
    end = next((at for at, node in enumerate(firsts[:MAX_NODES]) if node in firsts[:at]), 0)
    nodes, notes = {*firsts[:end]}, {*seconds[:end]}
    is_unlike = {*map(look, notes)}.isdisjoint(map(look, nodes)) or len(notes) < end // 3 + 1
    is_apart = nodes == {*firsts[end:], *seconds[end:]} and notes.isdisjoint(nodes)
    if is_apart and is_unlike and len(notes) > 1:
        raise InputError(
            f"{top.place}: {top.at(1)!r} would be a node; if this starts a table of nodes, "
            "remove that, and if not, title the two ends node1 and node2"
        )
    marks = {cell.lower().removesuffix(".0") for row in rows for cell in row.cells[1:2]}
    if (
        size > 2
        and marks <= {"", "0", "1", "x"}
        and (len(others) < 3 or look(top.at(0)) != "whole")
    ):
        raise InputError(
            f"{top.place}: if this is a matrix, put the same names along its top and left"
        )

    gaps = any(row.cells[: len(row.filled)] != row.filled for row in rows)
    if gaps and len(top.filled) > 3 and all({*top.filled}.issuperset(r.filled) for r in rows):
        raise InputError(
            f"{top.place}: this names every node; if each one's neighbours are below it, "
            "transpose the table, and if not, put the header node,neighbours above it"
        )

    # A few words beside numbered nodes, as in `e 0 1` or `0 to 1`.
    for kinds, ends in ((firsts, seconds), (seconds, firsts)):
        are_kinds = len({*kinds}) <= size // 3 and not any(map(is_number, kinds[1:]))
        pairs = {*zip(ends[1:], thirds[1:], strict=True)}
        if are_kinds and all(map(str.isdecimal, ends[1:] + thirds[1:])) and _is_board(pairs):
            raise InputError(
                f"{rows[1].place}: {kinds[1]!r} may be a node or a note; "
                "title every column, with node1 and node2 over the two ends"
            )

    # Row numbers, if the next two columns make a board, and do not follow on as round a ring.
    if any(firsts == [str(n + start) for n in range(size)] for start in (0, 1)):
        pairs = {*zip(seconds, thirds, strict=True)}
        is_ring = seconds[:-1] == firsts[1:] and thirds[:-1] != seconds[1:]
        is_long = size >= _ENOUGH_FOR_A_PATTERN or len({*thirds}) == 1
        is_ring &= seconds[-1] in firsts or (is_long and not is_headed)
        are_alike = len({*map(str.isdecimal, seconds + thirds)}) == 1
        if len(pairs) == size > 1 and are_alike and not is_ring and _is_board(pairs):
            raise AmbiguousFileError(
                f"{top.place}: the first column may be nodes or row numbers. {REMEDY}"
            )


def _is_board(pairs: set[tuple[str, str]]) -> bool:
    import networkx

    are_lines = all(first and second and first != second for first, second in pairs)
    return are_lines and bool(networkx.is_connected(networkx.Graph(pairs)))


def _check_for_every_pair(draft: Draft, table: Table) -> None:
    """Refuse a matrix with a row to each cell: two nodes, and whether they are joined."""
    rows = table.rows[-len(draft.links) :]
    if draft.is_complete() and draft.form.startswith("lines"):
        for at in range(2, len(rows[0].cells)):
            marks = {row.at(at) for row in rows}
            is_end = all(row.at(at) in link for row, link in zip(rows, draft.links, strict=False))
            if {*map(joins, marks)} == {True, False} and len(marks) < len(rows) and not is_end:
                raise InputError(
                    f"{rows[0].place}: every pair has a row; if column {at + 1} says which are "
                    "joined, remove the rows of the others, and if not, remove that column"
                )


def _check_names(draft: Draft, table: Table) -> None:
    """Refuse `Cork` beside `CORK`, or `2` beside `2.0`. Single letters may differ in case."""
    spellings: dict[str, str] = {}
    for name, place in draft.places().items():
        if FAILED_FORMULA.fullmatch(name):
            raise InputError(f"{place}: {name} is a spreadsheet's error, not a node; correct it")
        if name.casefold() in _PLACEHOLDERS:
            draft.warnings.append(f"{place}: {name!r} is read as a node")
        if name in table.comments:
            raise InputError(
                f"{table.comments[name]}: this may be a comment or a line from node {name!r}; "
                "put the name in double quotes, or a space after the comment's mark"
            )
        plain = unicodedata.normalize("NFKC", name).removesuffix(".0").removesuffix(".")
        earlier = spellings.setdefault(plain.casefold() if len(plain) > 1 else plain, name)
        if earlier != name:
            raise InputError(
                f"{place}: {name!r} and {earlier!r} may be one node or two; "
                "write them alike, or rename one"
            )
