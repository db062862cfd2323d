"""Whatever finds that games stall offers sudden death, and following that advice ends them."""

import json

import networkx as nx
import pytest

from dicefort.envs.boards import load_board, save_board

FLAG = ("--sudden-death", 20)


@pytest.fixture
def grid(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_board(load_board(nx.convert_node_labels_to_integers(nx.grid_2d_graph(6, 6))), "grid.json")
    return "grid.json"


def offers(printed):
    return "add --sudden-death 20" in " ".join(printed.split())


def test_evaluate(cli, grid):
    command = ("evaluate", "heuristic", "--against", "pretrained", "--game", "fortify")
    command += ("--board", grid, "--games", 20, "--no-luck", "--max-turns")
    assert offers(cli(*command, 200)[1])
    assert not offers(cli(*command, 10)[1])
    assert json.loads(cli(*command, 200, *FLAG, "--json")[1])["unfinished"] == 0


def test_tournament(cli, grid):
    command = ("tournament", "heuristic", "random", "--game", "fortify", "--board", grid)
    command += ("--games", 20, "--max-turns", 200, "--workers", 0)
    assert offers(cli(*command)[1])
    code, out, _ = cli(*command, *FLAG)
    assert (code, offers(out), "; 0 truncated" in out) == (0, False, True)


def test_boards_show(cli, grid):
    command = ("boards", "show", grid, "--agent", "random", "--games", 20, "--max-turns", 200)
    out = " ".join(cli(*command)[1].split())
    assert "random, sudden death" in out
    assert out.index("--sudden-death 20") < out.index("boards improve")
    cured = json.loads(cli(*command, *FLAG, "--json")[1])
    assert (cured["surveys"][0]["truncation_rate"], cured["warnings"]) == (0, [])


@pytest.mark.slow
def test_train(cli, grid):
    command = ("train", "fortify", "--board", grid, "--steps", 1000)
    command += ("--set", "evaluation.games=10", "--set", "evaluation.against=heuristic")
    code, _, said = cli(*command, "--init", "pretrained:version=2", "--out", "a")
    assert (code, offers(said)) == (0, True)
    code, _, said = cli(*command, *FLAG, "--init", "a", "--out", "b")
    assert (code, offers(said), "unfinished 0.0%" in said) == (0, False, True)
