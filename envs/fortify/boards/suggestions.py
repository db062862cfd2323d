"""Which choice to offer for a refused table. People run it unchecked, so it needs evidence."""

import itertools
from collections.abc import Iterator

from dicefort.envs.fortify.boards.formats.draft import Draft, UnsettledError
from dicefort.envs.fortify.boards.formats.names import are_unlike, is_counting, is_number
from dicefort.envs.fortify.boards.formats.rows import SPACE, Row, Table, column, select, width
from dicefort.envs.fortify.boards.formats.tables import read_table
from dicefort.envs.fortify.boards.formats.titles import are_alike, find_header

_MOST_CELLS = 50_000
_MOST_COLUMNS = 8


def suggest(table: Table) -> Draft | None:
    """The first reading that gives a board, and that the rows bear out."""
    if len(table.rows) * width(table.rows) > _MOST_CELLS:
        return None
    for form, columns in [(None, []), *_candidates(table.rows)]:
        try:
            draft = read_table(table, form, columns)
            draft.finish("")
        except UnsettledError:
            return None
        except ValueError:
            continue
        if form in (None, "matrix") or _is_borne_out(draft, table):
            return draft
    return None


def _candidates(rows: list[Row]) -> Iterator[tuple[str, list[int]]]:
    used = [at for at in range(width(rows)) if any(column(rows, at))]
    yield "matrix", used
    yield "matrix", used[:-1]  # Without totals or remarks.
    if used[2:] and is_counting([*filter(is_number, column(rows, used[0]))]):
        yield "lines", used[1:3]
    cells = {at: {*column(rows, at)} - {""} for at in used[:_MOST_COLUMNS]}
    shared = {(a, b): len(cells[a] & cells[b]) for a, b in itertools.combinations(cells, 2)}
    if len(used) == 2 or max(shared.values(), default=0) > 2:
        yield "lines", [*max(shared, key=shared.__getitem__)]
    yield "neighbours", used
    if found := find_header(rows):
        titles, (first, second, *_) = rows[found[0]], found[1]
        if not are_alike(titles.at(first), titles.at(second)):  # Only `Stop 1,Stop 2` heads paths.
            return
    later = [cell for row in select(rows, used[1:]) for cell in row.filled]
    is_named = rows[0].filled[0].lower() in ("line", "route") or are_unlike(cells[used[0]], later)
    yield "paths", used[1:] if is_named and later else used
    yield from (("paths", [at]) for at in cells)


def _is_borne_out(draft: Draft, table: Table) -> bool:
    nodes, places = {*draft.places()}, {link.place for link in draft.links}
    rows = [row for row in table.rows if row.place in places]
    if 2 * len(rows) < len(table.rows):
        return False
    others = select(rows, [at for at in range(width(rows)) if at not in draft.columns])
    unread = {cell for row in others for cell in row.filled}
    sizes, are_numbered = {len(row.filled) for row in rows}, set(map(is_number, nodes))
    if len(sizes) == 1:  # Weights name numbered nodes by chance.
        unread = {*itertools.filterfalse(is_number, unread)}
    # A line may share its name with a station, so a few unread nodes are no objection.
    if len(are_numbered) > 1 or 10 * len(unread & nodes) > len(nodes):
        return False
    # Uneven rows may come of names with spaces, or of weights on some lines.
    may_mislead = sizes == {2, 3} if True in are_numbered else table.separator == SPACE
    if may_mislead and len(sizes) > 1:
        return False
    # Neighbours have a row for most nodes, and paths have far more stops than rows.
    starts, later = {*draft.mentioned}, {link.second for link in draft.links}
    is_listed = len(starts) == len(rows) and 2 * len(starts & later) >= len(starts)
    if draft.form == "neighbours":
        return is_listed and len(nodes) <= 2 * len(rows)
    are_pairs = len(draft.links) == len(rows)
    return are_pairs or (len(nodes) >= 2 * len(rows) and not is_listed)
