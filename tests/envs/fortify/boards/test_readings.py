"""A file gives the board that it holds or a refusal, and a refusal's remedy gives that board."""

import itertools
import json
import random
from contextlib import suppress

import networkx as nx
import pytest

from dicefort.envs.boards import Board, load_board
from dicefort.envs.core.hooks import AmbiguousFileError
from dicefort.envs.fortify.boards.files import FORMS, examine, preview
from dicefort.envs.fortify.boards.sources import read_upload
from dicefort.support.errors import InputError
from helpers.board_styles import STYLES, random_map
from helpers.board_tables import SHAPES, matrix, random_graph, write

GRAPH = nx.Graph([("Ash", "Bay"), ("Ash", "Cove"), ("Bay", "Cove"), ("Cove", "Dun")])
BOARD = Board.from_graph(GRAPH)
NEAR = nx.to_dict_of_lists(GRAPH)
NORTH, SOUTH = dict([*NEAR.items()][:2]), dict([*NEAR.items()][2:])
ELEMENTS = nx.cytoscape_data(GRAPH)["elements"]
RING = "Ash,Bay¶Bay,Cove¶Cove,Dun¶Dun,Elm¶Elm,Fen¶Fen,Ash"
FERRIES = [{"id": 1, "borders": [2], "ferries": [3]}, {"id": 2, "borders": [3]}, {"id": 3}]
VERTICES = '*Vertices 4¶1 Ash¶2 "Bay"¶3 Cove¶4 Dun¶'
RECORDS = [{"name": node, "size": [1, 2], "roads": near} for node, near in NEAR.items()]


def read(text, form=None, filename="map"):
    return examine(text.replace("¶", "\n").encode(), filename, form)


def listed(pattern, mark):
    return "¶".join(pattern.format(node, mark.join(near)) for node, near in NEAR.items())


def choices_for(text):
    """Those that a user could make from the numbered columns."""
    size = len(preview(text.encode())[0])
    yield from (("lines", pair) for pair in itertools.combinations(range(1, min(size, 5) + 1), 2))
    yield from ((form, None) for form in FORMS)
    yield from (("neighbours", pair) for pair in itertools.permutations(range(1, size + 1), 2))


def is_settled(text, board):
    for form, columns in choices_for(text):
        with suppress(InputError):
            if examine(text.encode(), "map", form, columns).board == board:
                return True
    return False


@pytest.mark.parametrize("shape", SHAPES)
def test_random_tables_give_their_graph_or_a_refusal(shape):
    refused = 0
    for seed in range(250):
        rng = random.Random(seed)
        graph = random_graph(rng)
        text = write(shape(graph, rng), rng)
        try:
            reading = read(text)
        except InputError:
            refused += 1
            # A matrix that has lost its blank cells or its top row is past mending.
            assert shape is matrix or is_settled(text, Board.from_graph(graph)), text
        else:
            assert reading.board == Board.from_graph(graph), text
            again = examine(text.encode(), "map", reading.form, reading.columns)
            assert again.board == reading.board, text
    assert refused < 50


@pytest.mark.parametrize("filename", STYLES)
def test_the_styles_of_public_maps_are_read_unasked(filename):
    namings, style = STYLES[filename]
    for naming in namings:
        rng = random.Random(filename + naming)
        graph = random_map(rng, naming)
        reading = examine(style(graph, rng).encode(), filename)
        assert (reading.board, reading.warnings) == (Board.from_graph(graph), []), naming


