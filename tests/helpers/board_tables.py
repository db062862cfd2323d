"""Random graphs, written as tables of every shape, separator and header style."""

import csv
import io

import networkx as nx

TOWNS = [
    "Gate",
    "Keep",
    "Mill",
    "Ford",
    "Quay",
    "Moor",
    "Fen",
    "Tor",
    "Vale",
    "Wick",
    "Holt",
    "Lea",
    "Dale",
    "Cove",
    "Weir",
    "Glen",
]
NAMINGS = [
    str,
    lambda node: str(node + 1),
    lambda node: str(10 * node + 10),
    "n{}".format,
    "Room {}".format,
    TOWNS.__getitem__,
    lambda node: ("Old ", "", "")[node % 3] + TOWNS[node],
    lambda node: TOWNS[node] + ("", ", TX")[node % 4 == 1],
    "ABCDEFGHIJKLMNOP".__getitem__,
]


def random_graph(rng):
    size = rng.choice([4, 5, rng.randint(4, 16), rng.randint(4, 16)])
    order = rng.sample(range(size), size)
    graph = nx.Graph((order[at], rng.choice(order[:at])) for at in range(1, size))
    if rng.random() < 0.1:
        graph = nx.cycle_graph(size)
    graph.add_edges_from(rng.sample(order, 2) for _ in range(rng.choice([0, 1, 3, size])))
    naming = rng.choice(NAMINGS)
    named = nx.empty_graph(map(naming, range(size)))
    named.add_edges_from((naming(a), naming(b)) for a, b in graph.edges)
    return named


def lines(graph, rng):
    edges = [rng.sample(edge, 2) for edge in graph.edges]
    if rng.random() < 0.2:
        edges += [edge[::-1] for edge in edges]
    header = rng.choice(
        [
            [],
            [],
            ["from", "to"],
            ["Source", "Target"],
            ["Town A", "Town B"],
            ["Ort", "Nachbar"],
            ["Town", "Connects to"],
            ["node", "neighbour"],
            ["node1", "node2"],
        ]
    )
    extra = rng.choice([[], [], [1], range(1, 10), [0.5, 2.25], ["road", "ferry"]])
    rows = [[*edge, rng.choice(extra)] if extra else edge for edge in edges]
    header = header + ["kind"] * bool(header and extra)
    if header and rng.random() < 0.2:
        return [[rng.choice(["", "id"]), *header], *([at, *row] for at, row in enumerate(rows))]
    return [header, *rows]


def untidy_lines(graph, rng):
    """One row a node, as neighbours have, with a note on some rows or an odd name at a dead end."""
    edges = [[*edge] for edge in nx.dfs_edges(graph, next(iter(graph)))]
    if rng.random() < 0.5:
        edges = [edge[::-1] for edge in edges]
    edges += [[*edge] for edge in graph.edges if {*edge} not in map(set, edges)]
    if rng.random() < 0.3:
        name = rng.choice(["None", "Inn; shut", "Up|down", "Elm, Ohio, US", "Elm, OH"])
        edges.append([rng.choice([*graph]), name])
        graph.add_edge(*edges[-1])
        return [rng.choice([[], ["from", "to"]]), *edges]
    notes = rng.choice([["note"], ["ferry", "Old road"], [2.5, 0.5], [3, 25, 40]])
    return [edge + [rng.choice(notes)] * (rng.random() < 0.3) for edge in edges]


def numbered_lines(graph, rng):
    start, header = rng.choice([0, 1]), rng.choice([[], ["nr", "ici", "là"], ["", "ici", "là"]])
    return [header, *([at, *edge] for at, edge in enumerate(graph.edges, start))]


def _lists(graph, rng):
    if rng.random() < 0.6:
        return {node: list(graph[node]) for node in graph}
    order = list(graph)
    later = {node: [n for n in order[at:] if n in graph[node]] for at, node in enumerate(order)}
    return later if rng.random() < 0.5 else {node: near for node, near in later.items() if near}


def neighbours(graph, rng):
    rows = [[node, *near] for node, near in _lists(graph, rng).items()]
    numbers = range(1, max(map(len, rows)))
    header = rng.choice(
        [[], [], ["From", "To"], ["Territory", "Borders"], ["Land", "Nachbarn"]]
        + [["Town", *(f"{title} {n}" for n in numbers)] for title in ("Neighbour", "Exit")]
    )
    return [header, *rows]


def neighbours_in_one_cell(graph, rng):
    marks = ["; ", "|"] if any("," in node for node in graph) else [", ", ",", ";", "|", " / "]
    mark = rng.choice(marks + [" "] * all(" " not in node for node in graph))
    rows = [[node, mark.join(near)] for node, near in _lists(graph, rng).items()]
    if rng.random() < 0.1:
        return [["Borders", "Town"], *(row[::-1] for row in rows)]
    if rng.random() < 0.2:
        return [["Name", "Region", "Neighbours"], *([a, rng.choice("NS") * 2, b] for a, b in rows)]
    return [rng.choice([[], ["From", "To"], ["Town", "Adjacent to"], ["id", "links"]]), *rows]


def matrix(graph, rng):
    yes, no = rng.choice([(1, 0), ("x", ""), (1, ""), (1.0, 0.0), ("TRUE", "FALSE"), (None, 0)])
    part = rng.choice(["whole", "whole", "upper", "lower"])
    weights = {frozenset(edge): yes or rng.randint(1, 9) for edge in graph.edges}
    blank, diagonal = rng.choice([no, ""]), rng.choice([no, no, "-"])
    rows = [[rng.choice(["", "Town"]), *graph]]
    for r, node in enumerate(graph):
        cells = [weights.get(frozenset((node, other)), no) for other in graph]
        if part == "upper":
            cells[:r] = [blank] * r
        if part == "lower":
            cells[r:] = [blank] * (len(graph) - r)
        cells[r] = diagonal
        rows.append([node, *cells])
    return rows[rng.random() < 0.15 :]


SHAPES = [lines, untidy_lines, numbered_lines, neighbours, neighbours_in_one_cell, matrix]


def write(rows, rng):
    """The rows as text, perhaps with a title, blank rows, padding or a margin."""
    rows = [*rng.choice([[], [], [["My map"], []], [["# drawn by Ann"]]]), *filter(None, rows)]
    if rng.random() < 0.2:
        rows.insert(rng.randrange(len(rows)), [])
    separator = rng.choice(",,;\t| ")
    if separator == " ":
        rows = [[cell for cell in row if cell != ""] for row in rows]
    elif rng.random() < 0.5:
        width, margin = max(map(len, rows)), [""] * (rng.random() < 0.2)
        rows = [margin + row + [""] * (width - len(row)) for row in rows]
    file = io.StringIO()
    ending = rng.choice(["\n", "\r\n", "\r"])
    is_quoted = separator == " " and any(set(str(c)) & set(",;|") for row in rows for c in row)
    quoting = csv.QUOTE_ALL if is_quoted else csv.QUOTE_MINIMAL
    csv.writer(file, delimiter=separator, lineterminator=ending, quoting=quoting).writerows(rows)
    return file.getvalue()
