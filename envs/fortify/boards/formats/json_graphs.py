"""JSON: node-link, as networkx, D3 and Cytoscape write it, or each node with its neighbours."""

import functools
import json
import re
import reprlib
from collections.abc import Iterator
from typing import Any

from dicefort.envs.fortify.boards.formats.draft import Draft, Link, from_neighbours
from dicefort.envs.fortify.boards.formats.matrix import read_matrix
from dicefort.envs.fortify.boards.formats.names import both_ways, clean_name, name_their_rows
from dicefort.envs.fortify.boards.formats.rows import Row, Table
from dicefort.envs.fortify.boards.formats.titles import LISTS, NEIGHBOUR, two_ends, words
from dicefort.support.checks import check_format_version, list_of
from dicefort.support.errors import InputError

FORMAT_VERSION = 1
VERSION_KEY = "dicefort_format"
_NAME_KEYS = ("id", "key", "name", "label")
_EXAMPLE = 'each node with its neighbours, as in {"a": ["b"], "b": ["a"]}'
_DEEPEST = 4
_MOST_FIELDS = 20


def read_json(text: str) -> Draft:
    try:
        document = json.loads(text, object_pairs_hook=_without_repeats)
    except json.JSONDecodeError as error:
        raise InputError(f"line {error.lineno}: not valid JSON: {error.msg}") from None
    if matrix := _matrix(document):
        return matrix
    given = document if isinstance(document, dict) else {"edges": document}
    if isinstance(graph := given.get("graph"), dict):
        check_format_version("the board", graph.get(VERSION_KEY, 1), FORMAT_VERSION)
        given = given if "nodes" in given else graph | given
    # Cytoscape has its nodes and edges under "elements", apart or in one list.
    elements = given.get("elements", given.get("edges"))
    if isinstance(elements, list) and all(isinstance(e, dict) and "data" in e for e in elements):
        edges = [*filter(_pair, elements)]
        if (nodes := [each for each in elements if not _pair(each)]) or "elements" in given:
            given = given | {"elements": {"nodes": nodes, "edges": edges}}
    if isinstance(given.get("elements"), dict):
        given = given | given["elements"]
    if isinstance(given.get("adjacency"), list) and isinstance(given.get("nodes"), list):
        document = dict(zip(map(str, map(_key, given["nodes"])), given["adjacency"], strict=False))
    lists = [key for key, v in given.items() if isinstance(v, list) and v and _pair(v[0])]
    keys = [key for key in ("links", "edges") if given.get(key)]
    tables = [] if {*keys} & {*lists} else _tables(document)
    if len(found := [*filter(None, map(_neighbours, tables))]) > 1:
        raise InputError("it gives neighbours in two places; join them, or keep one")
    if found:
        return found[0]
    if not (keys := keys or lists):
        raise InputError(
            f'it has no lines between nodes: expected "links" or "edges", or {_EXAMPLE}'
        )
    if rival := next((key for key in keys if given[key] != given[keys[0]]), None):
        raise InputError(f'it has both "{keys[0]}" and "{rival}"; join them, or keep one')
    draft = _node_link(given, keys[0])
    for key in lists:
        if key not in keys and draft.places().keys() & map(_key, _pair(given[key][0]) or ()):
            draft.warnings.append(f'"{key[:60]}" may be more lines, but only "{keys[0]}" is read')
    return draft


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """`json` keeps only the last of a repeated key."""
    fields = dict(pairs)
    for key, value in pairs:
        if isinstance(value, list | dict) and value is not fields[key] and value != fields[key]:
            raise InputError(f"{key[:60]!r} is given twice; join the two entries")
    return fields


def _matrix(rows: Any) -> Draft | None:
    is_table = isinstance(rows, list) and len(rows) > 2 and all(isinstance(r, list) for r in rows)
    if not is_table or rows != [[*column] for column in zip(*rows, strict=False)]:
        return None
    top = Row("row 0", ["", *map(str, range(len(rows)))])
    named = [Row(f"row {at + 1}", [*map(repr, [at, *row])]) for at, row in enumerate(rows)]
    return read_matrix(Table([top, *named], ",", {}), [], is_sure=False)


