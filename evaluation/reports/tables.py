"""Tables, for the terminal and for spreadsheets."""

import csv
import io
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import rich.box
import rich.table
from rich.console import Console
from rich.text import Text

_FORMULA_STARTS = ("=", "+", "-", "@")
_PIPED_WIDTH = 200


@dataclass(frozen=True)
class Table:
    """Cells as they are to be read. The first `text_columns` align left, and the rest right."""

    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[str]]
    text_columns: int = 1


def printable(text: str) -> str:
    """`text` with its control characters spelt out, so that they cannot act on a terminal."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


def print_sections(sections: Iterable[Table | str]) -> None:
    """Print tables and paragraphs on standard output."""
    console = Console(highlight=False)
    if not console.is_terminal:
        console.width = _PIPED_WIDTH

    def text(words: str, style: str = "") -> Text:
        encodable = printable(words).encode(console.encoding, "backslashreplace")
        return Text(encodable.decode(console.encoding), style)

    for section in sections:
        if isinstance(section, str):
            console.print(text(section), soft_wrap=True)
            continue
        table = rich.table.Table(box=rich.box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
        for index, column in enumerate(section.columns):
            is_text = index < section.text_columns
            table.add_column(text(column), justify="left" if is_text else "right", overflow="fold")
        for row in section.rows:
            table.add_row(*map(text, row))
        console.print()
        console.print(text(section.title, "bold"), soft_wrap=True)
        console.print(table)
        console.print()


def csv_text(records: Sequence[Mapping[str, object]]) -> str:
    """One row a record, and a column for every key. No cell can run as a spreadsheet formula."""
    columns = list(dict.fromkeys(key for record in records for key in record))
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(map(_inert, columns))
    writer.writerows([_inert(record.get(column)) for column in columns] for record in records)
    return text.getvalue()


def _inert(cell: object) -> object:
    """Numbers stay numbers. Text that begins like a formula gets the customary apostrophe."""
    if cell is None or isinstance(cell, int | float):
        return cell
    text = printable(str(cell))
    return f"'{text}" if text.lstrip().startswith(_FORMULA_STARTS) else text
