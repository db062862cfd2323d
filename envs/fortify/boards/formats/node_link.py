"""Node-link JSON, as networkx, D3 and Cytoscape write it."""

import json
import reprlib
from collections.abc import Mapping
from typing import Any

from dicefort.envs.fortify.boards.board import Board
from dicefort.envs.fortify.boards.formats.draft import Draft, Link, clean_name
from dicefort.support.checks import check_format_version, list_of

FORMAT_VERSION = 1
_VERSION_KEY = "dicefort_format"


def write_node_link(board: Board) -> str:
    """JSON that `networkx.node_link_graph` reads too, with a node or a line to a row."""
    nodes: list[dict[str, Any]] = [{"id": name} for name in board.nodes]
    for node, (x, y) in zip(nodes, board.coordinates or (), strict=False):
        node |= {"x": x, "y": y}
    edges = [{"source": first, "target": second} for first, second in board.edges]

    def rows(entries: list[dict[str, Any]]) -> str:
        return ",".join(f"\n  {json.dumps(entry, ensure_ascii=False)}" for entry in entries)

    graph = json.dumps({"name": board.name, _VERSION_KEY: FORMAT_VERSION})
    return (
        f'{{"directed": false, "multigraph": false, "graph": {graph},\n'
        f' "nodes": [{rows(nodes)}],\n "edges": [{rows(edges)}]}}\n'
    )


def read_node_link(text: str) -> Draft:
    document = _parse(text)
    draft = Draft()
    for number, node in enumerate(list_of("nodes", document.get("nodes", [])), 1):
        _add_node(draft, node, number, is_cytoscape="elements" in document)
    if isinstance(points := document.get("coordinates"), Mapping):
        draft.coordinates |= {clean_name(name): point for name, point in points.items()}
    keys = [key for key in ("links", "edges") if document.get(key)]
    if not keys:
        raise ValueError('it has no lines between nodes: expected a list of "links" or "edges"')
    if document[keys[0]] != document[keys[-1]]:
        raise ValueError('it has both "links" and "edges", and they differ; keep one')
    links = list_of(keys[0], document[keys[0]])
    places = [f'entry {number} of "{keys[0]}"' for number in range(1, len(links) + 1)]
    pairs = [_ends(link, place) for link, place in zip(links, places, strict=True)]
    listed = list(draft.declared)
    # D3 refers to named nodes by their position in the list.
    if not any(name.isdigit() for name in listed) and all(
        type(end) is int and 0 <= end < len(listed) for pair in pairs for end in pair
    ):
        pairs = [(listed[first], listed[second]) for first, second in pairs]
    for place, (first, second) in zip(places, pairs, strict=True):
        draft.links.append(Link(place, _name(first, place), _name(second, place)))
    return draft


def _parse(text: str) -> dict[str, Any]:
    try:
        document = json.loads(text)
    except json.JSONDecodeError as error:
        raise ValueError(f"line {error.lineno}: not valid JSON: {error.msg}") from None
    except RecursionError:
        raise ValueError("its JSON is nested too deeply") from None
    if not isinstance(document, dict):
        return {"edges": document}
    if isinstance(graph := document.get("graph"), dict) and _VERSION_KEY in graph:
        check_format_version("the board", graph[_VERSION_KEY], FORMAT_VERSION)
    elements = document.get("elements")
    return document | elements if isinstance(elements, dict) else document


def _fields(entry: Mapping[str, Any]) -> dict[str, Any]:
    """An entry's fields, with those that Cytoscape and Gephi keep a level down."""
    fields = dict(entry)
    for key in ("data", "attributes", "position"):
        if isinstance(entry.get(key), Mapping):
            fields |= entry[key]
    return fields | dict(entry)


def _add_node(draft: Draft, node: object, number: int, is_cytoscape: bool) -> None:
    place = f'entry {number} of "nodes"'
    fields: dict[str, Any] = _fields(node) if isinstance(node, Mapping) else {"id": node}
    key = next((key for key in ("id", "key", "name", "label") if key in fields), None)
    name = str(number - 1) if key is None else _name(fields[key], place)
    draft.declare(name, place)
    if fields.get("pos") is not None:
        draft.coordinates[name] = fields["pos"]
    elif fields.get("x") is not None and (y := fields.get("y")) is not None:
        downwards = is_cytoscape and isinstance(y, int | float)
        draft.coordinates[name] = (fields["x"], -y if downwards else y)
    if is_cytoscape and isinstance(fields.get("name"), str):
        draft.labels[name] = clean_name(fields["name"])


def _ends(link: object, place: str) -> tuple[Any, Any]:
    if isinstance(link, list) and len(link) in (2, 3):
        return link[0], link[1]
    if isinstance(link, Mapping):
        fields = _fields(link)
        for first, second in (("source", "target"), ("from", "to")):
            if first in fields and second in fields:
                return fields[first], fields[second]
    raise ValueError(f'{place} needs a "source" and a "target", unlike {reprlib.repr(link)}')


def _name(value: object, place: str) -> str:
    if isinstance(value, Mapping):  # D3 replaces a link's ends with the nodes themselves.
        value = value.get("id")
    if isinstance(value, list) and all(isinstance(part, str | int | float) for part in value):
        return str(tuple(value))  # A node of a networkx grid.
    if isinstance(value, str | int | float) and (name := clean_name(str(value))):
        return name
    raise ValueError(f"{place}: a node's name must be text or a number, not {reprlib.repr(value)}")
