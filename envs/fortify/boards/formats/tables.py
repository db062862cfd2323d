"""Deciding what a table means. A reading must account for the whole file, and have no rival."""

import re
import unicodedata

from dicefort.envs.fortify.boards.formats.draft import Draft, both_ways, is_number
from dicefort.envs.fortify.boards.formats.headers import HEADER_ADVICE, find_body
from dicefort.envs.fortify.boards.formats.lists import (
    REMEDY,
    look,
    open_cells,
    read_lines,
    read_neighbours,
)
from dicefort.envs.fortify.boards.formats.matrix import read_matrix
from dicefort.envs.fortify.boards.formats.rows import FAILED_FORMULA, SPACE, Row, Table, cut

FORMS = ("lines", "neighbours", "matrix")
_ENOUGH_FOR_A_PATTERN = 5


def read_table(text: str, form: str | None) -> Draft:
    table = cut(text)
    if len(table.rows) > 1 and all(len(row.filled) == 1 for row in table.rows):
        raise ValueError(
            f"{table.rows[0].place}: every row has one name, so it has no lines between nodes; "
            "write each node's neighbours beside it, with commas between"
        )
    draft = read_matrix(table, bool(form)) if form in (None, "matrix") else None
    if not draft and form == "matrix":
        raise ValueError("it is not a matrix, with the names of its nodes along its top and left")
    draft = draft or _read_list(table, form)
    _check_names(draft, table)
    return draft


def _read_list(table: Table, form: str | None) -> Draft:
    if not table.rows or not (body := find_body(table.rows)).rows:
        raise ValueError("it has no lines between nodes")
    rows, is_spaced = body.rows, table.separator == SPACE
    form = form or ("neighbours" if body.titles[1:] == ("neighbours",) else None)
    if not (form or body.titles):
        _check_numbers(rows)
    if not form:
        above = table.rows[: -len(rows)]
        _check_row_numbers(rows, is_headed=any(len(row.filled) > 1 for row in above))
    if form != "lines" and (form or body.titles != ("node1", "node2")):
        rows = open_cells(rows, is_declared=bool(form))
    is_opened = rows != body.rows
    if (form or _tell_form(rows, is_opened, is_spaced)) == "lines":
        draft = read_lines(rows)
    else:
        draft = read_neighbours(rows, f"neighbours in {'one cell' if is_opened else 'rows'}")
        if body.unread:
            raise ValueError(f"column {body.unread[0]!r} names nodes; title it as the neighbours")
    draft.warnings += [f"column {title!r} names nodes, but is not read" for title in body.unread]
    return draft


def _tell_form(rows: list[Row], is_opened: bool, is_spaced: bool) -> str:
    """Lines, if the cells after the second are notes; neighbours, if they are nodes."""
    firsts = {row.at(0) for row in rows}
    ends = {cell for row in rows for cell in row.cells[:2] if cell}
    pairs = {(row.at(0), cell) for row in rows for cell in row.filled[1:]}
    rowless = {cell for _, cell in pairs} - firsts
    further = [(row.place, cell) for row in rows for cell in row.cells[2:] if cell]
    values = {cell for _, cell in further}
    widths = {len(row.filled) for row in rows}
    is_ragged, is_mirrored = len(widths) > 1, both_ways(pairs) == 1
    # Neighbours have one row for each node, and no name twice in it.
    is_listed = len(firsts) == len(rows) and all(len({*r.filled}) == len(r.filled) for r in rows)
    if not further:
        return "neighbours" if is_listed and 1 in widths and not rowless else "lines"
    is_triangle = len(widths) == len(rows) > 4 and not is_listed
    if is_triangle or len(ends) == 2 < len(rows):
        raise ValueError(f"{rows[0].place}: if this is a matrix, put names along its top and left")
    if len(rows) > 2 and is_ragged and all(r.at(1) == str(len(r.filled) - 2) for r in rows):
        raise ValueError(f"{rows[0].place}: the second column may be a count; if so, remove it")

    named = {cell for cell in values if not is_number(cell) and _names_nodes(cell, ends)}
    strangers = _strangers(values - ends, ends)
    if named or is_opened or is_mirrored or 1 in widths:  # The rows cannot be lines.
        words = {look(name) for name in rowless} - {"whole"}
        is_sound = not _strangers(rowless, firsts) and not (is_spaced and words)
        is_linked = is_opened or (is_ragged and any(cell in firsts for _, cell in pairs))
        if is_listed and (both_ways(pairs) > 0.7 or (is_sound and is_linked)):
            return "neighbours"
        is_doubtful = bool(named) or is_opened or is_listed
    else:
        # Rows of one length are rarely neighbours, and then each names only later ones.
        order = {row.at(0): at for at, row in enumerate(rows)}
        is_onward = all(order[a] < order.get(b, len(rows)) for a, b in pairs)
        is_onward &= len(values) > 1 or not is_number(further[0][1])
        could_be_nodes = strangers != values and not any(map(is_number, strangers))
        is_orderly = is_ragged or is_onward or both_ways(pairs) > 0.5
        is_doubtful = is_listed and could_be_nodes and is_orderly
        # A list with a slip in it, or a name in two cells, must not pass for lines.
        is_doubtful |= max(widths) > 3 and values <= ends and (is_ragged or len(values) > 2)
        is_doubtful |= is_spaced and is_ragged and not all(map(is_number, values))
    if not is_doubtful:
        return "lines"
    place, cell = next((each for each in further if each[1] in named), further[0])
    quotes = " Put double quotes round a name with spaces." * is_spaced
    raise ValueError(
        f"{place}: {cell[:60]!r} may be a third node: the rows may be lines with a weight or note, "
        f"or neighbours.{quotes} {REMEDY}"
    )


