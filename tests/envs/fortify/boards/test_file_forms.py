"""Board files as people save them give the same board as clean ones, or name the cause."""

import json
import unicodedata

import networkx as nx
import pytest

from dicefort.envs.boards import MAX_FILE_BYTES, Board, read_board_bytes

EDGES = [
    ("Avon", "Béziers"),
    ("Béziers", "Cork"),
    ("Cork", "Avon"),
    ("Cork", "Dee"),
    ("Dee", "Ely"),
]
BOARD = Board.build(EDGES)
GRAPH = nx.Graph(EDGES)


def rows(pattern="{},{}", edges=EDGES):
    return "".join(pattern.format(*edge, number) + "\n" for number, edge in enumerate(edges, 1))


def node_link(key="edges", graph=GRAPH):
    return json.dumps(nx.node_link_data(graph, edges=key), ensure_ascii=False)


def read(content, filename="map.csv"):
    return read_board_bytes(content.encode() if isinstance(content, str) else content, filename)


CSV = "source,target\n" + rows()
GRAPHML = '<?xml version="1.0" encoding="UTF-8"?>\n' + "\n".join(nx.generate_graphml(GRAPH))
INDEX = {name: index for index, name in enumerate(GRAPH)}

EDGE_LISTS = {
    "no header": rows(),
    "header": CSV,
    "no final line break": CSV.rstrip(),
    "CRLF": CSV.replace("\n", "\r\n"),
    "CR": CSV.replace("\n", "\r"),
    "CR CR LF": CSV.replace("\n", "\r\r\n"),
    "semicolons": CSV.replace(",", ";"),
    "tabs": CSV.replace(",", "\t"),
    "bars": CSV.replace(",", " | "),
    "spaces": CSV.replace(",", "   "),
    "tabs and spaces": rows("{} {}", EDGES[:2]) + rows("{}\t{}", EDGES[2:]),
    "comma and tab": rows("{},\t{}"),
    "arrows": rows("{} -> {}"),
    "dashes": rows("{} - {}"),
    "dashed pairs": rows("{}-{}"),
    "dashed pairs on one line": rows("{}-{}").replace("\n", " "),
    "Excel's sep line": "sep=;\n" + rows("{};{}"),
    "quotes": rows('"{}","{}"'),
    "single quotes": rows("'{}', '{}'"),
    "curly quotes": rows("\u201c{}\u201d,\u201c{}\u201d"),
    "spaces round quotes": rows(' "{}" , "{}" '),
    "spaces round names": rows("  {} ,\u00a0{}\t"),
    "hidden marks": rows("{}\u200b,\ufeff{}"),
    "decomposed accents": rows("{},{}", EDGES[:1])
    + unicodedata.normalize("NFD", rows(edges=EDGES[1:])),
    "comments": '# My "map, v2\n' + CSV + "  // more\n% end\n#Ely,Avon\n",
    "comments after lines": rows("{},{} # a road, or two"),
    "comments after spaced lines": rows("{} {}  # a road, or two"),
    "unspaced comment": CSV.replace("Cork,Avon", "Cork,Avon #coast"),
    "comment quoted by a spreadsheet": '"# roads, mostly",\n' + rows(),
    "commented header": "# from,to\n" + rows(),
    "pasted with its code fence": f"```csv\n{CSV}```\n",
    "blank rows": "\n\n" + CSV.replace("\n", "\n,\n \n"),
    "title": "My board\n" + CSV,
    "title with no header": "My board\n\n" + rows(),
    "padded titles": 'Board 2,,\n"Drawn on Monday, in ink",,\nVersion,3,\n,,\n' + CSV,
    "title with a comma": "Roads, by Ann\n" + CSV.replace(",", ";"),
    "title in plain text": "My board\nfrom to\n" + rows("{} {}"),
    "long title in plain text": "Roads of the north\n" + rows("{} {}"),
    "title that reads like a header": "Roads from Avon to Ely\n" + CSV,
    "header twice": CSV + CSV,
    "header From, To": " From , To \n" + rows(),
    "header node1": "node1,node2\n" + rows(),
    "header Town A": "Town A,Town B\n" + rows(),
    "header fromNode": "fromNode,toNode\n" + rows(),
    "header u v": "u v\n" + rows("{} {}"),
    "header A,B": "A,B\n" + rows(),
    "German header": "Von;Nach\n" + rows("{};{}"),
    "unknown header over weights": "ici,là,poids\n" + rows("{},{},1.5"),
    "pandas with no names": "0,1\n" + rows(),
    "pandas with an index": ",source,target\n" + rows("{2},{0},{1}"),
    "weights": rows("{},{},0.5"),
    "decimal commas": rows("{};{};0,5"),
    "notes": "from,to,note\n" + rows('{},{},"one;\ntwo, three"'),
    "Gephi's columns": "Id,Type,Target,Source,Weight\n" + rows("{2},Undirected,{0},{1},1"),
    "empty columns": rows(",,{},{},,"),
    "networkx's attributes": rows("{} {} {{'weight': 1, 'kind': 'road'}}"),
    "networkx's empty attributes": "\n".join(nx.generate_edgelist(GRAPH)),
    "twice and both ways": CSV + rows() + rows("{1},{0}"),
    "another order": rows(edges=EDGES[::-1]),
}
DOCUMENTS = {
    "edges.json": node_link("edges"),
    "links.json": node_link("links"),
    "directed.json": node_link(graph=nx.MultiDiGraph(GRAPH)),
    "pairs.json": json.dumps(EDGES),
    "options.json": json.dumps(BOARD.to_json()),
    "d3.json": json.dumps(
        {
            "nodes": [{"name": name} for name in INDEX],
            "links": [{"source": INDEX[a], "target": INDEX[b]} for a, b in EDGES],
        }
    ),
    "cytoscape.cyjs": json.dumps(nx.cytoscape_data(GRAPH)),
    "json-named-as-text.txt": node_link(),
    "networkx.graphml": GRAPHML,
    "leading-blank-line.graphml": "\n" + GRAPHML,
    "graphml-with-no-suffix": GRAPHML,
}
ENCODINGS = ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]


