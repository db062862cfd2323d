"""GML, through networkx."""

import re

from dicefort.envs.fortify.boards.formats.draft import Draft, Link
from dicefort.envs.fortify.boards.formats.names import clean_name
from dicefort.support.errors import InputError


def read_gml(text: str) -> Draft:
    import networkx

    # networkx refuses a repeated line unless the graph says that it has some.
    text = re.sub(r"\bgraph\s*\[", r"\g<0> multigraph 1 ", text, count=1)
    try:
        graph = networkx.parse_gml(text.splitlines(), label=None)
    except (
        networkx.NetworkXError,
        AttributeError,
        LookupError,
        RecursionError,
        TypeError,
    ) as error:
        raise InputError(f"not valid GML: {str(error)[:200]}") from None
    draft = Draft("GML", [Link(f"edge {a} {b}", str(a), str(b)) for a, b in graph.edges()])
    for node, data in graph.nodes(data=True):
        draft.declare(str(node), f"node {node}")
        draft.labels[str(node)] = clean_name(str(data.get("label", data.get("name", ""))))
        drawn = data["graphics"] if isinstance(data.get("graphics"), dict) else data
        if "x" in drawn and "y" in drawn:
            draft.coordinates[str(node)] = drawn["x"], drawn["y"]
    return draft
