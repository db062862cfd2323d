"""JSON: node-link, as networkx, D3 and Cytoscape write it, or each node with its neighbours."""

import json
import re
import reprlib
from collections.abc import Iterator, Mapping
from typing import Any

from dicefort.envs.fortify.boards.board import Board
from dicefort.envs.fortify.boards.formats.draft import Draft, Link
from dicefort.envs.fortify.boards.formats.headers import LISTS, NEIGHBOUR, two_ends, words
from dicefort.envs.fortify.boards.formats.lists import read_neighbours
from dicefort.envs.fortify.boards.formats.names import both_ways, clean_name
from dicefort.envs.fortify.boards.formats.rows import Row
from dicefort.support.checks import check_format_version, list_of
from dicefort.support.errors import InputError

FORMAT_VERSION = 1
_VERSION_KEY = "dicefort_format"
_EXAMPLE = '{"a": ["b"], "b": ["a"]}'
_NO_LINES = (
    'it has no lines between nodes: expected a list of "links" or "edges", '
    f"or every node with a list of its neighbours, as in {_EXAMPLE}"
)
_DEEPEST = 4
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
    given = document if isinstance(document, dict) else {"edges": document}
    if isinstance(graph := given.get("graph"), dict) and _VERSION_KEY in graph:
        check_format_version("the board", graph[_VERSION_KEY], FORMAT_VERSION)
    elif isinstance(graph, dict) and "nodes" not in given:
        given = graph | given
    # Cytoscape has its nodes and edges under "elements", apart or in one list.
    elements = given.get("elements", given.get("edges"))
    if isinstance(elements, list) and all(isinstance(e, dict) and "data" in e for e in elements):
        edges = [each for each in elements if _pair(each)]
        if (nodes := [each for each in elements if not _pair(each)]) or "elements" in given:
            given = given | {"elements": {"nodes": nodes, "edges": edges}}
    if isinstance(given.get("elements"), dict):
        given = given | given["elements"]
    if isinstance(given.get("adjacency"), list) and isinstance(given.get("nodes"), list):
        document = dict(zip(map(str, map(_key, given["nodes"])), given["adjacency"], strict=False))
    lists = [key for key, v in given.items() if isinstance(v, list) and v and _pair(v[0])]
    keys = [key for key in ("links", "edges") if given.get(key)]
    if not {*keys} & {*lists}:
        found = [draft for records in _tables(document) if (draft := _neighbours(records))]
        if len(found) > 1:
            raise InputError("it gives neighbours in two places; join them, or keep one")
        if found:
            return found[0]
    if not (keys := keys or lists):
        raise InputError(_NO_LINES)
    if rival := next((key for key in keys if given[key] != given[keys[0]]), None):
        raise InputError(
            f'it has both "{keys[0]}" and "{rival}", and they differ; '
            'keep one, or put all the lines under "edges"'
        )
    draft = _node_link(given, keys[0])
    nodes_read = draft.places()
    for key in lists:
        if key not in keys and any(_key(end) in nodes_read for end in _pair(given[key][0]) or ()):
            draft.warnings.append(f'"{key[:60]}" may be more lines, but only "{keys[0]}" is read')
    return draft


def _tables(value: object, depth: int = 0) -> Iterator[list[dict[str, Any]]]:
    """Each list of records in a document. A mapping is one too, with its keys as their ids."""
    if depth > _DEEPEST or not value:
        return
    if isinstance(value, dict):
        value = _ungrouped(value)
        if all(isinstance(each, list | dict | str) for each in value.values()):
            yield [{"id": key, "to": near} for key, near in value.items()]
        if all(isinstance(each, dict) for each in value.values()):
            records = [record | {"key": key} for key, record in value.items()]
            yield from _tables(records, depth)
            if len(records) > 1 and len({*map(frozenset, records)}) == 1:
                return  # They are alike, so none is the whole map.
        for inner in value.values():
            yield from _tables(inner, depth + 1)
    elif isinstance(value, list) and all(isinstance(each, dict) for each in value):
        if not _pair(value[0]):
            yield [*map(_fields, value)]
        # Continents may each hold their own territories.
        for key in value[0]:
            inner = [each for r in value if isinstance(r.get(key), list) for each in r[key]]
            yield from _tables(inner, depth + 1)


