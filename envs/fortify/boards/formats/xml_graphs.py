"""GraphML and GEXF, as networkx, Gephi, yEd and Cytoscape write them.

networkx's readers expand entities, miss yEd Live's labels, and cannot say where a fault is.
"""

import itertools
from collections.abc import Mapping
from xml.etree.ElementTree import Element, ParseError, TreeBuilder

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import DefusedXMLParser

from dicefort.envs.fortify.boards.formats.draft import Draft, Link
from dicefort.envs.fortify.boards.formats.names import clean_name
from dicefort.support.errors import InputError

_MOST_ELEMENTS = 200_000
_PLACE = "place in the file"
_FORMATS = {"graphml": "GraphML", "gexf": "GEXF"}
_LABEL_KEYS = ("label", "name", "shared name")


def read_xml(text: str) -> Draft:
    root = _parse(text.lstrip())
    if root.tag not in _FORMATS:
        raise InputError(f"this XML is <{root.tag[:40]}>, not GraphML or GEXF; export it as one")
    if len(graphs := root.findall("graph")) != 1:
        raise InputError(f"a board file has one <graph>, but this has {len(graphs)}")
    if (hyperedge := next(root.iter("hyperedge"), None)) is not None:
        raise InputError(f"{hyperedge.get(_PLACE)}: a line joins two nodes, unlike a hyperedge")
    draft = Draft(_FORMATS[root.tag])
    for edge in graphs[0].iter("edge"):
        ends = _required(edge, "source"), _required(edge, "target")
        draft.links.append(Link(edge.attrib[_PLACE], *ends))
    joined = {node for link in draft.links for node in link[1:]}
    keys = {key.get("id", ""): key.get("attr.name", "") for key in root.findall("key")}
    defaults = {
        key.get("id", ""): default
        for key in root.findall("key")
        if key.get("for", "all") in ("node", "all") and (default := key.findtext("default"))
    }
    for node in graphs[0].iter("node"):
        name = _required(node, "id")
        is_group = node.find("graph") is not None and name not in joined
        if not is_group:
            draft.declare(name, node.attrib[_PLACE])
            given = {entry.get("key", ""): entry.text or "" for entry in node.findall("data")}
            data = {(keys.get(k) or k).casefold(): text for k, text in (defaults | given).items()}
            _read_drawing(draft, name, node, data)
    return draft


def _parse(text: str) -> Element:
    """The tree, with no namespaces, and each element's line as an attribute."""

    def element(tag: str, attributes: dict[str, str]) -> Element:
        if next(counter) == _MOST_ELEMENTS:
            raise InputError(f"it is too large: the limit is {_MOST_ELEMENTS:,} XML elements")
        place = f"line {parser.parser.CurrentLineNumber}"
        return Element(tag.rpartition("}")[2], attributes | {_PLACE: place})

    counter = itertools.count()
    parser = DefusedXMLParser(target=TreeBuilder(element_factory=element))
    try:
        parser.feed(text)
        root: Element = parser.close()
    except DefusedXmlException:
        raise InputError("XML entities are not allowed in a board file") from None
    except ParseError as error:
        raise InputError(f"not valid XML: {error}") from None
    return root


def _required(element: Element, attribute: str) -> str:
    if value := clean_name(element.get(attribute, "")):
        return value
    raise InputError(f"{element.get(_PLACE)}: this <{element.tag}> has no {attribute}")


def _read_drawing(draft: Draft, name: str, node: Element, data: Mapping[str, str]) -> None:
    drawn = [*node.iterfind("data/*/NodeLabel"), *node.iterfind("data/*/Label/Label.Text")]
    labels = [each.text for each in drawn]
    labels += [each.get("Text") for each in node.iterfind("data/*/Label")]
    labels += [node.get("label"), *map(data.get, _LABEL_KEYS)]
    draft.labels[name] = next(filter(None, (clean_name(label or "") for label in labels)), "")
    for box in [*node.iterfind("data/*/Geometry"), *node.iterfind("data/RectD")][:1]:
        sizes = {key.lower(): value for key, value in box.items()}
        try:
            x, y, width, height = (float(sizes.get(k, 0)) for k in ("x", "y", "width", "height"))
        except ValueError:
            raise InputError(f"{box.get(_PLACE)}: a node's geometry must be numbers") from None
        draft.coordinates[name] = (x + width / 2, -y - height / 2)  # yEd's y points down.
    point = next((position.attrib for position in node.iterfind("position")), data)
    if point.get("x", "").strip() and point.get("y", "").strip():
        draft.coordinates.setdefault(name, (point["x"], point["y"]))