def _node_link(document: dict[str, Any], key: str) -> Draft:
    is_cytoscape = "elements" in document
    draft, nodes = Draft("node-link JSON", y_is_down=is_cytoscape), document.get("nodes", [])
    if isinstance(nodes, dict):
        nodes = [_fields(node) | {"id": name} for name, node in nodes.items()]
    for number, node in enumerate(list_of("nodes", nodes), 1):
        place = f'entry {number} of "nodes"'
        fields = _fields(node) if isinstance(node, dict) else {"id": node}
        name = _name(next((fields[k] for k in _NAME_KEYS if k in fields), number - 1), place)
        draft.declare(name, place)
        _describe(draft, name, fields, has_labels=is_cytoscape)
    if isinstance(points := document.get("coordinates"), dict):
        draft.coordinates |= {clean_name(name): point for name, point in points.items()}
    links, listed = list_of(key, document[key]), list(draft.mentioned)
    ends = [end for link in links for end in _pair(link) or ()]
    # D3 refers to named nodes by their position in the list.
    are_positions = all(type(end) is int and 0 <= end < len(listed) for end in ends)
    are_positions &= not any(name.isdigit() for name in listed)
    # A third entry is a weight, unless it names a node or the rows name each other.
    rows = [[*map(_key, link)] if isinstance(link, list) else [] for link in links]
    names = {_key(end) for end in ends if not str(end).isdecimal()}
    if name_their_rows(rows) or any(row[2:] and row[2] in names for row in rows):
        raise InputError(f"a line has two nodes; give each pair an entry, or {_EXAMPLE}")
    for number, link in enumerate(links, 1):
        place = f'entry {number} of "{key}"'
        if not (pair := _pair(link)):
            raise InputError(
                f'{place} needs a "source" and a "target", unlike {reprlib.repr(link)}'
            )
        first, second = (listed[end] if are_positions else _name(end, place) for end in pair)
        draft.links.append(Link(place, first, second))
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
    keys = [*dict.fromkeys(key for record in records for key in record)]
    titled = [key for key in keys if {"to", *NEIGHBOUR}.intersection(words(key))]
    fields = {*titled, *(key for r in records for key in r if isinstance(r[key], list))}
    for own in [*_NAME_KEYS, *keys][:_MOST_FIELDS]:
        names = [_key(record.get(own)) for record in records]
        if len(known := {*names} - {None}) < len(records):
            continue
        found = {}
        for key in sorted(fields - {own})[:_MOST_FIELDS]:
            listed = [_listed(r.get(key), _key(r[own]), known) for r in records]
            pairs = {(a, _key(b)) for a, near in zip(names, listed, strict=True) for b in near}
            named = [near for _, near in pairs if near and near in known]
            # Numbers may name nodes by chance, as a position's do.
            is_meant = key in titled or both_ways(pairs) > 0.9
            is_meant |= len(named) == len(pairs) and len({*map(len, listed)}) > 1
            if named and (is_meant or (2 * len(named) > len(pairs) and not named[0].isdecimal())):
                found[key] = listed
        if len(found) > 1:
            raise InputError(f"{reprlib.repr([*found])} each list nodes; join them, or keep one")
        for listed in found.values():
            lists = []
            for name, near in zip(names, listed, strict=True):
                place = f"entry {str(name)[:60]!r}"
                lists.append(Row(place, [_name(each, place) for each in (name, *near)]))
            draft = from_neighbours(lists, "neighbours in JSON")
            for record, row in zip(records, lists, strict=True):
                _describe(draft, row.at(0), record, has_labels=True)
            return draft
    return None


def _listed(value: object, node: str | None, names: set[str | None]) -> list[Any]:
    if isinstance(value, str):
        return [name for name in re.split("[,;|]", value) if name.strip()]
    if isinstance(value, dict):
        if names.isdisjoint(value):  # Exits, such as {"north": "Keep"}.
            are_exits = all(isinstance(each, str | None) for each in value.values())
            return [*filter(None, value.values())] if are_exits else [*value]
        zeros = [k for k, v in value.items() if v in (0, None) and v is not False and k != node]
        # Only in a matrix, where every node lists every other, is a weight of 0 plainly no line.
        if zeros and names.issuperset(value) and len(value) < len(names) - (len(names) > 3):
            raise InputError(f"{zeros[0][:60]!r} has 0 or null, which may be a weight or no line")
        return [name for name, weight in value.items() if weight not in (0, None)]
    if not isinstance(value, list):
        return [] if value is None else [value]
    # A pair that is no node's name is a node and a weight.
    return [
        v[0] if isinstance(v, list) and len(v) == 2 and _key(v) not in names else v for v in value
    ]


def _fields(entry: object) -> dict[str, Any]:
    """An entry's fields, with those that Cytoscape, Gephi and GeoJSON keep a level down."""
    given = entry if isinstance(entry, dict) else {}
    fields: dict[str, Any] = {}
    for key in ("data", "attributes", "position", "properties"):
        if isinstance(given.get(key), dict):
            fields |= given[key]
    return given | fields | given


def _describe(draft: Draft, name: str, fields: dict[str, Any], has_labels: bool) -> None:
    if fields.get("pos") is not None:
        draft.coordinates[name] = fields["pos"]
    elif fields.get("x") is not None and fields.get("y") is not None:
        draft.coordinates[name] = fields["x"], fields["y"]
    if has_labels and isinstance(fields.get("name"), str):
        draft.labels[name] = clean_name(fields["name"])


def _pair(link: object) -> tuple[Any, Any] | None:
    if isinstance(link, list) and len(link) in (2, 3):
        return link[0], link[1]
    fields = _fields(link)
    if not (keys := _end_keys(tuple(fields))):
        return None
    first, second = fields[keys[0]], fields[keys[1]]
    return (first, second) if isinstance(first, list) == isinstance(second, list) else None


@functools.lru_cache(maxsize=8)  # A file's links nearly all have the same keys.
def _end_keys(keys: tuple[str, ...]) -> tuple[str, str] | None:
    if not (ends := two_ends([*keys])):
        return None
    first, second = keys[ends[0]], keys[ends[1]]
    is_list = LISTS.intersection(words(second)) or NEIGHBOUR.intersection(words(first))
    return None if is_list else (first, second)


def _key(value: object) -> str | None:
    """The name of the node that a value stands for, if it can stand for one."""
    if isinstance(value, dict):  # D3 replaces a link's ends with the nodes themselves.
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
