"""Reading a table in the form and columns that were chosen, or that it leaves no doubt of."""

import itertools
import re
import unicodedata

from dicefort.envs.core.hooks import AmbiguousFileError
from dicefort.envs.fortify.boards.board import MAX_NODES
from dicefort.envs.fortify.boards.formats import shapes, titles
from dicefort.envs.fortify.boards.formats.draft import Draft, Link, UnsettledError, from_neighbours
from dicefort.envs.fortify.boards.formats.matrix import joins, read_matrix
from dicefort.envs.fortify.boards.formats.names import is_number, list_reader
from dicefort.envs.fortify.boards.formats.rows import (
    FAILED_FORMULA,
    SPACE,
    Row,
    Table,
    column,
    select,
    width,
)
from dicefort.support.errors import InputError

_PLACEHOLDERS = {"?", "??", "???", "n/a", "none", "null", "tbd", "total"}
_DITTO = re.compile('["\'\u2019\u201c\u201d\u2033\u3003]+|,,|-"-|ditto', re.IGNORECASE)
_PLAIN_SIGNS = str.maketrans("\u2018\u2019\u02bc`\u2010\u2011\u2013\u2014", "''''----")
_BETWEEN_STOPS = ("-?>|\u2192", ";", r"\|", ",", " [-\u2013] ", "[-\u2013]")


def read_table(table: Table, form: str | None, columns: list[int], start: int = 0) -> Draft:
    """`columns` count from 0. `start` is the row below their titles, if titles chose them."""
    is_chosen = bool(form or columns)
    lone = [row.filled[0] for row in table.rows if not row.filled[1:]]
    wide = {cell for row in table.rows if row.filled[1:] for cell in row.filled}
    # In a list of names, those with spaces pass for lines.
    is_spaced = (
        table.separator == SPACE and 2 * len(lone) > len(table.rows) and wide.isdisjoint(lone)
    )
    if not table.rows or (not is_chosen and (is_spaced or not wide)):
        hint = "; it seems to be one column of names" * bool(table.rows)
        raise InputError(f"it has no lines between nodes{hint}")
    # At once, since looking for the columns of so large a map takes seconds.
    sizes = [len({*column(table.rows, at)}) for at in range(width(table.rows))]
    if sum(size < 2 * MAX_NODES for size in sizes) < 2 and not is_chosen:
        raise InputError(f"it has too many names: a board has at most {MAX_NODES:,} nodes")
    draft = read_matrix(table, columns, is_chosen) if form == "matrix" or not is_chosen else None
    if not draft and form == "matrix":
        raise InputError("it is not a matrix, with the names of its nodes along its top and left")
    draft = draft or _read_rows(table, form, columns, start)
    _check_names(draft, table)
    return draft


def _read_rows(table: Table, form: str | None, chosen: list[int], start: int) -> Draft:
    rows, is_chosen, columns = table.rows, bool(form or chosen), chosen
    if not start and (found := titles.find_header(rows)):
        start, columns = found[0] + 1, chosen or ([] if form == "paths" else found[1])
    is_plain = start and columns and rows[start - 1].at(columns[0]).lower() in ("from", "source")
    is_open = not (chosen or is_plain) and form in (None, "neighbours")
    if agreeing := shapes.agreeing_columns(rows) if is_open else []:
        columns, form = agreeing, "neighbours"
    header, body, warnings = titles.split_off(rows, columns, start, is_chosen)
    if not columns:
        margin = min(row.cells.index(row.filled[0]) for row in body)
        columns = [*range(margin, max(width(body), margin + 2))]
    elif not chosen:
        if columns[2:] or titles.LISTS.intersection(titles.stem(header.at(columns[1]))):
            form = form or "neighbours"
        columns = columns + _untitled_neighbours(header, body, columns, bool(agreeing))
    if not form and columns[1:]:
        ends = shapes.find_ends(select(body, columns), table.separator)
        form, columns = ("lines", [columns[at] for at in ends]) if ends else ("neighbours", columns)
    if form == "lines" and len(chosen) not in (0, 2):
        raise InputError(f"a line has two ends, not {len(chosen)}; choose two columns, or a form")

    if form == "lines":
        columns = columns[:2]
        draft = _lines(body, columns, header, is_chosen)
    elif form == "neighbours":
        draft = _neighbours(select(body, columns), columns[0], is_chosen)
    else:
        draft = _paths(select(body, columns))
    draft.columns = columns
    draft.warnings += warnings + ([] if is_chosen else _unread(draft, header, body, bool(agreeing)))
    return draft


def _untitled_neighbours(
    header: Row, rows: list[Row], columns: list[int], do_agree: bool
) -> list[int]:
    """The columns that neighbours go on in, without those of distances or counts."""
    are_numbered, found = is_number(rows[-1].at(columns[0])), []
    for at in sorted({*range(columns[1], width(rows))} - {*columns}):
        cells = column(rows, at)
        if do_agree and not are_numbered:  # Each neighbour may be followed by its distance.
            cells = [*filter(None, cells)]
        are_amounts = all(map(is_number, cells)) and (do_agree or not are_numbered)
        if not (header.at(at) or are_amounts):
            found.append(at)
    return found


