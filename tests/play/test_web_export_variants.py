"""Maps, seatings and rules that a web export is given at run time."""

import itertools
import json

import networkx as nx
import pytest

import dicefort
from dicefort.agents.networks.shapes import NetworkShape
from dicefort.envs.boards import generate_board, save_board
from dicefort.play.web_export import export_web
from helpers.variants import make
from helpers.web_export import BOARDS, NAMES, check_against_engine, needs_node, node, noisy_agent

pytestmark = needs_node


def edges_of(graph):
    return {"edges": [[str(one), str(other)] for one, other in graph.edges]}


ROADS = {"edges": [list(edge) for edge in generate_board(30, 0, "roads").edges]}
UNEXPORTED = [
    {"board": ROADS, "suddenDeath": None},
    {"board": edges_of(nx.wheel_graph(11)), "players": 3, "suddenDeath": 0},
    {"board": ROADS, "players": 6, "teams": 3, "suddenDeath": 9},
    {"board": edges_of(BOARDS["tail"]), "players": 4, "teams": 2, "suddenDeath": 3},
    {"board": edges_of(nx.grid_2d_graph(7, 10)), "players": 5, "suddenDeath": 40},
]


def game_of(variant):
    names = {"players": "num_players", "suddenDeath": "sudden_death"}
    return dicefort.make_game("fortify", **{names.get(key, key): variant[key] for key in variant})


@pytest.mark.parametrize("algorithm", ["td", "ppo"])
def test_a_graph_network_plays_variants_that_were_not_exported(algorithm, tmp_path):
    game = dicefort.make_game("fortify", board="petersen", sudden_death=5)
    agent = noisy_agent(game, NetworkShape(kind="graph", channels=10, layers=2), algorithm)
    check_against_engine(agent, tmp_path, 100)
    assert not (tmp_path / "any-board.safetensors").exists()
    for variant in UNEXPORTED:
        check_against_engine(
            agent.network.for_game(game_of(variant)).agent(), tmp_path, 250, variant
        )


@pytest.mark.parametrize(("board", "has_its_own"), [("petersen", True), ("grid3x3", False)])
def test_pretrained_plays_variants_that_were_not_exported(board, has_its_own, tmp_path):
    export_web("pretrained", tmp_path, dicefort.make_game("fortify", board=board))
    assert (tmp_path / "any-board.safetensors").exists() == has_its_own
    for variant in UNEXPORTED[::2]:
        agent = dicefort.load_agent("pretrained", game_of(variant))
        check_against_engine(agent, tmp_path, 100, variant)


def test_a_network_keeps_what_it_knows_of_a_rule_that_was_not_exported(tmp_path):
    variant = {"board": ROADS, "suddenDeath": 6}
    agent = noisy_agent(game_of(variant), NetworkShape(kind="sparse", hidden=[4], any_board=True))
    dicefort.save_checkpoint(agent, agent.game, stored := tmp_path / "a.safetensors")
    export_web(stored, tmp_path, "fortify-petersen")
    check_against_engine(dicefort.load_agent(stored, agent.game), tmp_path, 100, variant)


def test_a_network_of_one_board_refuses_another(tmp_path):
    game = make("fortify-petersen")
    export_web(noisy_agent(game, NetworkShape(kind="sparse", hidden=[4])), tmp_path)
    own = {"board": {"edges": [edge[::-1] for edge in game.board.edges]}, "players": 2}
    same, *others = node(
        tmp_path, [["load", each] for each in (own, UNEXPORTED[0], {"players": 3})]
    )
    assert same["title"] == str(game)
    assert [f"plays only {game}" in each["error"] for each in others] == [True, True]
    [refusal] = node(export_web("pretrained", tmp_path, "fortress"), [["load", {"players": 3}]])
    assert 'unknown key in the options: "players"' in refusal["error"]


def test_a_map_may_be_node_link_json_or_an_agents_own(tmp_path):
    save_board(board := generate_board(12, 0, "roads"), tmp_path / "map.json")
    saved = json.loads((tmp_path / "map.json").read_bytes())
    nodes, links = saved["nodes"], saved["edges"]
    sound = [saved, {"nodes": nodes, "links": links}, {"nodes": board.nodes, "lines": board.edges}]
    faulty = {
        "disconnected": {"nodes": [*nodes, {"id": "Atlantis"}], "links": links},
        "the id of no node": {"nodes": nodes[1:], "links": links},
        "both named": {"nodes": [*nodes, nodes[0]], "links": links},
        'a node lacks "id"': {"nodes": [{"name": "a"}], "links": links},
        "just one of": saved | {"links": links},
    }
    folder = export_web("pretrained", tmp_path / "web", "fortify-petersen")
    answers = node(folder, [["load", {"board": each}] for each in (*sound, *faulty.values())])
    assert answers[0]["board"]["name"] == board.name
    for answer in answers[:3]:
        assert answer["board"]["lines"] == [*map(list, board.edges)]
    for words, answer in zip(faulty, answers[3:], strict=True):
        assert words in answer["error"]


def test_it_refuses_the_variants_that_python_refuses_and_numbers_nodes_alike(tmp_path):
    names = [*NAMES, "n10", "n2", "n02", "n", "N", "10"]
    names += ["\uffee", "😀" * 200, "9" * 30, "9" * 29 + "8"]
    paths = [names, [3, 10, 2], ["a"], ["a", "a"], ["a", "b", "b"], ["a", ""], ["a", "x" * 201]]
    paths += [["a", "b\0"], ["a", "\ud800"], ["a", "b\tc"], range(1024), range(1025)]
    boards = [{"edges": [*map(list, itertools.pairwise(path))]} for path in paths]
    boards += [
        {"edges": edges} for edges in ("ab", [["a"]], ["ab"], [[1, 2], [3, 4]], [[1, 2], [2, 1]])
    ]
    boards += [{}, {"edges": [[1, 2]], "lines": []}, {"edges": [[1, 2]], "coordinates": []}]
    variants = [{"board": board} for board in boards] + [
        {"board": {"edges": [[1, 2]]}, "players": 3}
    ]
    variants += [
        {"board": ROADS, "players": players, "teams": teams}
        for players in (1, 2, 3, 4, 6, 7, 2.5, "2")
        for teams in (None, 0, 2, 3, 4)
    ]
    variants += [{"board": ROADS, "suddenDeath": each} for each in (-1, 0, 1, 10**6, 10**7, True)]
    export_web("pretrained", tmp_path, "fortify-petersen")
    refused = 0
    for variant, answer in zip(
        variants, node(tmp_path, [["load", v] for v in variants]), strict=True
    ):
        try:
            game = game_of(variant)
        except ValueError as error:
            refused += 1
            assert answer["kind"] == "Error"
            words = answer["error"].replace('"', "'").split()
            assert words[1:3] == str(error).split()[1:3]
        else:
            assert (answer["title"], answer["sides"]) == (str(game), game.num_sides)
            assert answer["board"]["lines"] == [*map(list, game.board.edges)]
            assert answer["actions"] == [*map(game.describe, range(game.num_actions))]
    assert len(variants) - refused == 15
