import json
import shlex

import networkx as nx
import numpy as np
import pytest
from PIL import Image

import dicefort
from dicefort.envs.boards import (
    generate_board,
    generate_boards,
    load_board,
    load_boards,
    save_board,
)
from dicefort.evaluation.surveys import survey

QUICK = ("--games", 40, "--agent", "random")


def test_the_list(cli):
    code, out, _ = cli("boards")
    assert code == 0
    assert "marches (default)" in out
    listed = json.loads(cli("boards", "--json")[1])["boards"]
    assert {"name": "petersen", "nodes": 10, "lines": 15, "dead_ends": 0} in listed


def test_show_draws_and_measures_a_file_and_keeps_names_as_text(cli, tmp_path):
    (tmp_path / "map.csv").write_text("[red],b\nb,c\nc,[red]\nc,d\n")
    code, out, _ = cli("boards", "show", tmp_path / "map.csv", "--games", 40)
    assert code == 0
    assert "Read as lines in rows" in out
    for expected in ("map.csv: 4 nodes, 4 lines", "([red])", "Median turns", "Best start"):
        assert expected in out


def test_show_warns_when_games_rarely_end(cli, tmp_path):
    nx.write_edgelist(nx.dodecahedral_graph(), tmp_path / "ball.txt")
    assert "rarely end" in cli("boards", "show", tmp_path / "ball.txt", *QUICK)[1]
    report = json.loads(cli("boards", "show", tmp_path / "ball.txt", *QUICK, "--json")[1])
    assert report["surveys"][0]["truncation_rate"] > 0.5
    assert len(report["warnings"]) == 1
    assert "Warning" not in cli("boards", "show", "marches", *QUICK)[1]


def test_show_saves_a_picture_but_not_over_a_file(cli, tmp_path):
    command = ("boards", "show", "realm", *QUICK, "--json", "--picture", tmp_path / "a.png")
    (tmp_path / "a.png").write_text("mine")
    code, _, error = cli(*command)
    assert (code, (tmp_path / "a.png").read_text()) == (2, "mine")
    assert "--force" in error
    assert json.loads(cli(*command, "--force")[1])["nodes"] == 48
    with Image.open(tmp_path / "a.png") as picture:
        assert picture.width == 960


def test_a_command_replaces_only_its_own_unchanged_file(cli, tmp_path):
    path = tmp_path / "a.json"
    for nodes in (20, 30):
        assert cli("boards", "generate", path, "--nodes", nodes, "--seed", 2)[0] == 0
    assert cli("boards", "convert", "petersen", path)[0] == 2
    with pytest.raises(ValueError, match="force=True"):
        save_board(load_board("petersen"), path)
    path.write_bytes(path.read_bytes() + b" ")
    assert cli("boards", "generate", path)[0] == 2
    assert load_board(path) == generate_board(30, 2)
    assert cli("boards", "convert", "petersen", path, "--force")[0] == 0
    save_board(load_board("grid3x3"), path, force=True)
    save_board(load_board("marches"), path)
    assert load_board(path) == load_board("marches")


def test_generate_fills_a_folder_that_holds_nothing_else(cli, tmp_path):
    command = ("boards", "generate", tmp_path, "--nodes", "8-12", "--style", "ring")
    for count in (2, 3):
        assert cli(*command, "--style", "metro", "--count", count)[0] == 0
    expected = generate_boards(3, (8, 12), styles=(styles := ["ring", "metro"]))
    code, _, error = cli(*command, "--count", 2)
    assert (code, "also holds 00002.json" in error) == (2, True)
    assert list(load_boards(tmp_path)) == expected
    more = ("--style", "metro", "--count", 1, "--exclude", tmp_path)
    assert cli(*command[:2], tmp_path / "more", *command[3:], *more)[0] == 0
    assert load_boards(tmp_path / "more")[0] == generate_boards(4, (8, 12), styles=styles)[3]


