"""A Fortify board: named nodes joined by lines."""

from __future__ import annotations

import hashlib
import json
import math
import re
import reprlib
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pkgutil import resolve_name
from typing import Any

from dicefort.support.checks import list_of, mapping_with, unknown
from dicefort.support.errors import InputError

MAX_NODES = 1024
MAX_NAME_LENGTH = 200

Point = tuple[float, float]

# What would corrupt a terminal or an SVG file. Tabs and line breaks are harmless.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
_FARTHEST = 1e15


def natural_order(name: str) -> tuple[list[str | int], str]:
    """A sort key that puts `n2` before `n10`."""
    parts = re.split(r"([0-9]+)", name)
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], name


@dataclass(frozen=True)
class Board:
    """A Fortify board: named nodes, joined by lines. Make one with `Board.build` or `load_board`.

    - `nodes` has the nodes' names, in the order that actions and observations use.
    - `edges` has a pair of names for each line.
    - `name` is what the board is called.
    - `coordinates` has an (x, y) for each node, with y pointing up. It is None if the source gave
      no drawing.

    Boards are equal if their nodes and lines are.
    """

    nodes: tuple[str, ...]
    edges: tuple[tuple[str, str], ...]
    name: str = field(default="custom", compare=False)
    coordinates: tuple[Point, ...] | None = field(default=None, compare=False)

    @classmethod
    def build(
        cls,
        edges: Iterable[tuple[str, str]],
        nodes: Iterable[str] = (),
        name: str = "custom",
        coordinates: Mapping[str, Point] | None = None,
    ) -> Board:
        """Return the board called `name` that has these `edges`, each a pair of nodes' names.

        The lines must connect every node, including any that `nodes` names besides. A repeated line
        counts once. `coordinates` maps names to (x, y), and is used only if it has every node. The
        nodes are sorted by name, with "n2" before "n10".
        """
        pairs = list(edges)
        names = {*nodes, *(node for pair in pairs for node in pair)}
        if not 2 <= len(names) <= MAX_NODES:
            raise InputError(f"a board has 2 to {MAX_NODES:,} nodes, not {len(names):,}")
        for node in names:
            if not 1 <= len(node) <= MAX_NAME_LENGTH:
                raise InputError(
                    f"a node's name has 1 to {MAX_NAME_LENGTH} characters, unlike {node[:40]!r}"
                )
            if _UNPRINTABLE.search(node):
                raise InputError(f"the name of node {node!r} holds a control character")
        ordered = tuple(sorted(names, key=natural_order))
        index = {node: place for place, node in enumerate(ordered)}
        for first, second in pairs:
            if first == second:
                raise InputError(f"node {first!r} is joined to itself; a board has no self-loops")
        lines = sorted({(min(index[a], index[b]), max(index[a], index[b])) for a, b in pairs})
        drawn = None
        if coordinates is not None and names <= coordinates.keys():
            drawn = tuple(_check_point(node, coordinates[node]) for node in ordered)
        name = _UNPRINTABLE.sub("?", name[:MAX_NAME_LENGTH])
        board = cls(ordered, tuple((ordered[a], ordered[b]) for a, b in lines), name, drawn)
        board._check_connected()
        return board

    @classmethod
    def from_graph(cls, graph: Any, name: str | None = None) -> Board:
        """Return the board of a networkx `graph`, called `name` or else by the graph's own name.

        A node may give its place in the attribute "pos", or in "x" and "y".
        """
        names = [str(node) for node in graph.nodes]
        if len(set(names)) < len(names):
            twice = Counter(names).most_common(1)[0][0]
            raise InputError(f"two nodes of the graph are both named {twice!r}")
        coordinates = {}
        for node, data in graph.nodes(data=True):
            if "pos" in data or ("x" in data and "y" in data):
                coordinates[str(node)] = data["pos"] if "pos" in data else (data["x"], data["y"])
        edges = [(str(first), str(second)) for first, second in graph.edges()]
        return cls.build(edges, names, name or str(graph.name) or "custom", coordinates)

    @classmethod
    def from_json(cls, value: object) -> Board:
        """Return the board in `value`, a dict of "edges" and perhaps "name" and "coordinates"."""
        given = mapping_with("the board", value, ["edges"], ["name", "coordinates"])
        edges = [list_of("a line", edge, 2) for edge in list_of("edges", given["edges"])]
        coordinates = given.get("coordinates")
        if not isinstance(coordinates, Mapping | None):
            raise InputError("the board's coordinates must map node names to points")
        pairs = [(str(first), str(second)) for first, second in edges]
        return cls.build(pairs, name=str(given.get("name", "custom")), coordinates=coordinates)

    def to_json(self) -> dict[str, Any]:
        """Return the board as a dict of JSON values, which `from_json` and `board=` take."""
        stored: dict[str, Any] = {"name": self.name, "edges": [list(edge) for edge in self.edges]}
        if self.coordinates is not None:
            stored["coordinates"] = dict(zip(self.nodes, map(list, self.coordinates), strict=True))
        return stored

    def flipped(self) -> Board:
        """Return the board upside down, which mends coordinates whose y points down."""
        return replace(self, coordinates=tuple((x, -y) for x, y in self.coordinates or ()) or None)

    def lines_named(self, text: str) -> list[tuple[str, str]]:
        """Return the pairs of `edges` that `text` names, as in "A-B" or "A-B,C-D".

        The ends may come in either order, and their names may hold hyphens.
        """
        spelt = [(f"{a}-{b}", line) for line in self.edges for a, b in (line, line[::-1])]
        found = [line for name, line in spelt if _tidy(name) == _tidy(text)]
        if not found and "," in text:
            return [line for part in text.split(",") for line in self.lines_named(part)]
        if not found:
            raise unknown("line", text, [name for name, _ in spelt])
        return found

    def index(self, name: object) -> int:
        """Return the index in `nodes` of the node called `name`."""
        if not isinstance(name, str):
            raise InputError(f"node names are strings, unlike {name!r}")
        if name not in self._indices:
            raise unknown("node", name, self.nodes)
        return self._indices[name]

    @cached_property
    def neighbours(self) -> tuple[tuple[int, ...], ...]:
        """The indices of each node's neighbours, ascending."""
        lists: list[list[int]] = [[] for _ in self.nodes]
        for first, second in self.edges:
            lists[self._indices[first]].append(self._indices[second])
            lists[self._indices[second]].append(self._indices[first])
        return tuple(tuple(sorted(each)) for each in lists)

    @cached_property
    def digest(self) -> str:
        """A fingerprint of the nodes and lines."""
        return hashlib.sha256(json.dumps(self.edges).encode()).hexdigest()[:16]

    def scene(self) -> Any:
        """Return its picture as a `Scene`, for `dicefort.envs.drawing`."""
        # `picture` imports this module, so it is loaded by name.
        return resolve_name("dicefort.envs.fortify.picture:board_scene")(self)

    def _repr_svg_(self) -> str:
        """What a notebook shows."""
        from dicefort.envs import drawing

        return drawing.svg(self)

    @cached_property
    def _indices(self) -> dict[str, int]:
        return {name: index for index, name in enumerate(self.nodes)}

    def _check_connected(self) -> None:
        # Not through networkx, whose import would be a fifth of the time to a first step.
        reached, waiting = {0}, [0]
        while waiting:
            fresh = set(self.neighbours[waiting.pop()]) - reached
            reached |= fresh
            waiting += fresh
        if len(reached) < len(self.nodes):
            apart = next(name for node, name in enumerate(self.nodes) if node not in reached)
            raise InputError(
                f"the board has disconnected parts: no path joins {self.nodes[0]!r} and {apart!r}"
            )


def size_in_words(board: Board) -> str:
    return f"{len(board.nodes):,} nodes, {len(board.edges):,} line{'s' * (len(board.edges) > 1)}"


def _tidy(line: str) -> str:
    return re.sub(r"\s*[-\u2013]\s*", "-", unicodedata.normalize("NFC", line.strip()))


def _check_point(node: str, point: Any) -> Point:
    try:
        # Graphviz writes a place as "x,y", and a third number is a height.
        numbers = point.rstrip("!").split(",") if isinstance(point, str) else point
        x, y, *_ = (float(number) for number in numbers)
    except (TypeError, ValueError, OverflowError):
        x = y = math.nan
    if not (abs(x) < _FARTHEST and abs(y) < _FARTHEST):
        raise InputError(
            f"the place of node {node!r} must be two finite numbers, not {reprlib.repr(point)}"
        )
    return x, y
