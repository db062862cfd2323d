"""A table for a paper. It needs no package, and no text in it can act as a command."""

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
        "-": "-{}",  # Or two would make a dash.
    }
)


def latex(table: Table) -> str:
    # Braces keep a row's first `[` or `*` from being read as part of the line break before it.
    head, *rows = (
        " & ".join("{" + printable(cell).translate(_ESCAPES) + "}" for cell in row) + r" \\"
        for row in (table.columns, *table.rows)
    )
    alignment = ("l" * table.text_columns).ljust(len(table.columns), "r")
    lines = [rf"\begin{{tabular}}{{{alignment}}}", head, "\n".join(rows), r"\end{tabular}"]
    return f"% {table.title}\n" + "\n\\hline\n".join(lines) + "\n"
