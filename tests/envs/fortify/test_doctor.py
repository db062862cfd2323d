"""Camps, starting places and cuts, on boards where the answer is plain."""

import json
import re
from types import SimpleNamespace

import networkx as nx
import numpy as np
import pytest
from PIL import Image
from scipy.stats import binomtest

from dicefort.envs.boards import Board, generate_board, load_board, save_board
from dicefort.envs.fortify.boards.coordinates import roomy_layout
from dicefort.envs.fortify.game import Fortify
from dicefort.envs.fortify.surveys import Share
from dicefort.evaluation.reports.boards import improvement_table
from dicefort.evaluation.surveys import diagnose, improve, survey, usual_games
from dicefort.support import progress
from helpers.pages import page_text

# Two districts full of loops, with a long road between them.
TWINS = load_board(nx.relabel_nodes(nx.barbell_graph(4, 3), "Stoke-on {}".format))
DISTRICTS = [set(TWINS.nodes[:4]), set(TWINS.nodes[-4:])]


@pytest.mark.parametrize(("count", "games"), [(0, 9), (1, 1), (30, 200)])
def test_intervals(count, games):
    assert Share.of(count, games)[1:] == pytest.approx(binomtest(count, games).proportion_ci())


def test_a_few_games_are_not_rounded_to_none():
    shown = [str(Share.of(count, 1000)).split()[0] for count in (0, 4, 6, 996, 1000)]
    assert shown == ["0%", "<1%", "1%", ">99%", "100%"]


@pytest.mark.parametrize(("max_turns", "has_camps"), [(1000, False), (200, True)])
def test_shows_picture_agrees_with_its_tables(cli, tmp_path, max_turns, has_camps):
    (board := tmp_path / "my-map.csv").write_text(page_text("shipping").split("```")[1][4:])
    command = (
        "boards",
        "show",
        board,
        "--agent=heuristic",
        "--games=300",
        "--max-turns",
        max_turns,
    )
    out = cli(*command, "--picture", tmp_path / "a.svg")[1]
    picture = (tmp_path / "a.svg").read_text("utf-8")
    assert "players, 0%" not in picture  # Some games do stall.
    assert ("players camp" in out, "players camp" in picture) == (has_camps, has_camps)
    best, worst, *_ = re.findall(r"\d+% \(\d+-\d+\)", out.partition("Best start")[2])
    assert re.findall(r"st start, ([^<]+)", picture)[-2:] == [best, worst]


def test_players_camp_in_both_districts():
    found = diagnose(Fortify(board=TWINS), "pretrained", 500, max_turns=300, with_starts=False)
    assert found.survey.stalls.low > 0.3
    for district in DISTRICTS:
        held = sum(camp.games.mean for camp in found.camps if district.issuperset(camp.loop))
        assert held == pytest.approx(found.survey.truncation_rate, abs=0.1)


def test_dead_ends_are_the_worst_starts():
    game = Fortify()
    starts = diagnose(game, games=240).starts
    lines = nx.Graph(game.board.edges).degree
    assert all(lines[node] > 2 for node in starts.best)
    assert lines[next(iter(starts.worst))] == 1
    assert max(s.high for s in starts.worst.values()) < max(s.low for s in starts.best.values())


def test_show_gives_no_shares_of_a_few_games(cli):
    out = cli("boards", "show", "marches", "--games", 4, "--agent", "heuristic")[1]
    assert "too few" in out.partition("heuristic")[2].splitlines()[0]


def test_the_usual_work_shrinks_with_the_lines():
    sparse, dense = (
        Fortify(board=nx.connected_watts_strogatz_graph(240, n, 0.2, seed=0)) for n in (3, 30)
    )
    assert usual_games(dense, "heuristic", 1000) < 10 < usual_games(sparse, "heuristic", 1000)


def test_the_usual_work_allows_for_a_network_that_reads_every_node():
    def ratio(nodes):
        game = Fortify(board=nx.cycle_graph(nodes))
        return usual_games(game, "heuristic", 50_000) / usual_games(game, "pretrained", 50_000)

    assert 5 < ratio(12) < ratio(48) / 2


def test_improve_makes_games_end_and_keeps_a_line(cli, tmp_path):
    save_board(TWINS, tmp_path / "in.json")
    files = (tmp_path / "in.json", tmp_path / "out.json", "--picture", tmp_path / "both.png")
    flags = ("--players", 2, "--keep", "Stoke-on 10 - Stoke-on 9", "--effort", 0.03, "--json")
    code, out, _ = cli("boards", "improve", *files, *flags, "--max-turns", 300)
    report, board = json.loads(out), load_board(tmp_path / "out.json")
    assert (code == 0) == report["cured"]
    assert board.nodes == TWINS.nodes
    assert {*TWINS.edges} - {*board.edges} == {*map(tuple, report["cuts"])}
    assert ("Stoke-on 9", "Stoke-on 10") in board.edges
    assert report["before"][0]["truncation_rate"] > 0.3
    assert survey(Fortify(board=board), "pretrained", 300, seed=9).truncation_rate < 0.1
    with Image.open(tmp_path / "both.png") as picture:
        assert picture.height > 300