@pytest.mark.parametrize("form", EDGE_LISTS)
def test_edge_lists(form):
    assert read(EDGE_LISTS[form]) == BOARD


@pytest.mark.parametrize("filename", DOCUMENTS)
def test_json_and_graphml(filename):
    assert read(DOCUMENTS[filename], filename) == BOARD


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize(
    "text", [CSV, rows(), node_link(), GRAPHML], ids=["csv", "bare", "json", "xml"]
)
def test_encodings(text, encoding):
    assert read(text.encode(encoding), "map") == BOARD


def test_graphml_in_the_encoding_it_declares():
    assert read(GRAPHML.replace("UTF-8", "ISO-8859-1").encode("latin-1"), "a.graphml") == BOARD


@pytest.mark.parametrize(("name", "encoding"), [("Тверь", "windows-1251"), ("Łódź", "ISO-8859-2")])
def test_a_declared_code_page_is_used(name, encoding):
    text = GRAPHML.replace("UTF-8", encoding).replace("Cork", name)
    assert name in read(text.encode(encoding), "a.graphml").nodes
    assert name in read(text.encode("utf-8-sig"), "saved-again-in-notepad.graphml").nodes


@pytest.mark.parametrize("encoding", ["utf-8", *ENCODINGS])
@pytest.mark.parametrize("names", [("c", "B"), ("Ö", "Århus"), ("Plzeň", "→"), ("é→", "β")])
def test_a_file_of_two_names_is_not_taken_for_another_encoding(names, encoding):
    assert set(read("\t".join(names).encode(encoding)).nodes) == set(names)