def _names_nodes(cell: str, nodes: set[str]) -> bool:
    return cell in nodes or nodes.issuperset(map(str.strip, re.split("[,;|/]", cell)))


def _strangers(cells: set[str], nodes: set[str]) -> set[str]:
    """The cells that are not written as the nodes are, or would leave a gap in their numbers."""

    def has_gaps(names: set[str]) -> bool:
        numbers = {int(name) for name in names if look(name) == "whole"}
        return bool(numbers) and max(numbers) - min(numbers) >= len(numbers)

    looks = set(map(look, nodes))
    if has_gaps(nodes | cells) and not has_gaps(nodes) and cells.isdisjoint(nodes):
        looks.discard("whole")
    return {cell for cell in cells if look(cell) not in looks}


def _check_numbers(rows: list[Row]) -> None:
    """Refuse to make nodes of places or counts that no header explains."""
    top = rows[0]
    firsts, seconds = ([row.at(column) for row in rows] for column in range(2))
    placed = [at for at, row in enumerate(rows) if is_number(row.at(1)) > is_number(row.at(0))]
    nodes = {firsts[at] for at in placed}
    joined = {name for row in rows if not is_number(row.at(1)) for name in row.cells[:2]}
    is_block = len(nodes) > 1 and len(nodes) == placed[-1] - placed[0] + 1 == len(placed)
    if is_block and (2 * len(nodes & joined) > len(joined) if joined else not top.at(2)):
        raise ValueError(
            f"{rows[placed[0]].place}: the number {seconds[placed[0]]} would be a node; if this "
            "starts a table of nodes, remove that, and if not, title the two ends node1 and node2"
        )
    others = {*firsts[1:], *seconds[1:]}
    is_counts = top.cells[:2] == [str(len(others)), str(len(rows) - 1)] and top.at(1) not in others
    if is_counts and len(rows) >= _ENOUGH_FOR_A_PATTERN:
        raise ValueError(
            f"{top.place}: this may be a line, or the numbers of nodes and lines; {HEADER_ADVICE}"
        )


def _check_row_numbers(rows: list[Row], is_headed: bool) -> None:
    """Refuse a first column that counts up, if the next two would make a board by themselves."""
    import networkx

    firsts, seconds, thirds = ([row.at(column) for row in rows] for column in range(3))
    if all(firsts != [str(n + start) for n in range(len(rows))] for start in (0, 1)):
        return
    # Round a ring the second column follows on too, which the ends of numbered lines seldom do.
    is_ring = seconds[:-1] == firsts[1:] and thirds[:-1] != seconds[1:]
    is_ring = is_ring and len(rows) >= _ENOUGH_FOR_A_PATTERN and not is_headed
    pairs = set(zip(seconds, thirds, strict=True))
    are_lines = len(pairs) == len(rows) > 1 and all(a and b and a != b for a, b in pairs)
    are_alike = len({*map(str.isdecimal, seconds + thirds)}) == 1
    if are_lines and are_alike and not is_ring and networkx.is_connected(networkx.Graph(pairs)):
        raise ValueError(f"{rows[0].place}: the first column may be nodes or row numbers. {REMEDY}")


def _check_names(draft: Draft, table: Table) -> None:
    """Refuse `Cork` beside `CORK`, or `2` beside `2.0`. Single letters may differ in case."""
    spellings: dict[str, str] = {}
    for name, place in draft.places().items():
        if FAILED_FORMULA.fullmatch(name):
            raise ValueError(f"{place}: {name} is a spreadsheet's error, not a node; correct it")
        if name in table.comments:
            raise ValueError(
                f"{table.comments[name]}: this may be a comment or a line from node {name!r}; "
                "put the name in double quotes, or a space after the comment's mark"
            )
        plain = unicodedata.normalize("NFKC", name).removesuffix(".0").removesuffix(".")
        earlier = spellings.setdefault(plain.casefold() if len(plain) > 1 else plain, name)
        if earlier != name:
            raise ValueError(
                f"{place}: {name!r} and {earlier!r} may be one node or two; "
                "write them alike, or rename one"
            )
