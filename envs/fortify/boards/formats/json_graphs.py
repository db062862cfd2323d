"""JSON: node-link, as networkx, D3 and Cytoscape write it, or each node with its neighbours."""

import json
import re
import reprlib
from collections.abc import Mapping
from typing import Any

from dicefort.envs.fortify.boards.board import Board
from dicefort.envs.fortify.boards.formats.draft import Draft, Link, both_ways, clean_name
from dicefort.envs.fortify.boards.formats.headers import LISTS, words
from dicefort.envs.fortify.boards.formats.lists import read_neighbours
from dicefort.envs.fortify.boards.formats.rows import Row
from dicefort.support.checks import check_format_version, list_of

FORMAT_VERSION = 1
_VERSION_KEY = "dicefort_format"
_NO_LINES = (
    'it has no lines between nodes: expected a list of "links" or "edges", '
    'or every node with a list of its neighbours, as in {"a": ["b"], "b": ["a"]}'
)
_END_KEYS = (("source", "target"), ("from", "to"))
_NAME_KEYS = ("id", "key", "name", "label")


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


def read_json(text: str) -> Draft:
    document = _parse(text)
    if isinstance(document, list):
        if draft := _neighbours(document):
            return draft
        document = {"edges": document}
    if not isinstance(document, dict):
        raise ValueError(_NO_LINES)
    if isinstance(graph := document.get("graph"), dict) and _VERSION_KEY in graph:
        check_format_version("the board", graph[_VERSION_KEY], FORMAT_VERSION)
    # Cytoscape has its nodes and edges under "elements", apart or in one list.
    elements = document.get("elements", document.get("edges"))
    if isinstance(elements, list) and all(isinstance(e, dict) and "data" in e for e in elements):
        nodes = [each for each in elements if not {"source", "target"} & {*_fields(each)}]
        edges = [each for each in elements if {"source", "target"} & {*_fields(each)}]
        if nodes or "elements" in document:
            document["elements"] = {"nodes": nodes, "edges": edges}
    if isinstance(document.get("elements"), dict):
        document |= document["elements"]
    if document.get("links") or document.get("edges"):
        return _node_link(document)
    if draft := _neighbours(document):
        return draft
    inner = {key: draft for key, value in document.items() if (draft := _neighbours(value))}
    if len(inner) > 1:
        raise ValueError(f"{reprlib.repr([*inner])} each give neighbours; keep one")
    if not inner:
        raise ValueError(_NO_LINES)
    return inner.popitem()[1]


def _neighbours(value: object) -> Draft | None:
    """A map from each node to its neighbours, or records that list them."""
    entries = list(value.values()) if isinstance(value, dict) else value
    if not (entries and isinstance(entries, list)):
        return None
    if all(isinstance(entry, dict) for entry in entries):
        keyed = zip(value, entries, strict=True) if isinstance(value, dict) else ()
        if draft := _records([entry | {"key": key} for key, entry in keyed] or entries):
            return draft
    if not (isinstance(value, dict) and all(isinstance(each, list | dict) for each in entries)):
        return None
    lists = {
        node: [n for n in near if isinstance(near, list) or near[n] not in (0, None)]
        for node, near in value.items()
    }
    if not any(_key(each) in value for near in lists.values() for each in near):
        return None
    if any(isinstance(n, list) and _key(n) not in value for near in lists.values() for n in near):
        raise ValueError("a node's neighbours must be a list of names, with no lists inside")
    rows = [_row(f"entry {node[:60]!r}", node, near) for node, near in lists.items()]
    return read_neighbours(rows, "neighbours in JSON")


def _records(records: list[dict[str, Any]]) -> Draft | None:
    if any({*ends} <= records[0].keys() for ends in _END_KEYS):
        return None
    lists = {key for record in records for key in record if isinstance(record[key], list)}
    lists |= {key for key in records[0] if LISTS.intersection(words(key))}
    for own in dict.fromkeys([*_NAME_KEYS, *records[0]]):
        names = {_key(record.get(own)) for record in records}
        if None in names or len(names) < len(records):
            continue
        found = []
        for key in sorted(lists):
            pairs = {(_key(r[own]), _key(n)) for r in records for n in _listed(r.get(key))}
            named = [near for _, near in pairs if near and near in names]
            # Numbers may name nodes by chance, as a position's do.
            is_meant = LISTS.intersection(words(key)) or both_ways(pairs) > 0.9
            if named and (is_meant or (2 * len(named) > len(pairs) and not named[0].isdecimal())):
                found.append(key)
        if len(found) > 1:
            raise ValueError(f"{reprlib.repr(found)} each list nodes; join them, or keep one")
        if found:
            draft = Draft("neighbours in JSON")
            for number, record in enumerate(records, 1):
                place = f"entry {number}"
                _add_node(draft, record | {"id": record[own]}, number, place, has_labels=True)
                node, *near = _row(place, record[own], _listed(record.get(found[0]))).cells
                draft.links += [Link(place, node, other) for other in near]
            return draft
    return None


