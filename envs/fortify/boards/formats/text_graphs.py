"""The graph formats that are plain text: GML, DOT and Pajek."""

import itertools
import re
import threading
from collections.abc import Mapping
from typing import Any

from dicefort.envs.fortify.boards.board import MAX_NODES
from dicefort.envs.fortify.boards.formats.draft import Draft, Link
from dicefort.envs.fortify.boards.formats.matrix import joins
from dicefort.envs.fortify.boards.formats.names import clean_name, is_number
from dicefort.envs.fortify.boards.formats.rows import SPACE, split
from dicefort.support.errors import InputError

_LONGEST_DOT = 200_000
_DEEPEST_DOT = 6  # Each level doubles the parser's time.
_PARSING_DOT = threading.Lock()  # It is not safe in threads, where the table reads uploads.


def read_gml(text: str) -> Draft:
    import networkx

    # networkx refuses a repeated line unless the graph says that it has some.
    text = re.sub(r"\bgraph\s*\[", r"\g<0> multigraph 1 ", text, count=1)
    try:
        graph = networkx.parse_gml(text.splitlines(), label=None)
    except (networkx.NetworkXError, AttributeError, LookupError, TypeError) as error:
        raise InputError(f"not valid GML: {str(error)[:200]}") from None
    draft = Draft("GML", [Link(f"edge {a} {b}", str(a), str(b)) for a, b in graph.edges()])
    draft.y_is_down = bool(re.search(r'\bCreator\s+"y(Files|Ed)', text))
    for node, data in graph.nodes(data=True):
        if data.get("isGroup") and not graph.degree(node):
            continue
        draft.declare(str(node), f"node {node}")
        draft.labels[str(node)] = clean_name(str(data.get("label", data.get("name", ""))))
        drawn = data["graphics"] if isinstance(data.get("graphics"), dict) else data
        if "x" in drawn and "y" in drawn:
            draft.coordinates[str(node)] = drawn["x"], drawn["y"]
    return draft


def read_dot(text: str) -> Draft:
    """Through pydot's parser alone, since networkx drops the lines inside a subgraph."""
    from pydot.dot_parser import GraphParser
    from pyparsing import ParseBaseException

    def read(part: str | Mapping[str, Any]) -> list[str]:
        """Add a node or a subgraph, and give the nodes in it."""
        if isinstance(part, str):
            quoted = re.match(r'"((?:\\.|[^"\\])*)"', part)  # A port may follow the name.
            return [clean_name(quoted[1].replace('\\"', '"') if quoted else part.split(":")[0])]
        names = []
        for key in part["nodes"].keys() - {"node", "edge", "graph"}:
            names += read(key)
            draft.mentioned[names[-1]] = f"node {key[:60]}"
            given = {k: v for each in part["nodes"][key] for k, v in each["attributes"].items()}
            draft.labels[names[-1]] = read(given.get("label") or "")[0].replace("\\N", names[-1])
            if given.get("pos"):
                draft.coordinates[names[-1]] = given["pos"].strip('"')
        for firsts, seconds in (map(read, ends) for ends in part["edges"]):
            draft.links += [Link(f"edge {a} {b}", a, b) for a in firsts for b in seconds]
            names += firsts + seconds
        return names + [n for each in part["subgraphs"].values() for sub in each for n in read(sub)]

    depth = max(itertools.accumulate((each == "{") - (each == "}") for each in text), default=0)
    if len(text) > _LONGEST_DOT or depth > _DEEPEST_DOT:
        limits = f"{_LONGEST_DOT:,} characters and {_DEEPEST_DOT} levels of braces"
        raise InputError(f"it is too large: DOT has at most {limits}")
    try:
        with _PARSING_DOT:
            graphs = GraphParser.parser.parse_string(text, parse_all=True)
    except ParseBaseException as error:
        raise InputError(f"line {error.lineno}: not valid DOT: {error.msg[:100]}") from None
    if len(graphs) > 1:
        raise InputError(f"a board file has one graph, but this has {len(graphs)}")
    draft = Draft("DOT")
    read(graphs[0].obj_dict)
    return draft


def read_pajek(text: str) -> Draft:
    """Not through networkx, which drops the lines of `*Edgeslist` and merges like-named nodes."""
    draft, section, count = Draft("Pajek", y_is_down=True), "", 0
    for place, (first, *rest) in split(re.sub(r"(?m)^\s*?%.*", "", text).splitlines(), SPACE):
        count += 1
        if first.startswith("*"):
            section, count = first.lower(), 0
            if section == "*vertices" and "".join(rest[:1]).isdecimal():
                for number in range(min(int(rest[0]), MAX_NODES + 1)):
                    draft.declare(str(number + 1), place)
        elif section == "*vertices" and first in draft.mentioned:
            draft.labels[first] = "".join(rest[:1])
            if sum(map(is_number, rest[1:3])) == 2:
                draft.coordinates[first] = rest[1:3]
        elif section == "*matrix":
            marked = [at for at, cell in enumerate([first, *rest], 1) if joins(cell)]
            draft.links += [Link(place, str(count), str(at)) for at in marked]
        elif section in ("*edgeslist", "*arcslist"):
            draft.links += [Link(place, first, other) for other in rest]
        elif section in ("*edges", "*arcs") and rest:
            draft.links.append(Link(place, first, rest[0]))
        elif section not in ("*partition", "*vector"):
            raise InputError(f"{place}: not valid Pajek: this is neither a vertex nor an edge")
    return draft
