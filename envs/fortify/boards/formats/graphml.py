"""GraphML, as networkx, Gephi, yEd and Cytoscape write it.

Not through `networkx.read_graphml`, which expands entities and cannot say where a fault is.
"""

import itertools
from collections.abc import Iterator, Mapping
from xml.etree.ElementTree import Element, ParseError, TreeBuilder

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import DefusedXMLParser

from dicefort.envs.fortify.boards.formats.draft import Draft, Link, clean_name

_MOST_ELEMENTS = 200_000
_PLACE = "place in the file"
_LABEL_KEYS = ("label", "name", "shared name")


def read_graphml(text: str) -> Draft:
    root = _parse(text)
    if root.tag != "graphml":
        raise ValueError(f"this XML is <{root.tag[:40]}>, not GraphML; export it as GraphML")
    if len(graphs := root.findall("graph")) != 1:
        raise ValueError(f"a board file has one <graph>, but this has {len(graphs)}")
    if (hyperedge := next(root.iter("hyperedge"), None)) is not None:
        raise ValueError(f"{hyperedge.get(_PLACE)}: a line joins two nodes, unlike a hyperedge")
    draft = Draft()
    for edge in graphs[0].iter("edge"):
        ends = _required(edge, "source"), _required(edge, "target")
        draft.links.append(Link(edge.attrib[_PLACE], *ends))
    joined = {node for link in draft.links for node in link[1:]}
    keys = {key.get("id", ""): key.get("attr.name", "") for key in root.findall("key")}
    for node in graphs[0].iter("node"):
        name = _required(node, "id")
        is_group = node.find("graph") is not None and name not in joined
        if not is_group:
            draft.declare(name, node.attrib[_PLACE])
            _read_data(draft, name, node, keys)
    return draft


def _parse(text: str) -> Element:
    """The tree, with no namespaces, and each element's line as an attribute."""

    def element(tag: str, attributes: dict[str, str]) -> Element:
        if next(counter) == _MOST_ELEMENTS:
            raise ValueError(f"it is too large: the limit is {_MOST_ELEMENTS:,} XML elements")
        place = f"line {parser.parser.CurrentLineNumber}"
        return Element(tag.rpartition("}")[2], attributes | {_PLACE: place})

    counter = itertools.count()
    parser = DefusedXMLParser(target=TreeBuilder(element_factory=element))
    try:
        parser.feed(text)
        root: Element = parser.close()
    except DefusedXmlException:
        raise ValueError("XML entities are not allowed in a board file") from None
    except ParseError as error:
        raise ValueError(f"not valid XML: {error}") from None
    return root


def _required(element: Element, attribute: str) -> str:
    if value := clean_name(element.get(attribute, "")):
        return value
    raise ValueError(f"{element.get(_PLACE)}: this <{element.tag}> has no {attribute}")


def _read_data(draft: Draft, name: str, node: Element, keys: Mapping[str, str]) -> None:
    data = {
        (keys.get(key := entry.get("key", "")) or key).casefold(): clean_name(entry.text or "")
        for entry in node.findall("data")
    }
    labels = [clean_name(label.text or "") for label in _drawn(node, "NodeLabel")]
    draft.labels[name] = next(filter(None, [*labels, *map(data.get, _LABEL_KEYS)]), "")
    if (box := next(_drawn(node, "Geometry"), None)) is not None:
        try:
            x, y, width, height = (float(box.get(key, 0)) for key in ("x", "y", "width", "height"))
        except ValueError:
            raise ValueError(f"{box.get(_PLACE)}: a node's geometry must be numbers") from None
        draft.coordinates[name] = (x + width / 2, -y - height / 2)  # yEd's y points down.
    elif data.get("x") and data.get("y"):
        draft.coordinates[name] = (data["x"], data["y"])


def _drawn(node: Element, tag: str) -> Iterator[Element]:
    """The parts of yEd's drawing of a node."""
    return node.iterfind(f"data/*/{tag}")