def _lines(rows: list[Row], ends: list[int], header: Row, is_chosen: bool) -> Draft:
    has_notes = any(row.filled[2:] for row in rows)
    draft = Draft("lines with a weight or note" if has_notes else "lines in rows", form="lines")
    firsts = {*column(rows, ends[0])}
    for row in rows:
        for at in ends:
            if row.at(at) in ("", "-"):
                lacking = header.at(at)[:40] or f"node in column {at + 1}"
                raise InputError(f"{row.place} has no {lacking} beside {row.filled[0][:60]!r}")
        first, second = (row.at(at) for at in ends)
        name = second.partition(" #")[0]  # A comment, unless it is part of a name.
        is_comment = name in firsts and second not in firsts
        draft.links.append(Link(row.place, first, name if is_comment else second))
    for at in range(width(rows)) if draft.is_complete() and not is_chosen else ():
        marks = {*column(rows, at)}
        if at not in ends and {*map(joins, marks)} == {True, False} and len(marks) < len(rows):
            raise UnsettledError(
                f"every pair has a row; if column {at + 1} says which are joined, remove the rest"
            )
    return draft


def _neighbours(rows: list[Row], own: int, is_chosen: bool) -> Draft:
    lists = shapes.neighbour_lists(rows, is_sure=True)
    if not is_chosen and all(row.at(1) == str(len(row.cells) - 2) for row in lists):
        raise UnsettledError("the first number in each row may be a neighbour, or their count")
    if lacking := next((row.place for row in lists if row.filled and not row.at(0)), None):
        raise UnsettledError(f"{lacking} has neighbours, but no node in column {own + 1}")
    is_parted = any(len(a.cells) > len(b.filled) for a, b in zip(lists, rows, strict=True))
    return from_neighbours(lists, f"neighbours in {'one cell' if is_parted else 'rows'}", is_chosen)


def _paths(rows: list[Row]) -> Draft:
    """Each row's stops are in its cells, or all in one."""
    if width(rows) == 1:
        mark = next((m for m in _BETWEEN_STOPS if re.search(m, rows[-1].at(0))), " ")
        rows = [Row(row.place, [*map(str.strip, re.split(mark, row.at(0)))]) for row in rows]
        rows = [*itertools.dropwhile(lambda row: not row.filled[1:], rows)]
    links = [Link(row.place, *ends) for row in rows for ends in itertools.pairwise(row.filled)]
    starts = {row.filled[0]: row.place for row in rows if row.filled}
    return Draft("paths in rows", links, starts, form="paths")


def _unread(draft: Draft, header: Row, rows: list[Row], do_agree: bool) -> list[str]:
    """Remarks on titled columns that name nodes, or a refusal where they may hold lines too."""
    nodes, remarks = {*draft.places()}, []
    names_in, (own, near, *_) = list_reader(nodes), draft.columns
    # One title alone may be misunderstood. Before a node and its list come only row numbers.
    start = own if any(names_in(cell)[1:] for cell in column(rows, near)) else 0
    rivals = () if do_agree or titles.two_ends(header.cells) else range(start, near)
    may_hold_lines = draft.form == "neighbours" or titles.are_alike(header.at(own), header.at(near))
    for at in sorted({*range(len(header.cells))} - {*draft.columns}):
        title, cells = header.at(at), column(rows, at)
        remark = f"column {title or at + 1!r} names nodes, but is not read"
        filled = [row.at(at) for row in rows if row.at(at) not in ("", row.at(own))]
        # Numbers may name nodes by chance, unless their title says otherwise.
        is_meant = titles.NEIGHBOUR.intersection(titles.stem(title)) and "" in cells
        named = [c for c in filled if nodes & {*names_in(c)} and (is_meant or not is_number(c))]
        is_named = 2 * len(named) > len(filled)
        # As under `Stop 1,Stop 2,Stop 3`, and under `Town,Next,Connections`.
        is_alike = filled and titles.are_alike(title, header.at(own))
        may_be_nodes = nodes & {*cells} or all(map(is_number, [*nodes, *cells]))
        is_rival = at in rivals and may_be_nodes and shapes.is_board(column(rows, own), cells)
        if is_alike or is_rival or (is_named and may_hold_lines):
            raise (UnsettledError if is_number(min(nodes)) else AmbiguousFileError)(remark)
        remarks += [remark] * is_named
    return remarks


def _check_names(draft: Draft, table: Table) -> None:
    """Refuse `Cork` beside `CORK`, or `2` beside `2.0`. Single letters may differ in case."""
    spellings: dict[str, str] = {}
    for name, place in draft.places().items():
        if FAILED_FORMULA.fullmatch(name):
            raise InputError(f"{place}: {name} is a spreadsheet's error, not a node; correct it")
        if _DITTO.fullmatch(name):
            raise InputError(f"{place}: {name} is a ditto mark; write the node's name instead")
        if name.casefold() in _PLACEHOLDERS:
            draft.warnings.append(f"{place}: {name!r} is read as a node")
        if name in table.comments:
            raise InputError(
                f"{table.comments[name]}: this may be a comment or a line from node {name!r}; "
                "put the name in double quotes, or a space after the comment's mark"
            )
        plain = unicodedata.normalize("NFKC", name).translate(_PLAIN_SIGNS)
        plain = plain.removesuffix(".0").rstrip(".,;")
        earlier = spellings.setdefault(plain.casefold() if len(plain) > 1 else plain, name)
        if earlier != name:
            raise InputError(
                f"{place}: {name!r} and {earlier!r} may be one node or two; "
                "write them alike, or rename one"
            )
