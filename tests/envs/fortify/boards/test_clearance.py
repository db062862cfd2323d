"""No picture of a board runs a line under a node that it does not end at."""

import itertools
from xml.etree import ElementTree

import networkx as nx
import numpy as np
import pytest
from scipy.spatial import Delaunay

from dicefort.envs import drawing
from dicefort.envs.boards import Board, generate_board, layout, load_board
from dicefort.envs.drawing.pieces import FAINT_INK, ROAD
from dicefort.envs.fortify.boards import builtin_names
from dicefort.envs.fortify.cuts import without
from dicefort.envs.fortify.game import Fortify
from dicefort.envs.fortify.heat_map import HeatMap, Stack
from dicefort.envs.fortify.text_map import fits_terminal

LARGEST_AT_THE_TABLE = 40 + 1.25 + 2.5  # A node's radius, its outline, and half a line.
TOWNS = "Penrith Ashby Barrow Truro Ludlow Ely Kendal Hythe Oakham Jarrow Newark Frome"
IN_A_ROW = Board.build(
    ["ab", "bc", "cd", "ad", "ae", "ce"],
    coordinates={"a": (0, 0), "b": (1, 0), "c": (2, 0.1), "d": (3, 0), "e": (1, 1)},
)


def tree(nodes, rng):
    return nx.Graph((node, rng.integers(node)) for node in range(1, nodes))


def tree_and_more(lines_a_node):
    def make(nodes, rng):
        graph = tree(nodes, rng)
        pairs = rng.integers(nodes, size=(int(lines_a_node * nodes), 2))
        graph.add_edges_from((a, b) for a, b in pairs if a != b)
        return graph

    return make


def thinned(graph, share, rng):
    kept = nx.minimum_spanning_tree(graph)
    kept.add_edges_from(line for line in graph.edges if rng.random() < share)
    return kept


def roads(nodes, rng):
    triangles = Delaunay(rng.random((nodes, 2))).simplices
    sides = (line for corners in triangles for line in itertools.combinations(corners, 2))
    return thinned(nx.Graph(sides), 0.5, rng)


