"""Deciding what a table means. A reading must account for the whole file, and have no rival."""

import re
import unicodedata

from dicefort.envs.fortify.boards.formats.draft import Draft
from dicefort.envs.fortify.boards.formats.headers import LISTS
from dicefort.envs.fortify.boards.formats.lists import read_lines, read_neighbours
from dicefort.envs.fortify.boards.formats.matrix import read_matrix
from dicefort.envs.fortify.boards.formats.rows import FAILED_FORMULA, Table, cut

FORMS = {"lines": read_lines, "neighbours": read_neighbours, "matrix": read_matrix}
_MATRIX_ADVICE = "A matrix needs the names of its nodes along its top and left"


def read_table(text: str, form: str | None) -> Draft:
    table = cut(text)
    if len(table.rows) > 1 and all(len(row.filled) == 1 for row in table.rows):
        raise ValueError(
            f"{table.rows[0].place}: every row has one name, so it has no lines between nodes; "
            "write each node's neighbours beside it, with commas between"
        )
    is_bare_header = len(table.rows) == 1 and table.rows[0].at(1).lower() in {
        "to",
        "target",
        *LISTS,
    }
    if not table.rows or is_bare_header:
        raise ValueError("it has no lines between nodes")
    fits: dict[str, Draft] = {}
    faults: dict[str, str] = {}
    for name in [form] if form else ["matrix", "lines", "neighbours"]:
        try:
            if draft := FORMS[name](table, form is not None):
                _check_names(draft, table)
                draft.check()
                fits[name] = draft
        except ValueError as error:
            faults[name] = str(error)
        if "matrix" in fits | faults:  # Nothing else has a matrix's shape.
            break
    if len({frozenset(frozenset(link[1:]) for link in d.links) for d in fits.values()}) == 1:
        return next(iter(fits.values()))
    if fits:
        lines = set(fits["lines"].links)
        place, _, name = next(link for link in fits["neighbours"].links if link not in lines)
        raise ValueError(
            f"{place}: it can be read as lines with a weight or note, or as neighbours, "
            f"which makes {name[:60]!r} a neighbour. {_remedy(table)}"
        )
    if len({*faults.values()}) > 1:
        readings = " ".join(f"As {name}, {fault}." for name, fault in faults.items())
        raise ValueError(f"no reading fits. {readings} {_MATRIX_ADVICE}. {_remedy(table)}")
    for name, fault in faults.items():
        remedy = f". {_remedy(table)}" if re.search("may be (a third|row)", fault) else ""
        raise ValueError(f"{fault} (read as {name.replace('matrix', 'a matrix')}){remedy}")
    raise ValueError(f"it does not have that form. {_MATRIX_ADVICE}")


def _remedy(table: Table) -> str:
    lines, neighbours = (
        table.separator.join(titles) for titles in (["from", "to", "note"], ["node", "neighbours"])
    )
    return (
        "If each row is one line, give every column a title, with from and to over its ends, "
        f"as in `{lines}`. If it is a node and its neighbours, make the header `{neighbours}`. "
        "Or, if the nodes come first in each row, use "
        "`dicefort boards convert FILE OUT.json` with `--form lines` or `--form neighbours`"
    )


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
