"""What `board=` takes, and how a board travels inside a game's options."""

import json
from pathlib import Path

import networkx as nx
import pytest

import dicefort
from dicefort.envs.boards import Board, generate_board, load_board, read_board_bytes, save_board
from helpers.paths import FIXTURES

STORED = FIXTURES / "boards"
GATE = Board.build([("North Gate", "Château"), ("Château", "Mill")])


@pytest.mark.parametrize("filename", ["yed.graphml", "gephi.graphml", "saved-v1.json"])
def test_editors_files_keep_their_labels_and_drawing(filename):
    board = load_board(STORED / filename)
    assert board == GATE
    assert board.coordinates == ((0, 0), (100, 0), (0, 100))


def test_cytoscape_graphml_has_names_but_no_drawing():
    board = load_board(str(STORED / "cytoscape.graphml"))
    assert (board, board.coordinates) == (GATE, None)


def test_repeated_labels_give_way_to_ids():
    content = (STORED / "gephi.graphml").read_bytes().replace(b"North Gate", b"Mill")
    with pytest.warns(UserWarning, match="2 nodes are labelled 'Mill'"):
        assert read_board_bytes(content, "a.graphml").nodes == ("0", "1", "2")


def test_a_graph_and_its_files_are_one_board(tmp_path):
    graph = nx.grid_2d_graph(2, 3)
    nx.write_graphml(graph, tmp_path / "grid.graphml")
    (tmp_path / "grid.json").write_text(json.dumps(nx.node_link_data(graph, edges="links")))
    nx.write_edgelist(graph, tmp_path / "grid.tsv", delimiter="\t")
    assert {load_board(path) for path in tmp_path.iterdir()} == {load_board(graph)}


@pytest.mark.parametrize("place", [(1, 2), [1, 2, 9], "1,2!"])
def test_a_graphs_places(place):
    graph = nx.path_graph(2)
    nx.set_node_attributes(graph, {0: (0, 0), 1: place}, "pos")
    assert load_board(graph).coordinates == ((0, 0), (1, 2))


def test_a_saved_board_reads_back_here_and_in_networkx(tmp_path):
    board = generate_board(30, 4)
    save_board(board, tmp_path / "map.json")
    graph = nx.node_link_graph(json.loads((tmp_path / "map.json").read_bytes()), edges="edges")
    for again in (load_board(tmp_path / "map.json"), load_board(graph)):
        assert (again, again.coordinates) == (board, board.coordinates)


def test_a_file_named_like_a_built_in_board_is_the_users(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("petersen.csv", "petersen", "mine"):
        Path(name).write_text("a,b\nb,c\n")
    for source in ("petersen.csv", "./petersen", Path("petersen"), "mine"):
        game = dicefort.make_game("fortify", board=source)
        assert dicefort.make_game("fortify", **game.options).board.nodes == ("a", "b", "c")
    assert len(load_board("petersen").nodes) == 10


def test_options_keep_a_users_drawing_of_a_built_in_board():
    graph = nx.Graph(load_board("petersen").edges, name="petersen")
    nx.set_node_attributes(graph, {node: (int(node), 1) for node in graph}, "pos")
    options = json.loads(json.dumps(dicefort.make_game("fortify", board=graph).options))
    assert dicefort.make_game("fortify", **options).board.coordinates[7] == (7, 1)
    assert dicefort.make_game("fortify", board="petersen").options["board"] == "petersen"


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("peterson", "unknown board 'peterson'; did you mean 'petersen'"),
        ("missing.csv", "cannot read board file missing.csv"),
        (STORED, "is a folder"),
        (7, "a built-in name, a path or a networkx graph"),
        (nx.Graph([(1, 1), (1, 2)]), "self-loops"),
        (nx.Graph([(1, 2), (3, 4)]), "disconnected"),
        (nx.Graph([(1, "1")]), "both named '1'"),
        (nx.path_graph(1025), "2 to 1,024 nodes"),
    ],
)
def test_bad_sources(source, cause):
    with pytest.raises(ValueError, match=cause):
        load_board(source)
