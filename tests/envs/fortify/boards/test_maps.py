"""The generator, the built-in maps and the automatic layout."""

import itertools
import math

import networkx as nx
import numpy as np
import pytest

import dicefort
from dicefort.envs.boards import Board, generate_board, generate_boards, layout, load_board
from dicefort.evaluation.surveys import survey


def crossings(board):
    at = {name: complex(*point) for name, point in zip(board.nodes, layout(board), strict=True)}

    def straddles(line, other):
        start, end = (at[name] for name in line)
        return math.prod(((at[name] - start) / (end - start)).imag for name in other) < 0

    return sum(
        straddles(first, second) and straddles(second, first)
        for first, second in itertools.combinations(board.edges, 2)
        if set(first).isdisjoint(second)
    )


def closest(board):
    return min(itertools.starmap(math.dist, itertools.combinations(layout(board), 2)))


@pytest.mark.parametrize("style", ["open", "citadel"])
@pytest.mark.parametrize("nodes", [4, 8, 13, 24, 48])
@pytest.mark.parametrize("seed", range(3))
def test_generated_maps_are_sparse_and_drawn_without_crossings(nodes, seed, style):
    board = generate_board(nodes, seed, style)
    assert board.nodes == tuple(map(str, range(nodes)))
    assert abs(len(board.edges) - 1.3 * nodes) < 2.5
    # Five lines between four nodes leave no dead end.
    assert (nodes > 4) <= sum(len(near) == 1 for near in board.neighbours) <= nodes / 3 + 1
    assert layout(board) == board.coordinates
    assert crossings(board) == 0
    assert closest(board) > 0.5


def test_a_seed_gives_the_same_map_in_every_release():
    assert generate_board(24, 0, "open").digest == "5278b1724b246710"
    assert generate_board(1024, 7).digest == "b858524e85d1c1ea"
    assert generate_board(1024, 7, "open").digest == "9883532ab8004877"
    assert generate_board(24, 0, "open").coordinates[0] == (0.12, 1.65)
    assert len({generate_board(24, seed) for seed in range(50)}) == 50


@pytest.mark.parametrize(
    ("style", "small", "large"),
    [
        ("roads", "d50e787bb810a0e4", "0d964bc071a1d6c2"),
        ("lattice", "693ddd68055c0809", "9058212c89e3a0cf"),
        ("ring", "8e65d48fc88ef5a2", "80a61898ea3fdf3a"),
        ("metro", "bac3929c7d965101", "63bb6b9b5553694a"),
    ],
)
def test_a_seed_gives_the_same_drawn_map_everywhere(style, small, large):
    assert generate_board(24, 0, style).digest == small
    assert generate_board(1024, 7, style).digest == large


@pytest.mark.parametrize(
    ("style", "sparsest", "densest"),
    [("roads", 1.5, 2.28), ("lattice", 1, 2.9), ("ring", 1.1, 1.9), ("metro", 1.05, 1.3)],
)
def test_drawn_maps_have_the_nodes_asked_for_and_their_style_s_density(style, sparsest, densest):
    for nodes, seed in itertools.product([*range(4, 16), 20, 33, 54], range(4)):
        board = generate_board(nodes, seed, style)
        assert board.nodes == tuple(map(str, range(nodes)))
        assert layout(board) == board.coordinates
        assert closest(board) > 0.5
        assert style == "ring" or crossings(board) == 0
        assert nodes < 20 or sparsest <= len(board.edges) / nodes <= densest


def test_no_board_of_a_set_is_isomorphic_to_another_or_to_one_excluded():
    training = generate_boards(512, nodes=9)
    unseen = generate_boards(100, nodes=9, exclude=training)
    assert (len(training), len(unseen)) == (512, 100)
    by_degrees = {}
    for board in training + unseen:
        graph = nx.Graph(board.edges)
        assert len(graph) == 9
        degrees = sorted(sorted(graph.degree[near] for near in graph[node]) for node in graph)
        alike = by_degrees.setdefault(str(degrees), [])
        assert not any(nx.is_isomorphic(graph, other) for other in alike)
        alike.append(graph)