def lattice(nodes, rng):
    rows = int(nodes**0.5)
    return thinned(nx.grid_2d_graph(rows, nodes // rows), 0.8, rng)


KINDS = {
    "tree": tree,
    "roads": roads,
    "lattice": lattice,
    "motorways": tree_and_more(0.5),
    "dense": tree_and_more(3),
}


def least_distance(points, segments):
    """From a node to a piece of line that does not end at its centre. Both are complex."""
    starts, ends = np.transpose(segments)[..., None]
    along = ((points - starts) / (ends - starts)).real.clip(0, 1)
    distances = abs(starts + along * (ends - starts) - points)
    is_end = np.minimum(abs(points - starts), abs(points - ends)) < 0.3
    return distances[~is_end].min(initial=np.inf)


def check_svg(subject):
    """Gives the number of pieces of line."""
    page = ElementTree.fromstring(drawing.svg(subject))

    def numbers(tag, stroke, *names):
        found = page.findall(f"{{*}}{tag}[@stroke='{stroke}']")
        return np.array([[float(each.get(name)) for name in names] for each in found]).T

    x, y, radius, outline = numbers("rect", FAINT_INK, "x", "y", "rx", "stroke-width")
    x1, y1, x2, y2, width = numbers("line", ROAD, "x1", "y1", "x2", "y2", "stroke-width")
    segments = np.column_stack([x1 + 1j * y1, x2 + 1j * y2])
    touching = radius.max() + (outline.max() + width.max()) / 2
    moving = segments[segments[:, 0] != segments[:, 1]]
    assert least_distance(x + radius + 1j * (y + radius), moving) > touching
    return len(segments)


def check_table(board):
    """The web export takes the same map. Gives the number of pieces of line."""
    game = Fortify(board=board)
    drawn = game.hooks.table.variant(game)["map"]
    points = np.array(drawn["points"]) @ [1, 1j]
    ends = [[drawn["points"][board.index(name)] for name in line] for line in drawn["lines"]]
    assert [[route[0], route[-1]] for route in drawn["routes"]] == ends
    segments = np.array([each for route in drawn["routes"] for each in itertools.pairwise(route)])
    assert least_distance(points, segments @ [1, 1j]) > LARGEST_AT_THE_TABLE
    assert min(abs(a - b) for a, b in itertools.combinations(points, 2)) > 94
    return len(segments)


def check_straight_and_clear(board):
    assert check_svg(board) == check_table(board) == len(board.edges)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    "sizes",
    [(3, 4, 8, 12, 16, 20, 40), pytest.param([*range(3, 61), 120], marks=pytest.mark.slow)],
    ids=["some", "all"],
)
def test_an_arrangements_straight_lines_miss_the_nodes(kind, sizes):
    rng = np.random.default_rng(len(sizes))
    for nodes in sizes:
        check_straight_and_clear(load_board(KINDS[kind](nodes, rng)))


def test_a_ring_of_towns_with_roads_across_it():
    graph = nx.cycle_graph(TOWNS.split())
    across = "Barrow-Ely Ely-Jarrow Ludlow-Frome Kendal-Ashby Penrith-Jarrow"
    graph.add_edges_from(line.split("-") for line in across.split())
    check_straight_and_clear(load_board(graph))


@pytest.mark.parametrize("nodes", [5, 9, 16])
def test_every_node_joined_to_every_other(nodes):
    check_straight_and_clear(load_board(nx.complete_graph(nodes)))


@pytest.mark.slow
@pytest.mark.parametrize("kind", [roads, lattice])
def test_the_largest_maps(kind):
    board = load_board(kind(1024, np.random.default_rng(0)))
    check_svg(board)
    assert check_table(board) == len(board.edges)


def test_our_own_boards_need_no_detour():
    for board in *map(load_board, builtin_names()), generate_board(60, 1, "open"):
        check_straight_and_clear(board)


@pytest.mark.parametrize("board", [IN_A_ROW, load_board(nx.complete_graph(40))])
def test_a_line_goes_round_a_node_that_cannot_give_way(board):
    assert min(check_svg(board), check_table(board)) > len(board.edges)
    assert layout(IN_A_ROW) == IN_A_ROW.coordinates


def test_a_line_across_the_whole_map_takes_one_bow_over_the_top():
    # Two rows of towns, and a line that joins the ends of the upper one.
    graph = nx.grid_2d_graph(12, 2)
    nx.set_node_attributes(graph, {node: node for node in graph}, "pos")
    graph.add_edge((0, 1), (11, 1))
    board = load_board(graph)
    assert min(check_svg(board), check_table(board)) > len(board.edges)
    game = Fortify(board=board)
    drawn = game.hooks.table.variant(game)["map"]
    [bow] = [np.array(route) for route in drawn["routes"] if len(route) > 2]
    rises = np.diff(bow[:, 1])
    assert (np.sort(np.sign(rises)) == np.sign(rises)).all()  # Up, and then down.
    assert bow[:, 1].min() == 0 < bow[0, 1] < drawn["size"][1]


def test_a_map_in_characters_gives_way_to_a_list_rather_than_mislead():
    assert not fits_terminal(IN_A_ROW)
    assert fits_terminal(without(IN_A_ROW, [("a", "d")]))


def test_a_picture_that_cannot_be_clear_says_so():
    places = dict(enumerate(itertools.product(range(12), range(8))))
    graph = nx.complete_graph(places)
    nx.set_node_attributes(graph, places, "pos")
    assert "Too dense" in drawing.svg(load_board(graph))
    assert "Too dense" not in drawing.svg(IN_A_ROW)


def test_a_board_is_drawn_alike_before_and_after_its_cuts():
    board = load_board(KINDS["dense"](20, np.random.default_rng(0)))
    cuts = board.edges[3:9:2]
    before = HeatMap(board, "", [])
    whole, top = Stack([before, HeatMap(without(board, cuts), "", [], cuts=cuts)]), before.scene()
    shapes = whole.scene().shapes
    across = [shape.x for shape in shapes if getattr(shape, "text", "") in board.nodes]
    assert across[:20] == across[20:]
    assert whole.scene().width == top.width