FILES = [
    ("lines in rows", "Town,Leads to¶Ash,Bay¶Ash,Cove¶Bay,Cove¶Cove,Dun"),
    (
        "lines with a weight or note",
        "shire,town,joined to¶N,Ash,Bay¶N,Ash,Cove¶N,Bay,Cove¶S,Dun,Cove",
    ),
    ("lines in rows", "¶".join(map(str, GRAPH.edges))),
    ("neighbours in rows", listed("{},{}", ",")),
    ("neighbours in rows", "¶".join(nx.generate_adjlist(GRAPH))),
    ("neighbours in rows", "Land;Nachbarn¶" + listed("{};{}", ";")),
    ("neighbours in rows", "Room,N,E,S¶Ash,Bay,,Cove¶Bay,,Ash,Cove¶Cove,Ash,Bay,Dun¶Dun,,,Cove"),
    ("neighbours in rows", "Town,Exit 1,Exit 2¶Ash,Bay,Cove¶Bay,Cove,-¶Cove,Dun,"),
    ("neighbours in one cell", listed("{}: {}", ", ")),
    ("neighbours in one cell", listed("{} -> {}", " ")),
    ("neighbours in one cell", listed("{};{}", ", ")),
    ("neighbours in one cell", "Borders;Town¶" + listed("{1};{0}", ", ")),
    ("neighbours in one cell", "Town,Gold,Borders¶" + listed("{},3,{}", "|")),
    ("neighbours in one cell", "¶".join(f'{node},"{near}"' for node, near in NEAR.items())),
    ("neighbours in rows", "[Territories]¶" + listed("{},70,126,North America,{}", ",")),
    ("neighbours in rows", listed("LAND {} ABUTS {}", " ")),
    ("neighbours in one cell", listed("{};2;6,5;{}", ",")),
    ("neighbours in one cell", "Town,Borders¶" + listed('{},"{}"', "\n")),
    ("neighbours in one cell", "| Town | Near |¶|---|---|¶" + listed("| {} | {} |", ", ")),
    ("neighbours in one cell", "Ash: Bay and Cove¶Bay: Cove¶Cove: Dun"),
    ("neighbours in one cell", "¶".join(f"{node!r}: {near}," for node, near in NEAR.items())),
    ("neighbours in rows", listed("{},{},5", ",7,")),
    ("a matrix", "Ash Bay Cove Dun¶Ash 0 1 1 0¶Bay 1 0 1 0¶Cove 1 1 0 1¶Dun 0 0 1 0"),
    ("a matrix", "Ash,Bay,Cove,Dun¶0,1,1,0¶1,0,1,0¶1,1,0,1¶0,0,1,0"),
    ("a matrix", "Ash,0,1,1,0¶Bay,0,0,1,0¶Cove,0,0,0,1¶Dun,0,0,0,0"),
    ("a matrix", ";Ash;Bay;Cove¶Bay;2,5¶Cove;1;4¶Dun;;;7"),
    ("a matrix", ",Dun,Cove,,Bay,Ash¶Ash,,X,,X,X¶Bay,,X,,X,¶Cove,X,X,,,¶Dun,X,,,,"),
    ("a matrix", "Ash Bay Cove Dun¶Ash - 1 1 -¶Bay 1 - 1 -¶Cove 1 1 - 1¶Dun - - 1 -"),
    ("a matrix", "Ash,Bay,Cove,Dun¶Ash,,,,¶Bay,x,,,¶Cove,x,x,,¶Dun,,,x,"),
    ("a matrix", "Shire,Town,Ash,Bay,Cove,Dun¶N,Ash,,1,1¶N,Bay,,,1¶S,Cove,,,,1¶S,Dun"),
    ("a matrix", ";Ash;Bay;Cove¶Bay;WAHR¶Cove;WAHR;WAHR¶Dun;FALSCH;FALSCH;WAHR"),
    ("lines in rows", "V1,V2¶Ash,Bay¶Ash,Cove¶Bay,Cove¶Cove,Dun"),
    ("lines in rows", "Ash --- Bay;¶Ash --- Cove;¶Bay --- Cove;¶Cove --- Dun;"),
    ("lines with a weight or note", "Ash,3,Bay¶Ash,1,Cove¶Bay,3,Cove¶Cove,2,Dun"),
    ("neighbours in rows", "Town,Link 1,Link 2¶Ash,Bay,Cove¶Bay,Cove,-¶Cove,Dun,-"),
    ("neighbours in one cell", listed("{}:{}", ",")),
    ("neighbours in one cell", listed("- {} => {};", ", ")),
    ("neighbours in one cell", 'Shire,Town,Adjacent¶N,Ash,"Bay, Cove"¶,Bay,Cove¶S,Cove,Dun'),
    ("neighbours in JSON", json.dumps({"north": NORTH, "south": SOUTH})),
    ("neighbours in JSON", json.dumps({"n": {"towns": RECORDS[:2]}, "s": {"towns": RECORDS[2:]}})),
    ("neighbours in JSON", json.dumps({"shires": {"north": [*NORTH]}, "towns": NEAR})),
    ("neighbours in JSON", json.dumps({a: [[b, 2] for b in NEAR[a]] for a in NEAR})),
    ("neighbours in JSON", json.dumps({a: dict(zip("NES", NEAR[a], strict=False)) for a in NEAR})),
    ("neighbours in JSON", json.dumps({"features": [{"properties": each} for each in RECORDS]})),
    ("node-link JSON", json.dumps({"graph": {"nodes": NEAR, "edges": [*GRAPH.edges]}})),
    ("node-link JSON", json.dumps({"paths": [*GRAPH.edges]})),
    ("neighbours in JSON", json.dumps(NEAR)),
    ("neighbours in JSON", json.dumps(nx.to_dict_of_dicts(GRAPH))),
    ("neighbours in JSON", json.dumps({a: {b: int(b in NEAR[a]) for b in NEAR} for a in NEAR})),
    ("neighbours in JSON", json.dumps(RECORDS)),
    ("neighbours in JSON", json.dumps({"title": "Isle", "towns": RECORDS})),
    ("neighbours in JSON", json.dumps({node: {"exits": near} for node, near in NEAR.items()})),
    ("node-link JSON", json.dumps(ELEMENTS["nodes"] + ELEMENTS["edges"])),
    ("neighbours in JSON", json.dumps({"lands": [{"towns": RECORDS[:2]}, {"towns": RECORDS[2:]}]})),
    ("neighbours in JSON", json.dumps(nx.adjacency_data(GRAPH))),
    ("node-link JSON", json.dumps({"routes": [{"city1": a, "city2": b} for a, b in GRAPH.edges]})),
    ("neighbours in rows", "Town,1st neighbour,2nd neighbour¶Ash,Bay,Cove¶Cove,Dun,Bay"),
    ("neighbours in rows", "Town,First neighbour,Second neighbour¶Ash,Bay,Cove¶Cove,Dun,Bay"),
    (
        "neighbours in one cell",
        'Town,Neighbours¶Cove,"Ash, Bay and Dun"¶Ash,Bay¶Bay,Cove and Ash¶Dun,Cove',
    ),
    ("DOT", "graph { Ash -- Bay -- Cove -- {Ash Dun} }"),
    (
        "DOT",
        '// Roads¶digraph "a map" {¶node [shape=box]; subgraph cluster0 { Ash:n -> "Bay":s }¶'
        '{Ash Bay Dun} -> Cove [label="3"]¶}¶// End',
    ),
    (
        "DOT",
        "graph { 0 [label=Ash]; 1 [label=Bay]; 2 [label=Cove]; 3 [label=Dun]; 0--1--2--0; 2--3 }",
    ),
    ("Pajek", "% Roads¶" + VERTICES + "*Arcs¶1 2 1¶*Edges :1 ferry¶2 3¶3 1¶3 4"),
    ("Pajek", VERTICES + "*Edgeslist¶1 2¶3 1 2 4"),
    ("Pajek", VERTICES + "*Matrix¶0 1 1 0¶1 0 1 0¶1 1 0 1¶0 0 1 0"),
    ("GML", "¶".join(nx.generate_gml(GRAPH))),
    ("GEXF", "¶".join(nx.generate_gexf(GRAPH))),
]