def test_a_set_mixes_sizes_and_styles_and_repeats():
    boards = generate_boards(60, nodes=(6, 12))
    assert {len(board.nodes) for board in boards} == set(range(6, 13))
    assert len({board.name.split("-")[0] for board in boards}) == 6
    assert boards[-1].name == "roads-10-6589691610"
    assert generate_boards(5, nodes=(6, 12)) == boards[:5] != generate_boards(5, (6, 12), seed=1)


def test_a_set_takes_a_range_of_sizes():
    assert {len(board.nodes) for board in generate_boards(20, range(8, 16, 4))} == {8, 12}


def test_exclude_takes_whatever_board_does():
    first, second = generate_boards(2, nodes=10, styles="roads")
    renamed = nx.relabel_nodes(nx.Graph(first.edges), lambda name: f"town {int(name) * 7 % 10}")
    for exclude in first, renamed, first.to_json(), ["petersen", renamed], iter([first]):
        assert generate_boards(1, nodes=10, exclude=exclude, styles=["roads"]) == [second]


@pytest.mark.parametrize(
    ("request_", "cause"),
    [
        ({"count": 0}, "count must be"),
        ({"count": 200, "nodes": 6}, "cannot make 200 different boards of 6 nodes: 1,000 draws"),
        ({"nodes": (24, 12)}, "smaller number first"),
        ({"nodes": (6, 9, 12)}, "must have 2 entries"),
        ({"nodes": (3, 12)}, "nodes must be from 4"),
        ({"styles": []}, "styles is empty"),
        ({"styles": ["road"]}, "did you mean 'roads'"),
        ({"exclude": [7]}, "board must be"),
    ],
)
def test_bad_requests_for_a_set(request_, cause):
    with pytest.raises(ValueError, match=cause):
        generate_boards(**{"count": 3} | request_)


@pytest.mark.parametrize(("nodes", "seed"), [(3, 0), (1025, 0), (24.0, 0), (24, -1), (24, None)])
def test_bad_requests_for_a_map(nodes, seed):
    with pytest.raises(ValueError, match=r"(nodes|seed) must be"):
        generate_board(nodes, seed)


def test_random_games_end_on_generated_maps_unlike_on_a_grid():
    def truncated(board):
        return survey(dicefort.make_game("fortify", board=board), games=40).truncation_rate

    for style in ("open", "citadel"):
        assert np.mean([truncated(generate_board(25, seed, style)) for seed in range(5)]) < 0.05
    assert truncated(nx.grid_2d_graph(5, 5)) > 0.5


@pytest.mark.parametrize(("name", "nodes"), [("marches", 24), ("highlands", 36), ("realm", 48)])
def test_our_maps_are_drawn_without_crossings(name, nodes):
    board = load_board(name)
    assert (board.name, len(board.nodes), len(board.coordinates)) == (name, nodes, nodes)
    assert crossings(board) == 0


@pytest.mark.parametrize(
    "board",
    ["marches", *(pytest.param(name, marks=pytest.mark.slow) for name in ("highlands", "realm"))],
)
@pytest.mark.parametrize(
    ("players", "most_stalled", "fair_share"), [(2, 0.05, (0.40, 0.60)), (4, 0.15, (0.15, 0.40))]
)
def test_games_on_our_maps_end_last_and_are_fair(board, players, most_stalled, fair_share):
    game = dicefort.make_game("fortify", num_players=players, board=board)
    assert survey(game, "random", games=2000).truncation_rate < 0.03
    # The default map's first of four wins about 38%, so telling that from 40% takes many games.
    skilled = survey(game, "heuristic", games=3000 if (board, players) == ("marches", 4) else 600)
    assert skilled.median_turns >= 15
    assert skilled.truncation_rate < most_stalled
    assert fair_share[0] <= skilled.win_shares[0] <= fair_share[1]


@pytest.mark.parametrize(
    "graph",
    [nx.path_graph(2), nx.cycle_graph(12), nx.grid_2d_graph(4, 6), nx.balanced_tree(2, 4)],
    ids=["pair", "ring", "grid", "tree"],
)
def test_a_board_without_coordinates_gets_a_tidy_layout(graph):
    board = load_board(graph)
    assert board.coordinates is None
    assert crossings(board) == 0
    assert closest(board) > 0.5


def test_nodes_saved_on_one_spot_are_laid_out_afresh():
    board = Board.build([("a", "b"), ("b", "c")], coordinates=dict.fromkeys("abc", (0, 0)))
    assert closest(board) == pytest.approx(1, abs=0.01)