@pytest.mark.parametrize(
    ("text", "nodes"),
    [
        ("a,b", ["a", "b"]),
        ("a,A", ["A", "a"]),
        ("u,v\nv,w", ["u", "v", "w"]),
        ("start,end\nend,mid", ["end", "mid", "start"]),
        ("node1,node2\nnode2,node10", ["node1", "node2", "node10"]),
        ("from,to\nsource,target\ntarget,x", ["source", "target", "x"]),
        ("here,there\n1,2\n2,3", ["1", "2", "3"]),
        ("Board 2\n1,2\n2,3", ["1", "2", "3"]),
        ("New York,Los Angeles\nLos Angeles,El Paso", ["El Paso", "Los Angeles", "New York"]),
        ('"New York" Rome\nRome "El Paso"', ["El Paso", "New York", "Rome"]),
        ('"Paris, TX",Rome\nRome,Oslo', ["Oslo", "Paris, TX", "Rome"]),
        ("Paris, TX;Rome, GA\nRome, GA;Troy, NY", ["Paris, TX", "Rome, GA", "Troy, NY"]),
        ("a-1 a-2\na-2 b-1", ["a-1", "a-2", "b-1"]),
        ("Room #1,Room #2\nRoom #2,Room #3", ["Room #1", "Room #2", "Room #3"]),
        ('"#1",a\na,#2', ["#1", "#2", "a"]),
        ("<b>,[i]\n[i],=1+1", ["<b>", "=1+1", "[i]"]),
        ("007,7\n7,NA", ["007", "7", "NA"]),
        ("東京,大阪\n大阪,Москва", ["Москва", "大阪", "東京"]),
        ("0,1,1\n1,2,3\n2,3,1\n3,4,2\n4,0,1", ["0", "1", "2", "3", "4"]),
    ],
)
def test_names_that_look_like_something_else(text, nodes):
    assert list(read(text).nodes) == nodes