@pytest.mark.parametrize(("form", "text"), FILES)
def test_each_kind_of_file_says_how_it_was_read(form, text):
    assert read(text)[:3] == (BOARD, f"{form}: 4 nodes, 4 lines", [])


@pytest.mark.parametrize(
    "text",
    [
        "0 1 2¶1 0 2¶2 0 1 3¶3 2",
        "0 1 2¶1 2¶2 3¶3",
        "DL n=4¶format = edgelist1¶data:¶0 1¶0 2¶1 2¶2 3",
        "%%MatrixMarket matrix¶% Roads¶4 4 8¶0 1 5¶0 2 5¶1 2 5¶2 3 5",
        "Version,2¶,0,1,2,3¶0,0,1,1,0¶1,1,0,1,0¶2,1,1,0,1¶3,0,0,1,0",
        "0 1 1 0¶1 0 1 0¶1 1 0 1¶0 0 1 0",
        "0 2 7 0¶2 0 1 0¶7 1 0 4¶0 0 4 0",
        "[[0, 2, 7, 0], [2, 0, 1, 0], [7, 1, 0, 4], [0, 0, 4, 0]]",
    ],
)
def test_numbered_nodes(text):
    assert read(text).board == load_board(nx.convert_node_labels_to_integers(GRAPH))


def test_hyphens_between_names_with_spaces():
    assert read("Old Ash-Bay¶Bay-New Cove¶New Cove-Old Ash").board.nodes == (
        "Bay",
        "New Cove",
        "Old Ash",
    )


def test_a_networkx_grid():
    grid = nx.grid_2d_graph(2, 3)
    assert read("¶".join(nx.generate_edgelist(grid))).board == load_board(grid)