def _ungrouped(groups: dict[str, Any]) -> dict[str, Any]:
    """Nodes that are sorted into regions, as one mapping. Anything else, as it is."""
    if not all(isinstance(group, dict) for group in groups.values()):
        return groups
    nodes = {node: near for group in groups.values() for node, near in group.items()}
    named = {_key(n) for near in nodes.values() if isinstance(near, list) for n in near}
    are_apart = len(nodes) == sum(map(len, groups.values()))
    return nodes if are_apart and all(named & {*group} for group in groups.values()) else groups


def _neighbours(records: list[dict[str, Any]]) -> Draft | None:
    """If one field of the records lists the values of another."""
    fields = {key for record in records for key in record if isinstance(record[key], list)}
    fields |= {key for key in records[0] if {"to", *NEIGHBOUR}.intersection(words(key))}
    for own in dict.fromkeys([*_NAME_KEYS, *records[0]][:20]):
        names = {_key(record.get(own)) for record in records}
        found = {}
        for key in sorted(fields - {own})[:20] if len(names - {None}) == len(records) else ():
            listed = [_listed(record.get(key), names) for record in records]
            pairs = {
                (_key(r[own]), _key(n))
                for r, near in zip(records, listed, strict=True)
                for n in near
            }
            named = [near for _, near in pairs if near and near in names]
            # Numbers may name nodes by chance, as a position's do.
            is_meant = {"to", *NEIGHBOUR}.intersection(words(key)) or both_ways(pairs) > 0.9
            is_meant = is_meant or (len(named) == len(pairs) and len({*map(len, listed)}) > 1)
            if named and (is_meant or (2 * len(named) > len(pairs) and not named[0].isdecimal())):
                found[key] = listed
        if len(found) > 1:
            raise InputError(f"{reprlib.repr([*found])} each list nodes; join them, or keep one")
        if found:
            _check_zeros({_key(record[own]): record.get(*found) for record in records})
            lists = []
            for record, near in zip(records, *found.values(), strict=True):
                place = f"entry {str(record[own])[:60]!r}"
                lists.append(Row(place, [_name(each, place) for each in (record[own], *near)]))
            draft = read_neighbours(lists, "neighbours in JSON")
            for record, row in zip(records, lists, strict=True):
                _describe(draft, row.at(0), record, has_labels=True)
            return draft
    return None


def _check_zeros(neighbours: dict[str | None, Any]) -> None:
    """Only in a matrix, where every node lists every other, is a weight of 0 plainly no line."""
    rows = {node: near for node, near in neighbours.items() if isinstance(near, dict)}
    if all(len({node, *near}) >= len(neighbours) for node, near in rows.items()):
        return
    for node, near in rows.items():
        for name, weight in near.items():
            is_unclear = weight in (0, None) and weight is not False
            if is_unclear and _key(name) in neighbours and _key(name) != node:
                raise InputError(
                    f"entry {str(node)[:60]!r}: {name[:60]!r} has {json.dumps(weight)}, which may "
                    "be a line's weight or mean no line; write 1 for a line, or remove it"
                )


def _listed(value: object, names: set[str | None]) -> list[Any]:
    if isinstance(value, str):
        return [name for name in re.split("[,;|]", value) if name.strip()]
    if isinstance(value, dict):
        if names.isdisjoint(value) and any(
            isinstance(v, str) and v in names for v in value.values()
        ):
            return [*filter(None, value.values())]  # Exits, such as {"north": "Keep"}.
        return [name for name, weight in value.items() if weight not in (0, None)]
    if not isinstance(value, list):
        return [] if value is None else [value]
    # A pair that is no node's name is a node and a weight.
    return [
        each[0] if isinstance(each, list) and len(each) == 2 and _key(each) not in names else each
        for each in value
    ]