BOMB = (
    '<?xml version="1.0"?><!DOCTYPE g [<!ENTITY a "aa"><!ENTITY b "&a;&a;">]><graphml>&b;</graphml>'
)
REFUSED = {
    "self-loop.csv": (CSV + "Dee,Dee", "line 7: 'Dee' is joined to itself"),
    "two-parts.csv": (CSV + "X,Y", "line 7: .*disconnected.*'X'"),
    "stray-first.csv": ("a,b\nc,d\nd,e", "line 1 may be titles, or a line that no other"),
    "stray-rooms.csv": ("Room 1,Room 2\nRoom 3,Room 4\nRoom 4,Room 5", "line 1 may be titles"),
    "unknown-header.csv": ("Ici,Voisine\n" + rows(), "line 1 may be titles"),
    "header-or-nodes.csv": (
        "source,target\nsource,a\na,target",
        "line 1 may be titles, or two nodes",
    ),
    "header-with-a-node.csv": (
        "Avon,x,km\n" + rows("{},{},1"),
        "line 1 may be titles, or two nodes",
    ),
    "header-below-a-line.csv": ("Ely,Avon\n" + CSV, "line 1: this names nodes"),
    "other-separator-first.csv": ("Ely;Avon\n" + rows(), "line 1 has no .* beside 'Ely;Avon'"),
    "other-separator-last.csv": (CSV + "Ely;Avon", "line 7 has no target beside 'Ely;Avon'"),
    "one-name.csv": (CSV + "Ely,", "line 7 has no target"),
    "open-quote.csv": (CSV.replace("Cork,Dee", 'Cork,Dee,"note'), "line 5: a quotation mark"),
    "comment-or-name.csv": ("a,b\nb,#1\n#1,a", "line 3: this may be a comment"),
    "floats.csv": ("1,2\n2.0,3\n3,1", "line 2: '2.0' and '2'"),
    "capitals.csv": (CSV + "CORK,Ely", "line 7: 'CORK' and 'Cork' may be one node"),
    "full-width.csv": ("1,2\n\uff11,3\n3,2", "line 2: .* may be one node"),
    "formula.csv": (CSV + "#N/A,Ely", "line 7: #N/A is a spreadsheet's error"),
    "neighbours.txt": ("a b c\nb c d\nc d a", "line 1: 'c' may be a node"),
    "numbered-neighbours.txt": ("0 1 3\n1 2 3", "column 1 may hold nodes"),
    "unquoted-spaces.txt": ("a b\nb New York\na c", "line 2: 'York' may be a node"),
    "row-numbers.csv": ("1,0,2\n2,0,3\n3,1,2\n4,1,3\n5,3,4", "column 1 may hold nodes"),
    "escape.csv": ("a,b\x1b[2J", "control character"),
    "long-name.csv": ("a," + "b" * 201, "1 to 200 characters"),
    "empty.csv": ("", "no lines"),
    "only-a-header.csv": ("from,to\n", "no lines"),
    "cyrillic.csv": ("Тверь,Псков".encode("cp1251"), "line 1 is not UTF-8"),
    "workbook.xlsx": (b"PK\3\4\x14", "not text; save it as a table"),
    "graph.yaml": ("a: [b]", ".yaml files are not read"),
    "nodes.csv": (rows(edges=[(n, n + 1) for n in range(1024)]), "at most 1,024 nodes"),
    "many-nodes.csv": (rows(edges=[(n, n + 1) for n in range(3000)]), "too many names"),
    "rows.csv": ("a,b\n" * 100_001, "at most 100,000 rows"),
    "wide.csv": ("a," * 10_001, "line 1: a row has at most 20,000 characters"),
    "elements.graphml": ("<graphml>" + "<a/>" * 200_000, "200,000 XML elements"),
    "bytes.csv": (b"a" * (MAX_FILE_BYTES + 1), "too large"),
    "cut.json": ('{\n"nodes": [', "line 2: not valid JSON"),
    "deep.json": ("[" * 100_000, "nested too deeply"),
    "no-links.json": ('{"nodes": [1, 2]}', '"links" or "edges"'),
    "both.json": ('{"links": [[1, 2]], "edges": [[1, 3]]}', "keep one"),
    "no-target.json": ('{"links": [{"source": 1}]}', 'entry 1 of "links" needs'),
    "typo.json": ('{"nodes": ["a", "b"], "edges": [["a", "B"]]}', "'B' is not among"),
    "twice.json": ('{"nodes": ["a", "b", "a"], "edges": [["a", "b"]]}', "'a' was already given"),
    "lone.json": ('{"nodes": [1, 2, 3], "edges": [[1, 2]]}', "entry 3 .*disconnected"),
    "nan.json": ('{"edges": [[1, 2]], "coordinates": {"1": [0, NaN], "2": [0, 0]}}', "finite"),
    "newer.json": ('{"graph": {"dicefort_format": 2}, "edges": [[1, 2]]}', "newer than"),
    "entities.graphml": (BOMB, "XML entities are not allowed"),
    "entities-in-utf-16.graphml": (BOMB.encode("utf-16"), "XML entities are not allowed"),
    "cut.graphml": (GRAPHML[:-20], "not valid XML.*line"),
    "loop.graphml": (GRAPHML.replace('target="Ely"', 'target="Dee"'), "line 13: 'Dee' is joined"),
    "other.xml": ("<svg/>", "not GraphML"),
    "two.graphml": ("<graphml><graph/><graph/></graphml>", "this has 2"),
    "hyper.graphml": ("<graphml><graph><hyperedge/></graph></graphml>", "hyperedge"),
}


@pytest.mark.parametrize("filename", REFUSED)
def test_refusals_name_the_file_the_place_and_the_cause(filename):
    content, cause = REFUSED[filename]
    with pytest.raises(ValueError, match=f"^board file {filename}: .*{cause}"):
        read(content, filename)