def board(lines):
    return Board.build(tuple(line.split("-")) for line in lines.split("¶"))


@pytest.mark.parametrize(
    ("text", "lines"),
    [
        ("id,Town A,Town B,km¶0,1,0,9¶1,0,2,2¶2,4,1,7¶3,1,3,3¶4,4,2,7", "1-0¶0-2¶4-1¶1-3¶4-2"),
        ("a,b,note¶b,c¶c,a", "a-b¶b-c¶c-a"),
        ("a,b,c,d¶b,c,e¶c,d¶d,e¶e,f", "a-b¶a-c¶a-d¶b-c¶b-e¶c-d¶d-e¶e-f"),
        ("Ash,Bay¶Bay,Cove,Old road¶Cove,Dun", "Ash-Bay¶Bay-Cove¶Cove-Dun"),
        ("Ash,Bay,Red¶Bay,Cove,Red¶Cove,Dun,Tan¶Dun,Elm,Tan", "Ash-Bay¶Bay-Cove¶Cove-Dun¶Dun-Elm"),
        ("Ash,Bay,3¶Bay,Cove,1,Red¶Cove,Dun,2,Tan", "Ash-Bay¶Bay-Cove¶Cove-Dun"),
        ("id,id1,id2¶1,2,3¶2,3,1", "2-3¶3-1"),
        (
            "WA,NT,SA¶NT,SA,Q¶SA,Q,NSW,V¶Q,NSW¶NSW,V¶V",
            "WA-NT¶WA-SA¶NT-SA¶NT-Q¶SA-Q¶SA-NSW¶SA-V¶Q-NSW¶NSW-V",
        ),
        ("0;1;2,3¶1;2;0,3¶2;3;1,2", "0-1¶1-2¶2-3"),
        ("1,2,7¶1,3¶3,2", "1-2¶2-3¶3-1"),
        ("1,Ash,Bay¶2,Bay,Cove¶3,Bay,Dun", "Ash-Bay¶Bay-Cove¶Bay-Dun"),
        ("4 5¶1 2¶2 3¶3 4¶4 1¶1 3", "1-2¶2-3¶3-4¶4-1¶1-3"),
        ("6 5¶5 4¶4 3¶3 2¶2 1¶1 0", "6-5¶5-4¶4-3¶3-2¶2-1¶1-0"),
        ("a,b¶b,</b>", "a-b¶b-</b>"),
        ("a,b¶b,None", "a-b¶b-None"),
        ("Ash,Bay¶Ash,Cove¶Cove,Elm;Oak", "Ash-Bay¶Ash-Cove¶Cove-Elm;Oak"),
        ('Ash,Bay¶Ash,"Elm, Ohio, US"', "Ash-Bay¶Ash-Elm, Ohio, US"),
        ("Ash,Bay¶Bay,Old Mill", "Ash-Bay¶Bay-Old Mill"),
        ("node,neighbours¶n0,n1 / n2 / n3", "n0-n1¶n0-n2¶n0-n3"),
    ],
)
def test_notes_and_odd_names(text, lines):
    assert read(text).board == board(lines)


@pytest.mark.parametrize(
    ("text", "as_lines", "as_neighbours"),
    [
        ("a,b,c¶b,d", "a-b¶b-d", "a-b¶a-c¶b-d"),
        ("1,2,7¶2,3¶3,1", "1-2¶2-3¶3-1", "1-2¶1-7¶2-3¶3-1"),
        ("Ash,Bay¶Bay,Up|down", "Ash-Bay¶Bay-Up|down", "Ash-Bay¶Bay-Up¶Bay-down"),
        ("0,1,2¶1,2,3", "0-1¶1-2", "0-1¶0-2¶1-2¶1-3"),
        ("a,b,c¶a,d¶c,d", "a-b¶a-d¶c-d", "a-b¶a-c¶a-d¶c-d"),
        ("n0,n1 / n2 / n3", "n0-n1 / n2 / n3", "n0-n1¶n0-n2¶n0-n3"),
        ("n0,n1¶n1,n2 n3", "n0-n1¶n1-n2 n3", "n0-n1¶n1-n2¶n1-n3"),
        ('A,B¶B,"D, E"', "A-B¶B-D, E", "A-B¶B-D¶B-E"),
        ("Ash,Bay¶Bay,Cove;Dun", "Ash-Bay¶Bay-Cove;Dun", "Ash-Bay¶Bay-Cove¶Bay-Dun"),
    ],
)
def test_each_remedy_settles_a_doubt(text, as_lines, as_neighbours):
    with pytest.raises(AmbiguousFileError, match=r"may (be|hold) "):
        read(text)
    assert read(text, "lines").board == board(as_lines)
    assert read(f"node,neighbours¶{text}").board == board(as_neighbours)
    assert read(text, "neighbours").board == board(as_neighbours)