def test_improve_saves_no_board_if_its_picture_is_refused(cli, tmp_path):
    (tmp_path / "a.svg").write_text("mine")
    command = ("boards", "improve", "grid3x3", tmp_path / "a.json", "--picture", tmp_path / "a.svg")
    assert cli(*command)[0] == 2
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


@pytest.mark.parametrize(
    ("content", "nodes"),
    [
        (b"R1;A;Ash;Bay\nR1;A;Bay;Cove\nR2;B;Cove;Ash", ("Ash", "Bay", "Cove")),
        (b"Ash,Bay,Cove\nDun,Bay,Elm,Fen", ("Ash", "Bay", "Cove", "Dun", "Elm", "Fen")),
        ("Bonn,Köln".encode("cp1252"), ("Bonn", "Köln")),
    ],
)
def test_the_command_in_a_refusal_settles_it(cli, tmp_path, monkeypatch, content, nodes):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "my map.csv").write_bytes(content)
    code, _, error = cli("boards", "show", "my map.csv")
    [command] = [line for line in error.splitlines() if "dicefort boards convert" in line]
    assert (code, cli(*shlex.split(command)[1:])[0]) == (2, 0)
    assert load_board("my map.json").nodes == nodes


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["show", "marchs"], "did you mean 'marches'"),
        (["show", "marches", "--games", 0], "number of games"),
        (["show", "marches", "--picture", "a.bmp"], ".png or .svg"),
        (["generate", "a.json", "--style", "citadle"], "did you mean 'citadel'"),
        (["convert", "a.csv", "a.json"], "cannot read board file"),
        (["convert", "marches", "a.json", "--columns", "1,2"], "is built in"),
        (["improve", "marches", "a.json", "--keep", "0-23"], "unknown line '0-23'"),
        (["improve", "marches", "a.json", "--players", "two"], "such as 2,4"),
        (["improve", "marches", "a.json", "--effort", 0], "effort must be"),
        (["improve", "marches", "a.csv"], "must end in .json"),
        (["generate", "a.csv"], "must end in .json"),
        (["generate", "a.json", "--nodes", 2000], "nodes must be"),
        (["generate", "a.json", "--nodes", "many"], "a range such as 12-24"),
        (["generate", "a.json", "--nodes", "12-24"], "need --count"),
        (["generate", "a.json", "--count", 3], "saved in a folder"),
        (["generate", "maps", "--count", 30, "--nodes", 4], "cannot make 30 different boards"),
    ],
)
def test_bad_input(cli, arguments, cause, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    code, out, error = cli("boards", *arguments)
    assert (code, out, list(tmp_path.iterdir())) == (2, "", [])
    assert cause in error


@pytest.mark.slow
@pytest.mark.parametrize(("players", "teams"), [(3, None), (4, 2)])
def test_a_survey_agrees_with_games_played_one_by_one(players, teams):
    game = dicefort.make_game("fortify", board="grid3x3", num_players=players, teams=teams)
    rng, wins, turns = np.random.default_rng(0), np.zeros(game.num_sides), []
    for _ in range(500):
        state, movers = game.new_state(rng), []
        while not state.is_over:
            movers.append(state.to_move)
            state, _ = state.step(int(rng.choice(state.legal_actions())), rng)
        wins[(np.argmax(state.returns()) - movers[players - 1]) % game.num_sides] += 1
        turns.append(len(movers) - players)
    found = survey(game, games=4000)
    assert found.win_shares == pytest.approx(wins / 500, abs=0.07)
    assert found.mean_turns == pytest.approx(np.mean(turns), abs=4 * np.std(turns) / 500**0.5)


def test_a_survey_in_which_no_game_finishes():
    game = dicefort.make_game("fortify", board=nx.complete_graph(8))
    found = survey(game, games=10, max_turns=3)
    assert (found.truncation_rate, found.median_turns, found.win_shares) == (1, 3, None)