def _node_link(document: dict[str, Any], key: str) -> Draft:
    draft, is_cytoscape = Draft("node-link JSON"), "elements" in document
    nodes = document.get("nodes", [])
    if isinstance(nodes, dict):
        nodes = [(at if isinstance(at, dict) else {}) | {"id": n} for n, at in nodes.items()]
    for number, node in enumerate(list_of("nodes", nodes), 1):
        place = f'entry {number} of "nodes"'
        fields = _fields(node) if isinstance(node, dict) else {"id": node}
        name = _name(next((fields[k] for k in _NAME_KEYS if k in fields), number - 1), place)
        draft.declare(name, place)
        _describe(draft, name, fields, has_labels=is_cytoscape, y_is_down=is_cytoscape)
    if isinstance(points := document.get("coordinates"), Mapping):
        draft.coordinates |= {clean_name(name): point for name, point in points.items()}
    links = list_of(key, document[key])
    places = [f'entry {number} of "{key}"' for number in range(1, len(links) + 1)]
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
        if (is_listed and len(rows) > 3) or (len(row) == 3 and row[2] in names):
            raise InputError(f"{place}: a line has two nodes; give each pair an entry of its own")
    return draft


def _parse(text: str) -> Any:
    def whole(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        """`json` keeps only the last of a repeated key."""
        fields = dict(pairs)
        for key, value in pairs:
            if isinstance(value, list | dict) and value is not fields[key] and value != fields[key]:
                raise InputError(f"{key[:60]!r} is given twice; join the two entries")
        return fields

    try:
        return json.loads(text, object_pairs_hook=whole)
    except json.JSONDecodeError as error:
        raise InputError(f"line {error.lineno}: not valid JSON: {error.msg}") from None
    except RecursionError:
        raise InputError("its JSON is nested too deeply") from None


def _fields(entry: Mapping[str, Any]) -> dict[str, Any]:
    """An entry's fields, with those that Cytoscape and Gephi keep a level down."""
    fields = dict(entry)
    for key in ("data", "attributes", "position", "properties"):
        if isinstance(entry.get(key), Mapping):
            fields |= entry[key]
    return fields | dict(entry)


def _describe(
    draft: Draft, name: str, fields: dict[str, Any], has_labels: bool, y_is_down: bool = False
) -> None:
    if fields.get("pos") is not None:
        draft.coordinates[name] = fields["pos"]
    elif fields.get("x") is not None and (y := fields.get("y")) is not None:
        downwards = y_is_down and isinstance(y, int | float)
        draft.coordinates[name] = (fields["x"], -y if downwards else y)
    if has_labels and isinstance(fields.get("name"), str):
        draft.labels[name] = clean_name(fields["name"])


def _pair(link: object) -> tuple[Any, Any] | None:
    if isinstance(link, list) and len(link) in (2, 3):
        return link[0], link[1]
    fields = _fields(link) if isinstance(link, dict) else {}
    keys = [[*fields][at] for at in two_ends([*fields]) or ()]
    if not keys or LISTS.intersection(words(keys[1])) or NEIGHBOUR.intersection(words(keys[0])):
        return None
    first, second = fields[keys[0]], fields[keys[1]]
    return (first, second) if isinstance(first, list) == isinstance(second, list) else None


def _ends(link: object, place: str) -> tuple[Any, Any]:
    if pair := _pair(link):
        return pair
    raise InputError(
        f'{place} needs a "source" and a "target", unlike {reprlib.repr(link)}; '
        f"or give each node its neighbours, as in {_EXAMPLE}"
    )


def _key(value: object) -> str | None:
    """The name of the node that a value stands for, if it can stand for one."""
    if isinstance(value, Mapping):  # D3 replaces a link's ends with the nodes themselves.
        value = next(
            (value[key] for key in ("id", "name", "node", "to", "target") if key in value), None
        )
    if isinstance(value, list) and all(isinstance(part, str | int | float) for part in value):
        return str(tuple(value))  # A node of a networkx grid.
    return (clean_name(str(value)) or None) if isinstance(value, str | int | float) else None


def _name(value: object, place: str) -> str:
    if name := _key(value):
        return name
    raise InputError(f"{place}: a node's name must be text or a number, not {reprlib.repr(value)}")