@pytest.mark.parametrize("header", ["", "nr,ici,là¶", "from,to¶"])
def test_a_few_numbered_rows(header):
    text = "1,0,2¶2,0,3¶3,1,2"
    with pytest.raises(ValueError, match=r"(?s)column 1 may hold nodes.*--columns 2,3"):
        read(header + text)
    assert read(f"nr,node1,node2¶{text}").board == board("0-2¶0-3¶1-2")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("from,to¶a,b¶b,#REF!¶c,#REF!", "line 3: #REF! is a spreadsheet's error"),
        (",a,b,c¶a,0,1,1¶b,1,0,#N/A¶c,1,0,0", "line 3: '#N/A' is no mark"),
        (",a,b,c,Total¶a,0,1,1,2¶b,1,0,0,1¶c,1,0,0,1", "'Total' needs both a row and a column"),
        (",a,b,c,d¶a,1,0,1¶b,1,0¶c,1¶d", "cells are missing"),
        (",a,b,c,d¶a,0,1,2,3¶b,1,0,1,2¶c,2,1,0,1¶d,3,2,1,0", "table of distances"),
        ("a,1,2¶b,3,4¶c,5,6¶a,b,9¶b,c,9", "numbers in column 2 may not be nodes"),
        (listed("{},{}", ",") + ",coast", "line 4: 'coast' is not listed"),
        ("a,b,c,¶0,1,1,a¶1,0,0,b¶1,0,0,c", "line 1: 'c' may be a node"),
        (listed("{},{}", ",").replace("Ash", "Asp", 1), "'Ash' is not listed"),
        ("Ash¶Bay¶Cove", "one column of names"),
        ("Ash¶Cove¶Old Bay", "one column of names"),
        ("ASH,BAY¶Bay,Cove¶Cove,Ash", "'Bay' and 'BAY' may be one node"),
        ("Ash,1¶Bay,1¶Cove,1", "numbers in column 2 may not be nodes"),
        ("Ash,Asia¶Bay,Asia¶Cove,Peru¶Dun,Peru¶Elm,Asia¶Fen,Peru¶" + RING, "table of nodes"),
        ('{"a": ["b"], "b": ["c"], "a": ["c"]}', "'a' is given twice"),
        ("[[1, 2, 3], [0, 2, 3], [0, 1, 3], [0, 1, 2]]", "a line has two nodes"),
        ('[["a", "b", "c"], ["b", "c"]]', "a line has two nodes"),
        (json.dumps([each | {"ferries": ["Dun"]} for each in RECORDS]), "each list nodes"),
        ("from,to,joined¶a,b,1¶a,c,0¶a,d,0¶b,c,1¶b,d,0¶c,d,1", "every pair has a row"),
        ("from,to,,from,to¶1,2,,3,4¶2,3,,4,1", "column 'from' names nodes, but is not read"),
        ("1,2,,3,4¶2,3,,5,1¶4,5,,5,2", "line 1: '3' may be a node"),
        ("1 - 2 - 3¶3 - 4¶4 - 2", "line 1: '3' may be a node"),
        ("0 to 1¶1 to 2¶1 to 3", "column 2 may hold nodes"),
        ("Town,1,2¶1,2,5¶2,1,3¶3,2,4¶4,3,5¶5,4,1", "line 1 may be titles"),
        ("a,b,c,d,e¶b,c,d,e,¶c,,e,,", "line 1: 'c' may be a node"),
        ("Town,Land borders,Sea borders¶1,2;3,¶2,4,3¶3,4,", "'Sea borders' names nodes"),
        (
            'Town,Borders¶Ash,"Bay (2), Cove (1)"¶Bay,Cove (3)¶Cove,Dun (1)',
            "rows do not lead to each other",
        ),
        (",a,b,c¶a,,o,o¶b,o,,¶c,o,,", "line 2: 'o' is no mark"),
        (",a,b,c¶a,,x,x¶b,x,,¶c,x,,¶x is a road", "line 5: 'x is a road' needs"),
        ("Ash,Bay¶Bay,Cove¶Bay,Dun¶By Ann", "line 4 has no node in column 2 beside 'By Ann'"),
        ('{"roads": [[1, 2], [2, 3]], "ferries": [[1, 3]]}', '"roads" and "ferries"'),
        ("[[1, 4], [0, 2], [1, 3], [2, 4], [3, 0]]", "a line has two nodes"),
        (json.dumps(FERRIES), "each list nodes"),
        ('{"a": {"b": 0, "c": 2}, "b": {"c": 1}, "c": {}}', "'b' has 0 or null"),
        ('{"a": {"b": null, "c": 2}, "b": {"c": 1}, "c": {}}', "'b' has 0 or null"),
        ("From,To¶Ash,Bay¶Bay,¶Bay,Cove", "^board file map: line 3 has no To beside 'Bay'$"),
        ("from,to,km¶,Ash,3¶,Bay,3¶,Cove,3", "line 2 has no from"),
        ("Town,Neighbour,km¶,Ash,3¶,Bay,3¶,Cove,3", "line 2 has no Town"),
        (",Ash,3¶,Bay,3¶,Cove,3", "numbers in column 2 may not be nodes"),
        ('From,To¶Ash,Bay¶"""",Cove', "line 3: . is a ditto mark"),
        ("Ash,Hood's Bay¶Hood\u2019s Bay,Cove¶Cove,Ash", "line 2: .* may be one node or two"),
        ("2 3 0¶1 3 0¶1 2 4¶3 0 0", "lack their node at the start of each row"),
        ("graph { a -- b } graph { c -- d }", "this has 2"),
        ("graph {¶a -- b¶b -- ¶}", "not valid DOT"),
        ("graph " + "{" * 30 + "a -- b" + "}" * 30, "6 levels of braces"),
        ("graph { a -- b; c }", "disconnected"),
        ("*Vertices 2¶*Edges¶1 3", "line 3: '3' is not among"),
        ("graph [ node [ id 1 ] edge [ source 1 target 2 ] ]", "not valid GML"),
    ],
)
def test_refusals(text, cause):
    with pytest.raises(ValueError, match=cause):
        read(text)


