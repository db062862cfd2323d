"""Writers of one graph in the styles of public data sets. Each gives a file's name and text."""

import json

import networkx as nx

NAMES = [
    "Alaska",
    "Northwest Territory",
    "Greenland",
    "Alberta",
    "Ontario",
    "Bosnia and Herzegovina",
    "King's Cross St. Pancras",
    "Elephant & Castle",
    "Guinea",
    "Guinea-Bissau",
    "Virginia",
    "West Virginia",
    "Côte d'Ivoire",
    "Peru",
    "Siam",
    "Ural",
    "Pier 9",
    "Japan",
    "China",
    "India",
    "Egypt",
    "Congo",
    "Łódź",
    "Victoria",
]
NAMINGS = {
    "zero": str,
    "one": lambda node: str(node + 1),
    "sparse": lambda node: str(100 + 7 * node),
    "code": lambda node: "ABCDEF"[node % 6] + "KLMN"[node // 6],
    "word": lambda node: NAMES[node].replace(" ", "_"),
    "name": NAMES.__getitem__,
}
NUMBERS, WORDS, ANY = ("zero", "one", "sparse"), ("code", "word"), tuple(NAMINGS)
SPACELESS, TEXT = (*NUMBERS, *WORDS), (*WORDS, "name")
COLOURS = ["Red", "Blue", "Grey", "Victoria line"]


def random_map(rng, naming):
    size = rng.randint(9, len(NAMES))
    graph = nx.Graph((at, rng.randrange(max(at - 4, 0), at)) for at in range(1, size))
    graph.add_edges_from(rng.sample(range(size), 2) for _ in range(rng.choice([2, 5, size])))
    named = nx.empty_graph(map(NAMINGS[naming], range(size)))
    named.add_edges_from([*map(NAMINGS[naming], edge)] for edge in graph.edges)
    return named


def lines(pattern, top="", both_ways=False):
    def write(graph, rng):
        edges = (graph.to_directed() if both_ways else graph).edges
        rows = [
            pattern.format(
                a=a,
                b=b,
                at=at,
                n=rng.randint(1, 9),
                x=rng.randint(10, 999) / 10,
                colour=rng.choice(COLOURS),
            )
            for at, (a, b) in enumerate(edges, 1)
        ]
        return top.format(nodes=len(graph), lines=len(rows)) + "\n".join(rows) + "\n"

    return write


def lists(pattern, mark, top=""):
    def write(graph, rng):
        rows = [
            pattern.format(
                a=a,
                near=mark.join(graph[a]),
                at=at,
                count=len(graph[a]),
                x=rng.randint(100, 999),
                colour=rng.choice(COLOURS),
            )
            for at, a in enumerate(graph, 1)
        ]
        return top + "\n".join(rows) + "\n"

    return write


def matrix(mark, yes="1", no="0", corner=None, has_names=True):
    def write(graph, rng):
        rows = [[a] * has_names + [yes if b in graph[a] else no for b in graph] for a in graph]
        top = [[*([] if corner is None else [corner]), *graph]]
        return "\n".join(map(mark.join, top + rows))

    return write


def generated(generate):
    return lambda graph, rng: "\n".join(generate(graph))


def dumped(make):
    return lambda graph, rng: json.dumps(make(graph), indent=1)


def _records(graph, own="name", near="neighbors"):
    return [{own: a, "size": [3, 4], "region": "North", near: [*graph[a]]} for a in graph]


def _continents(graph):
    records = _records(graph)
    return [{"name": "N", "bonus": 2, "territories": part} for part in (records[:4], records[4:])]


def _d3(graph):
    links = nx.convert_node_labels_to_integers(graph).edges
    nodes = [{"name": node, "group": 1} for node in graph]
    return {"nodes": nodes, "links": [{"source": a, "target": b, "value": 1} for a, b in links]}


_SNAP = "# Undirected graph: roads.txt\n# Nodes: {nodes} Edges: {lines}\n# FromNodeId\tToNodeId\n"
_CONQUEST = (
    "[Map]\nauthor=Ann\nimage=a.bmp\nwrap=no\n\n[Continents]\nRed=5\nBlue=2\n\n[Territories]\n"
)
_TNTP = "<NUMBER OF NODES> {nodes}\n<END OF METADATA>\n\n~\tinit_node\tterm_node\tcapacity\t;\n"

STYLES = {
    "snap.txt": (NUMBERS, lines("{a}\t{b}", _SNAP, both_ways=True)),
    "snap-timed.csv": (NUMBERS, lines("{a},{b},{n},12892419{at}")),
    "out.konect": (
        NUMBERS,
        lines("{a} {b} {n} ", "% sym posweighted\n% {lines} {nodes} {nodes}\n"),
    ),
    "konect.tsv": (NUMBERS, lines("{a}\t{b}", "% sym unweighted\n")),
    "weighted.edges": (SPACELESS, lines("{a} {b} {x}")),
    "tiny-weights.txt": (SPACELESS, lines("{a} {b} {n}e-05")),
    "times.txt": (SPACELESS, lines("{a} {b} 0{n}:30")),
    "konect-tabs.txt": (NUMBERS, lines("{a} {b}\t{n}")),
    "small-weights.txt": (SPACELESS, lines("{a} {b} {n}")),
    "aligned.txt": (SPACELESS, lines("  {a:>26} {b:>26}  {n}")),
    "dimacs.col": (["one"], lines("e {a} {b}", "c FILE: a.col\nc\np edge {nodes} {lines}\n")),
    "dimacs.gr": (["one"], lines("a {a} {b} {n}", "c roads\np sp {nodes} {lines}\n", True)),
    "market.mtx": (["one"], lines("{b} {a}", "%%MatrixMarket\n{nodes} {nodes} {lines}\n")),
    "sized.txt": (["zero"], lines("{a} {b} {x}", "{nodes}\n{lines}\n")),
    "sizes.txt": (["one"], lines("{a} {b} {n}", "{nodes} {lines}\n")),
    "network.tntp": (["one"], lines("\t{a}\t{b}\t{x}\t;", _TNTP, both_ways=True)),
    "transfers.txt": (ANY, lines("{a},{b},2,{n}0", "from_stop_id,to_stop_id,transfer_type,time\n")),
    "pathways.txt": (ANY, lines("p{at},{a},{b},1", "pathway_id,from_stop_id,to_stop_id,mode\n")),
    "tube.csv": (ANY, lines("{a},{b},{n},2", '"station1","station2","line","time"\n')),
    "tube-lines.csv": (ANY, lines("{colour},{a},{b}", "Tube Line,From Station,To Station\n")),
    "tube-untitled.csv": (TEXT, lines("{a},{b},{colour},{n}")),
    "metro.csv": (["code"], lines("U{n};{a};{b}")),
    "tickets.csv": (ANY, lines("{a},{b},{n},{colour}", "City A,City B,Distance,Color\n")),
    "routes.csv": (ANY, lines("{a},{b},{x}", "origin,destination,count\n", both_ways=True)),
    "links.csv": (ANY, lines("{at},{a},{b},{x}", "link_id,from_node_id,to_node_id,length\n")),
    "gephi.csv": (
        ANY,
        lines("{a},{b},Undirected,{at},,1.0", "Source,Target,Type,Id,Label,Weight\n"),
    ),
    "neo4j.csv": (ANY, lines("{a},{b},ROAD,{n}", "src,dst,relationship,cost\n")),
    "r.csv": (ANY, lines('"{at}","{a}","{b}"', '"","V1","V2"\n')),
    "r.txt": (TEXT, lines('"{at}" "{a}" "{b}"', '"from" "to"\n')),
    "pandas.csv": (TEXT, lines("{at},{a},{b}", ",0,1\n")),
    "foreign.csv": (ANY, lines("{a};{b};{n},5", "Mistä;Minne;Matka\n")),
    "characters.csv": (ANY, lines("{a},{b}", "character_1,character_2\n")),
    "states.csv": (ANY, lines("{a},{b}", "StateCode,NeighborStateCode\n", both_ways=True)),
    "borders.csv": (
        ["code"],
        lines('"{a}","Land {a}","{b}","Land {b}"', "code,name,border_code,border_name\n", True),
    ),
    "lengths.csv": (ANY, lines("{a},{b},{x}", "country,neighbour,border length\n", True)),
    "dashes.txt": (TEXT, lines("{a} - {b}")),
    "hyphens.txt": (["code", "one"], lines("{a}-{b}")),
    "arrows.txt": (ANY, lines("{a} -> {b}")),
    "tuples.txt": (["code", "one"], lines("('{a}', '{b}'),")),
    "cytoscape.sif": (["code"], lines("{a} pp {b}")),
    "networkx.edgelist": (SPACELESS, generated(nx.generate_edgelist)),
    "networkx-adjacency.txt": (SPACELESS, generated(nx.generate_adjlist)),
    "networkx.adjlist": (SPACELESS, generated(nx.generate_adjlist)),
    "states.txt": (ANY, lists("{a},{near}", ",", "# Each state, then its neighbours\n")),
    "spaced.txt": (SPACELESS, lists("{a} {near}", " ")),
    "tabbed.txt": (ANY, lists("{a}\t{near}\t", "\t")),
    "colons.txt": (ANY, lists("{a}: {near}", ", ")),
    "colons-spaced.txt": (SPACELESS, lists("{a}: {near}", " ")),
    "arrow-lists.txt": (ANY, lists("{a} -> {near}", ", ")),
    "equals.properties": (TEXT, lists("{a}={near}", ",")),
    "bracketed.csv": (ANY, lists('{a},"[{near}]"', ", ", "name,adj\n")),
    "semicolons.txt": (ANY, lists("{a};{near}", ",")),
    "quoted.csv": (ANY, lists('{a},"{near}"', ", ", "Territory,Adjacent territories\n")),
    "countries.csv": (
        ["code"],
        lists('Land {a},{x},{a},"{near}",{x}', ",", "name,n,cca3,borders,area\n"),
    ),
    "geonames.txt": (["code"], lists("{a}\t{a}X\t{x}\tLand {a}\t{near}\t", ",", "#ISO\tISO3\n")),
    "pandemic.csv": (
        TEXT,
        lists("{a},{colour},{x},{near}", "|", "City,Colour,People,Connections\n"),
    ),
    "pandemic.txt": (TEXT, lists("{a};{colour};{x},{x};{near}", ",")),
    "counted.csv": (
        TEXT,
        lists("{at},{a},{count},{near}", ";", "No,Name,Neighbour count,Neighbours\n"),
    ),
    "conquest.map": (TEXT, lists("{a},{x},{x},{colour},{near}", ",", _CONQUEST)),
    "diplomacy.txt": (["code"], lists("LAND {a} ABUTS {near}", " ")),
    "matrix.csv": (ANY, matrix(",", corner="")),
    "matrix-titled.csv": (ANY, matrix(";", "x", "", corner="From/To")),
    "matrix-r.txt": (SPACELESS, matrix(" ")),
    "matrix-numpy.csv": (TEXT, matrix(",", "1.0", "0.0", has_names=False)),
    "matrix-bare.txt": (
        ["zero"],
        lambda *given: matrix(" ", has_names=False)(*given).split("\n", 1)[1],
    ),
    "matrix.json": (["zero"], dumped(lambda graph: nx.to_numpy_array(graph).tolist())),
    "node-link.json": (ANY, dumped(lambda graph: nx.node_link_data(graph, edges="links"))),
    "d3.json": (TEXT, dumped(_d3)),
    "cytoscape.json": (ANY, dumped(nx.cytoscape_data)),
    "adjacency.json": (ANY, dumped(nx.adjacency_data)),
    "lists.json": (ANY, dumped(nx.to_dict_of_lists)),
    "weights.json": (ANY, dumped(lambda graph: {a: dict.fromkeys(graph[a], 7) for a in graph})),
    "countries.json": (ANY, dumped(lambda graph: _records(graph, "cca3", "borders"))),
    "continents.json": (ANY, dumped(lambda graph: {"continents": _continents(graph)})),
    "keyed.json": (ANY, dumped(lambda graph: {"cities": {r["name"]: r for r in _records(graph)}})),
    "networkx.graphml": (ANY, generated(nx.generate_graphml)),
    "networkx.gexf": (ANY, generated(nx.generate_gexf)),
    "networkx.gml": (ANY, generated(nx.generate_gml)),
    "networkx.net": (ANY, generated(nx.generate_pajek)),
    "networkx.dot": (ANY, lambda graph, rng: nx.nx_pydot.to_pydot(graph).to_string()),
}