def _listed(value: object) -> list[Any]:
    if isinstance(value, str):
        return [name for name in re.split("[,;|]", value) if name.strip()]
    return list(value) if isinstance(value, list | dict) else [] if value is None else [value]


def _row(place: str, node: object, near: list[Any]) -> Row:
    return Row(place, [_name(each, place) for each in (node, *near)])


def _node_link(document: dict[str, Any]) -> Draft:
    draft, is_cytoscape = Draft("node-link JSON"), "elements" in document
    for number, node in enumerate(list_of("nodes", document.get("nodes", [])), 1):
        _add_node(draft, node, number, f'entry {number} of "nodes"', is_cytoscape, is_cytoscape)
    if isinstance(points := document.get("coordinates"), Mapping):
        draft.coordinates |= {clean_name(name): point for name, point in points.items()}
    keys = [key for key in ("links", "edges") if document.get(key)]
    if document[keys[0]] != document[keys[-1]]:
        raise ValueError('it has both "links" and "edges", and they differ; keep one')
    links = list_of(keys[0], document[keys[0]])
    places = [f'entry {number} of "{keys[0]}"' for number in range(1, len(links) + 1)]
    pairs = [_ends(link, place) for link, place in zip(links, places, strict=True)]
    listed = list(draft.mentioned)
    # D3 refers to named nodes by their position in the list.
    if not any(name.isdigit() for name in listed) and all(
        type(end) is int and 0 <= end < len(listed) for pair in pairs for end in pair
    ):
        pairs = [(listed[first], listed[second]) for first, second in pairs]
    for place, (first, second) in zip(places, pairs, strict=True):
        draft.links.append(Link(place, _name(first, place), _name(second, place)))
    # A third entry is a weight, unless the rows name each other as neighbours do.
    rows = [[*map(_key, link)] if isinstance(link, list) else [] for link in links]
    names = {name for link in draft.links for name in link[1:] if not name.isdecimal()}
    is_listed = both_ways({(str(at), n) for at, row in enumerate(rows) for n in row}) == 1
    for place, row in zip(places, rows, strict=True):
        if len(row) == 3 and (is_listed or row[2] in names):
            raise ValueError(f"{place}: a line has two nodes; give each pair an entry of its own")
    return draft


def _parse(text: str) -> Any:
    def whole(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        """`json` keeps only the last of a repeated key."""
        fields = dict(pairs)
        for key, value in pairs:
            if isinstance(value, list | dict) and value is not fields[key] and value != fields[key]:
                raise ValueError(f"{key[:60]!r} is given twice; join the two entries")
        return fields

    try:
        return json.loads(text, object_pairs_hook=whole)
    except json.JSONDecodeError as error:
        raise ValueError(f"line {error.lineno}: not valid JSON: {error.msg}") from None
    except RecursionError:
        raise ValueError("its JSON is nested too deeply") from None


def _fields(entry: Mapping[str, Any]) -> dict[str, Any]:
    """An entry's fields, with those that Cytoscape and Gephi keep a level down."""
    fields = dict(entry)
    for key in ("data", "attributes", "position"):
        if isinstance(entry.get(key), Mapping):
            fields |= entry[key]
    return fields | dict(entry)


def _add_node(
    draft: Draft, node: object, number: int, place: str, has_labels: bool, y_is_down: bool = False
) -> None:
    fields: dict[str, Any] = _fields(node) if isinstance(node, Mapping) else {"id": node}
    key = next((key for key in _NAME_KEYS if key in fields), None)
    name = str(number - 1) if key is None else _name(fields[key], place)
    draft.declare(name, place)
    if fields.get("pos") is not None:
        draft.coordinates[name] = fields["pos"]
    elif fields.get("x") is not None and (y := fields.get("y")) is not None:
        downwards = y_is_down and isinstance(y, int | float)
        draft.coordinates[name] = (fields["x"], -y if downwards else y)
    if has_labels and isinstance(fields.get("name"), str):
        draft.labels[name] = clean_name(fields["name"])


def _ends(link: object, place: str) -> tuple[Any, Any]:
    if isinstance(link, list) and len(link) in (2, 3):
        return link[0], link[1]
    if isinstance(link, Mapping):
        fields = _fields(link)
        for first, second in _END_KEYS:
            if first in fields and second in fields:
                return fields[first], fields[second]
    raise ValueError(f'{place} needs a "source" and a "target", unlike {reprlib.repr(link)}')


def _key(value: object) -> str | None:
    """The name of the node that a value stands for, if it can stand for one."""
    if isinstance(value, Mapping):  # D3 replaces a link's ends with the nodes themselves.
        value = next((value[key] for key in ("id", "name", "to", "target") if key in value), None)
    if isinstance(value, list) and all(isinstance(part, str | int | float) for part in value):
        return str(tuple(value))  # A node of a networkx grid.
    return (clean_name(str(value)) or None) if isinstance(value, str | int | float) else None


def _name(value: object, place: str) -> str:
    if name := _key(value):
        return name
    raise ValueError(f"{place}: a node's name must be text or a number, not {reprlib.repr(value)}")
