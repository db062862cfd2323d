"""A board as a file gives it, with the place in the file of each node and line."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from dicefort.envs.core.hooks import AmbiguousFileError
from dicefort.envs.fortify.boards.board import MAX_NODES, Board
from dicefort.envs.fortify.boards.formats.names import both_ways, is_number
from dicefort.envs.fortify.boards.formats.rows import Row
from dicefort.support.errors import InputError

_MADE_UP_ID = re.compile(r"n?[0-9]+(::n[0-9]+)*|[0-9a-f-]{36}")


class UnsettledError(AmbiguousFileError):
    """A doubt that the rows have no evidence on, so that no choice may be suggested."""


class Link(NamedTuple):
    place: str
    first: str
    second: str


@dataclass
class Draft:
    kind: str
    """How the file was read, in a user's words."""
    links: list[Link] = field(default_factory=list)
    mentioned: dict[str, str] = field(default_factory=dict)
    """The place of each node that has an entry of its own."""
    is_closed: bool = False
    """Whether every node must have one."""
    coordinates: dict[str, Any] = field(default_factory=dict)
    y_is_down: bool = False
    labels: dict[str, str] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    form: str | None = None
    columns: list[int] = field(default_factory=list)

    def declare(self, node: str, place: str) -> None:
        if node in self.mentioned:
            raise InputError(f"{place}: node {node!r} was already given, at {self.mentioned[node]}")
        self.mentioned[node], self.is_closed = place, True

    def places(self) -> dict[str, str]:
        places = dict(self.mentioned)
        for place, *ends in self.links:
            for node in ends:
                if self.is_closed and node not in places:
                    raise InputError(f"{place}: {node!r} is not among the file's nodes")
                places.setdefault(node, place)
            if len(places) > MAX_NODES:
                raise InputError(f"{place}: a board has at most {MAX_NODES:,} nodes")
        return places

    def is_complete(self) -> bool:
        """Whether each of four or more nodes is joined to every other, as on no real map."""
        size, lines = len(self.places()), {frozenset(link[1:]) for link in self.links}
        return size > 3 and 2 * len(lines) >= size * (size - 1)

    def finish(self, name: str) -> Board:
        """`Board` has these checks too, but cannot say where in the file to look."""
        import networkx

        if not self.links:
            raise InputError("it has no lines between nodes")
        places = self.places()
        names = self._names(places)
        for place, first, second in self.links:
            if first == second:
                raise InputError(
                    f"{place}: {names[first]!r} is joined to itself; a board has no self-loops"
                )
        graph = networkx.Graph(link[1:] for link in self.links)
        main = max(networkx.connected_components(graph), key=len)
        for node, place in places.items():
            if node not in main:
                raise InputError(
                    f"{place}: the board has disconnected parts: "
                    f"no path joins {names[node]!r} and {names[min(main)]!r}; join or remove one"
                )
        edges = [(names[first], names[second]) for _, first, second in self.links]
        points = {names[node]: at for node, at in self.coordinates.items() if node in names}
        board = Board.build(edges, name=name, coordinates=points)
        return board.flipped() if self.y_is_down else board

    def _names(self, nodes: Collection[str]) -> dict[str, str]:
        """Editors number their nodes, and keep what the user typed as a label."""
        if all(map(_MADE_UP_ID.fullmatch, nodes)):
            labelled = {node: self.labels.get(node) or node for node in nodes}
            label, count = Counter(labelled.values()).most_common(1)[0]
            if count == 1:
                return labelled
            self.warnings += [
                f"{count} nodes are labelled {label!r}, so all are named by their ids"
            ]
        return {node: node for node in nodes}


def from_neighbours(lists: list[Row], kind: str, is_chosen: bool = False) -> Draft:
    """From rows that hold a node and then its neighbours."""
    links = [Link(place, node, name) for place, (node, *near) in lists for name in near]
    draft = Draft(kind, links, form="neighbours")
    draft.mentioned = {row.at(0): row.place for row in lists if row.filled}
    # Where lines are given from both ends, a name with no row is a slip or a note.
    is_mirrored = len(links) > 4 and both_ways({link[1:] for link in links}) > 0.3
    kinds = set(map(is_number, draft.mentioned))
    for place, _, name in links:
        if name not in draft.mentioned and (is_mirrored or is_number(name) not in kinds):
            remark = f"{place}: {name[:60]!r} is not listed with its own neighbours"
            if not is_chosen:
                raise UnsettledError(f"{remark}, so it may be a node, or a slip to correct")
            draft.warnings = draft.warnings or [remark]
    return draft
