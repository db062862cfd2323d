"""A table for a paper. It needs no package, and no text in it can act as a command."""

import re
import textwrap
from collections.abc import Sequence

from dicefort.evaluation.reports.tables import Table, printable

_NOTE_WIDTH = 70

# pdfLaTeX reads Latin scripts only, and labels often name a setting by its Greek letter.
_GREEK = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi - pi rho varsigma "
    "sigma tau upsilon phi chi psi omega"
)
_ESCAPES = str.maketrans(
    {each: f"\\{each}" for each in "&%$#_{}"}
    | {
        chr(code): f"$\\{name}$"
        for code, name in enumerate(_GREEK.split(), ord("\N{GREEK SMALL LETTER ALPHA}"))
        if name != "-"
    }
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


def latex(table: Table, notes: Sequence[str] = ()) -> str:
    """The notes are part of the tabular, so that they go wherever it is pasted."""
    head, *rows = (" & ".join(map(_cell, row)) + r" \\" for row in (table.columns, *table.rows))
    alignment = ("l" * table.text_columns).ljust(len(table.columns), "r")
    wrapped = (line for note in notes for line in textwrap.wrap(note, _NOTE_WIDTH))
    foot = [
        rf"\multicolumn{{{len(alignment)}}}{{l}}{{\footnotesize{_cell(line)}}} \\"
        for line in wrapped
    ]
    end = "\n".join([*foot, r"\end{tabular}"])
    lines = [rf"\begin{{tabular}}{{{alignment}}}", head, "\n".join(rows), end]
    return f"% {table.title}\n" + "\n\\hline\n".join(lines) + "\n"
