"""What a cell's text says about it: a name, a number, or a list of names."""

import functools
import re
import unicodedata
from collections.abc import Callable, Collection, Sequence
from typing import Any

_LIST_MARKS = (";", "|", ",", " / ")
_NAME_MARKS = ("/", "+", " ")  # These part lists too, but are common in names.
_MOST_WORDS = 6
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


def is_counting(cells: list[str]) -> bool:
    """Whether they are the numbers from 0 or 1 on."""
    return any(cells == [str(start + at) for at in range(len(cells) or 1)] for start in (0, 1))


def look(name: str) -> str:
    """How a name is written. A board's nodes are written alike, and mostly unlike its notes."""
    if is_number(name):
        return "whole" if name.isdecimal() else "number"
    if len(name) == 1 and name.isascii():
        return "letter"
    if any(map(str.isdigit, name)):
        return "numbered"
    return "capitals" if name.isupper() else "small" if name.split(" ")[-1].islower() else "word"


def are_unlike(these: Collection[str], those: Collection[str]) -> bool:
    return set(map(look, these)).isdisjoint(map(look, those))


def both_ways(pairs: Collection[tuple[Any, Any]]) -> float:
    """The share of the pairs that are also given in reverse."""
    return sum((second, first) in pairs for first, second in pairs) / max(len(pairs), 1)


def name_their_rows(rows: Sequence[Sequence[object]]) -> bool:
    """Whether row n lists the neighbours of node n. From 1, a 0 only fills the row."""
    pairs = [(at, str(cell)) for at, row in enumerate(rows) for cell in row]
    from_zero = {(str(at), cell) for at, cell in pairs}
    from_one = {(str(at + 1), cell) for at, cell in pairs if cell != "0"}
    return len(rows) > 3 and 1 in (both_ways(from_zero), both_ways(from_one))


def list_reader(nodes: set[str], is_sure: bool = False) -> Callable[[str], list[str]]:
    """Gives the names in a cell. Only a mark that is in no node's name can part them.

    One that is common in names does so only between nodes, unless the cell `is_sure` to be a list.
    """
    nodes = nodes - {""}
    marks = [mark for mark in _LIST_MARKS + _NAME_MARKS if not any(mark in node for node in nodes)]
    looks = set(map(look, nodes))
    codes = looks - {"word", "small"}

    def are_several(names: list[str], mark: str) -> bool:
        if mark in _LIST_MARKS or all(name in nodes or look(name) in codes for name in names):
            return True
        has_node = mark != " " or not nodes.isdisjoint(names)
        return is_sure and has_node and looks.issuperset(map(look, names))

    @functools.cache
    def names_in(cell: str) -> list[str]:
        if cell in nodes:
            return [cell]
        inner = re.sub(r"^[\[{](.*)[\]}]$", r"\1", cell)
        mark = next((mark for mark in marks if mark in inner), "\n")
        names = [*map(clean_cell, inner.split(mark))]
        if not (names[1:] and are_several(names, mark)):
            names = _run_of_nodes(inner, nodes) or [clean_cell(inner)]
        last = [*map(str.strip, re.split(r"(?:^| )(?:and|&) ", names[-1]))]
        if names[-1] not in nodes and not nodes.isdisjoint(last):
            names[-1:] = last
        return [name for name in names if name in nodes or name.lower() not in _NOBODY]

    return names_in


def _run_of_nodes(text: str, nodes: set[str]) -> list[str]:
    """The nodes in `New York Boston`, if it holds nothing else."""
    names, words = [], text.split()
    while words:
        starts = (" ".join(words[:size]) for size in range(_MOST_WORDS, 0, -1))
        if not (name := next((start for start in starts if start in nodes), None)):
            return []
        names.append(name)
        words = words[len(name.split()) :]
    return names
