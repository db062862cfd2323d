"""What a cell's text says about it: a name, a number, or a list of names."""

import functools
import re
import unicodedata
from collections.abc import Callable, Collection
from typing import Any

LIST_MARKS = (";", "|", ",", " / ")
_NAME_MARKS = ("/", " and ", "&", "+", " ")  # These part lists too, but are common in names.
_INVISIBLE = re.compile("[\u00ad\u200b\u200e\u200f\u202a-\u202e\u2060\ufeff]")
_NUMBER = re.compile(r"[-+]?[.,]?[0-9][0-9.,]*([eE][-+]?[0-9]+)?")
_QUOTE_PAIRS = ("''", '""', "\u201c\u201d", "\u2018\u2019", "\u201e\u201c", "\u00ab\u00bb")
_NOBODY = {"", "-", "\u2013", "\u2014", "n/a", "na", "none", "null", "-1"}


def clean_name(text: str) -> str:
    """Names that look the same are the same: spacing, hidden marks and the coding of accents."""
    return " ".join(unicodedata.normalize("NFC", _INVISIBLE.sub("", text)).split())


@functools.lru_cache(maxsize=4096)  # A matrix repeats a few cells a million times.
def clean_cell(text: str) -> str:
    cell = clean_name(text)
    return cell[1:-1].strip() if len(cell) > 2 and cell[0] + cell[-1] in _QUOTE_PAIRS else cell


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def look(name: str) -> str:
    """How a name is written. A board's nodes are written alike, and mostly unlike its notes."""
    if is_number(name):
        return "whole" if name.isdecimal() else "number"
    if len(name) == 1 and name.isascii():
        return "letter"
    if any(map(str.isdigit, name)):
        return "numbered"
    return "capitals" if name.isupper() else "small" if name.split(" ")[-1].islower() else "word"


def both_ways(pairs: Collection[tuple[Any, Any]]) -> float:
    """The share of the pairs that are also given in reverse."""
    return sum((second, first) in pairs for first, second in pairs) / max(len(pairs), 1)


def list_reader(nodes: set[str], cells: set[str], may_guess: bool) -> Callable[[str], list[str]]:
    """Gives the names in any of the cells, parted at the mark that makes most names recur.

    If none does, a guess is a mark that leaves only parts which are written as the nodes are.
    """

    def parts(cell: str, mark: str | None) -> list[str]:
        if cell in nodes:
            return [cell]
        inner = re.sub(r"^[\[{](.*)[\]}]$", r"\1", cell)
        names = [*map(clean_cell, inner.split(mark) if mark else [inner])]
        if mark == " ":
            names = _rejoin(names, nodes)
        is_mixed = len({*map(is_number, names)}) > 1 or any(name[:1] == "(" for name in names)
        if mark in _NAME_MARKS and is_mixed:
            return [cell]  # Such as `Room 3`, or `Mill (north)`.
        if nodes.issuperset(last := names[-1].removeprefix("and ").split(" and ")):
            names[-1:] = last
        return [name for name in names if name and (name in nodes or name.lower() not in _NOBODY)]

    def merit(mark: str) -> tuple[int, bool]:
        found = [
            name for cell in cells if mark in cell for name in parts(cell, mark) if name != cell
        ]
        alike = looks if mark in LIST_MARKS else looks & {"whole", "letter", "numbered", "capitals"}
        is_guess = may_guess and bool(found) and alike.issuperset(map(look, found))
        return sum(name in nodes or name in cells for name in found), is_guess

    looks = set(map(look, nodes))
    best = max((*LIST_MARKS, *_NAME_MARKS), key=merit)
    return functools.cache(functools.partial(parts, mark=best if any(merit(best)) else None))


def _rejoin(words: list[str], nodes: set[str]) -> list[str]:
    """Make whole again the nodes' names that have spaces, the longest first."""
    names, at = [], 0
    while at < len(words):
        size = next((n for n in (4, 3, 2) if " ".join(words[at : at + n]) in nodes), 1)
        names.append(" ".join(words[at : at + size]))
        at += size
    return names