def test_improve_reports_the_agent_that_stalls_most_and_cures_for_both():
    found = improve([Fortify(board=TWINS)], max_turns=300, effort=0.03)
    (before,), (after,) = found.before, found.after
    heuristic = survey(Fortify(board=TWINS), "heuristic", max_turns=300)
    assert before.survey.agent == "pretrained"
    assert before.survey.stalls.low > 0.3 > heuristic.stalls.high
    for agent in "heuristic", "pretrained":
        fresh = survey(Fortify(board=found.board), agent, seed=9, max_turns=300)
        assert fresh.stalls.high < 0.1
        assert after.survey.stalls.high > fresh.stalls.low
    assert improvement_table(found).rows[0][0] == "2 pretrained, before"


def test_a_line_is_kept_whichever_end_is_named_first():
    variants, backwards = [Fortify(board=TWINS)], [line[::-1] for line in TWINS.edges]
    found = improve(variants, backwards, "heuristic", max_turns=100, effort=0.01)
    assert found.faults
    assert found.cuts == []
    with pytest.raises(ValueError, match="no line joins"):
        improve(variants, [(TWINS.nodes[0], TWINS.nodes[-1])])


def test_long_work_is_not_silent_in_a_pipe(monkeypatch, capsys):
    monkeypatch.setattr(progress, "time", SimpleNamespace(monotonic=iter(range(0, 99, 4)).__next__))
    with progress.progress_bar("Searching") as report:
        for tenth in range(1, 8):
            report(tenth / 10)
    assert capsys.readouterr().err.splitlines()[1:] == [
        "dicefort: Searching: 30%",
        "dicefort: Searching: 60%",
    ]


def test_improve_says_when_it_cannot(cli, tmp_path):
    save_board(TWINS, tmp_path / "in.json")
    keep = ",".join(map("-".join, TWINS.edges))
    command = ("boards", "improve", tmp_path / "in.json", tmp_path / "out.json", "--keep", keep)
    code, out, _ = cli(*command, "--players", 2, "--max-turns", 100, "--effort", 0.01)
    assert (code, (tmp_path / "out.json").exists()) == (1, False)
    assert "Could not cure this board: with 2 players" in out


def test_a_sound_board_is_left_whole():
    found = improve([Fortify()])
    assert (found.cuts, found.faults, found.board) == ([], [], load_board("marches"))


def test_teams_are_of_two_unless_players_says(cli, tmp_path):
    flags = ("--teams", 2, "--max-turns", 20, "--effort", 0.001, "--json")
    out = cli("boards", "improve", "grid3x3", tmp_path / "out.json", *flags)[1]
    assert [found["players"] for found in json.loads(out)["before"]] == [4]


@pytest.mark.slow
def test_an_open_map_is_cured_for_two_and_four():
    board = generate_board(32, 1, "open")
    found = improve([Fortify(players, board=board) for players in (2, 4)], effort=0.15)
    assert min(each.survey.truncation_rate for each in found.before) > 0.2
    assert max(each.survey.truncation_rate for each in found.after) < 0.1
    assert len(found.board.edges) > len(board.nodes)


def test_flip_y(cli, tmp_path):
    assert cli("boards", "convert", "marches", tmp_path / "a.json", "--flip-y")[0] == 0
    flipped = np.array(load_board(tmp_path / "a.json").coordinates)
    assert (flipped * [1, -1] == load_board("marches").coordinates).all()


def test_twin_towns_are_drawn_apart_and_the_same_way_up():
    places = {"a": (0, 0), "b": (0.01, 0), "c": (5, 9), "d": (9, 1), "e": (9, 1)}
    board = Board.build(zip("abcd", "bcde", strict=True), coordinates=places)
    a, b, c, d, e = np.array(roomy_layout(board)) @ [1, 1j]
    assert min(abs(a - b), abs(d - e)) > abs(a - c) / 10
    assert a.real < b.real < c.real < d.real
    assert c.imag > d.imag


def test_a_loop_is_narrated_as_one():
    game = Fortify(board=nx.Graph(["ab", "bc", "ca", "cd", "de"]))
    state = game.from_position({"to_move": 0, "roll": 3, "counters": ["a", "e"]})
    _, events = state.step(0, np.random.default_rng(0))
    assert events[0].text == "Player 0 moves round a loop, back to a."
