"""A table for a paper. It needs no package, and no text in it can act as a command."""

import re

from dicefort.evaluation.reports.tables import Table, printable

_ESCAPES = str.maketrans(
    {each: f"\\{each}" for each in "&%$#_{}"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
        '"': r"\texttt{\char34}",
    }
)


def _cell(text: str) -> str:
    """Braces keep hyphens from joining, and a first `[` from belonging to the line break before."""
    return "{" + re.sub("-(?=-)", "-{}", printable(text).translate(_ESCAPES)) + "}"


def latex(table: Table) -> str:
    head, *rows = (" & ".join(map(_cell, row)) + r" \\" for row in (table.columns, *table.rows))
    alignment = ("l" * table.text_columns).ljust(len(table.columns), "r")
    lines = [rf"\begin{{tabular}}{{{alignment}}}", head, "\n".join(rows), r"\end{tabular}"]
    return f"% {table.title}\n" + "\n\\hline\n".join(lines) + "\n"