@pytest.mark.parametrize(
    ("text", "warning"),
    [
        ("ici,là¶Ash,Bay¶Bay,Cove", "line 1 is read as titles"),
        ("from,to¶a,b¶b,?¶a,?", "line 3: '?' is read as a node"),
        ('{"edges": [[1, 2], [2, 3]], "ferries": [[1, 3]]}', '"ferries" may be more lines'),
    ],
)
def test_warnings(text, warning):
    assert warning in read(text).warnings[0]


def test_graphml_defaults_and_yed_lives_labels():
    nodes = [
        '<node id="n0"><data key="t"><List><Label Text="Ash"/></List></data></node>',
        '<node id="n1"><data key="t"><List><Label><Label.Text>Bay</Label.Text></Label></List>'
        '</data><data key="g"><RectD X="4" Y="2" Width="2" Height="2"/></data></node>',
    ]
    keys = [f'<key id="{key}" attr.name="{key}"><default>7</default></key>' for key in "xy"]
    graph = f'<graph>{"".join(nodes)}<edge source="n0" target="n1"/></graph>'
    board = read(f"<graphml>{''.join(keys)}{graph}</graphml>").board
    assert (board.nodes, board.coordinates) == (("Ash", "Bay"), ((7, 7), (5, -3)))


@pytest.mark.parametrize(("creator", "y"), [("yFiles", -5), ("Gephi", 5)])
def test_only_yeds_gml_has_y_pointing_down(creator, y):
    nodes = "".join(f"node [ id {at} graphics [ x 1 y {5 * at} ] ] " for at in (0, 1))
    text = f'Creator "{creator}"¶graph [ {nodes} edge [ source 0 target 1 ] ]'
    assert read(text).board.coordinates == ((1, 0), (1, y))


def test_an_upload_has_its_warnings_and_is_still_a_board():
    upload = read_upload(
        "from,to,via\nÅre,b,c\nb,c,Åre".encode("cp1252"), "map.csv", encoding="cp1252"
    )
    assert upload["reading"] == "lines with a weight or note: 3 nodes, 2 lines"
    assert (upload["form"], upload["columns"]) == ("lines", (1, 2))
    [column] = upload["warnings"]
    assert "'via' names nodes" in column
    assert load_board(upload).nodes == ("b", "c", "Åre")
