"""A board as a file gives it, with the place in the file of each node and line."""

import re
import unicodedata
import warnings
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from dicefort.envs.fortify.boards.board import MAX_NODES, Board

_INVISIBLE = re.compile("[\u00ad\u200b\u200e\u200f\u202a-\u202e\u2060\ufeff]")
_MADE_UP_ID = re.compile(r"n?[0-9]+(::n[0-9]+)*|[0-9a-f-]{36}")


class Link(NamedTuple):
    place: str
    first: str
    second: str


def clean_name(text: str) -> str:
    """Names that look the same are the same: spacing, hidden marks and the coding of accents."""
    return " ".join(unicodedata.normalize("NFC", _INVISIBLE.sub("", text)).split())


@dataclass
class Draft:
    links: list[Link] = field(default_factory=list)
    declared: dict[str, str] = field(default_factory=dict)
    """The place of each node, in formats that list their nodes."""
    coordinates: dict[str, Any] = field(default_factory=dict)
    labels: dict[str, str] = field(default_factory=dict)

    def declare(self, node: str, place: str) -> None:
        if node in self.declared:
            raise ValueError(f"{place}: node {node!r} was already given, at {self.declared[node]}")
        if len(self.declared) == MAX_NODES:
            raise ValueError(f"{place}: a board has at most {MAX_NODES:,} nodes")
        self.declared[node] = place

    def finish(self, name: str) -> Board:
        if not self.links:
            raise ValueError("it has no lines between nodes")
        places = dict(self.declared)
        for link in self.links:
            for node in (link.first, link.second):
                if self.declared and node not in self.declared:
                    raise ValueError(f"{link.place}: {node!r} is not among the file's nodes")
                places.setdefault(node, link.place)
        if len(places) > MAX_NODES:
            raise ValueError(f"a board has at most {MAX_NODES:,} nodes, not {len(places):,}")
        names = self._names(places)
        for place, first, second in self.links:
            if first == second:
                raise ValueError(
                    f"{place}: {names[first]!r} is joined to itself; a board has no self-loops"
                )
        edges = [(names[first], names[second]) for _, first, second in self.links]
        _check_connected(edges, {names[node]: place for node, place in places.items()})
        points = {names[node]: at for node, at in self.coordinates.items() if node in names}
        return Board.build(edges, name=name, coordinates=points)

    def _names(self, nodes: Mapping[str, str]) -> dict[str, str]:
        """Editors number their nodes, and keep what the user typed as a label."""
        if all(map(_MADE_UP_ID.fullmatch, nodes)):
            labelled = {node: self.labels.get(node) or node for node in nodes}
            label, count = Counter(labelled.values()).most_common(1)[0]
            if count == 1:
                return labelled
            warnings.warn(
                f"{count} nodes are labelled {label!r}, so all are named by their ids", stacklevel=2
            )
        return {node: node for node in nodes}


def _check_connected(edges: list[tuple[str, str]], places: Mapping[str, str]) -> None:
    """`Board` checks this too, but cannot say where in the file to look."""
    import networkx

    graph = networkx.Graph(edges)
    graph.add_nodes_from(places)
    main = max(networkx.connected_components(graph), key=len)
    for node, place in places.items():
        if node not in main:
            raise ValueError(
                f"{place}: the board has disconnected parts: "
                f"no path joins {node!r} and {min(main)!r}"
            )
