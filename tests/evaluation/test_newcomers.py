"""With more than two sides, a tournament leads with what a lone newcomer gains at each table."""

import csv
import dataclasses
import io
import json

import numpy as np
import pytest

import dicefort
from dicefort.evaluation.newcomers import agents_tables, unranked_pairs
from dicefort.evaluation.reports import standings
from dicefort.evaluation.reports.tables import Table

THREE = dicefort.make_game("fortress", num_players=3)
LEAD = "What a lone newcomer gains"


def run(game, agents=("heuristic",), games=300, **settings):
    return dicefort.tournament(agents, game, games, workers=0, **settings)


def match(agent, against, gain, margin=0.01):
    score, low, high = (2 / 3 + 2 / 3 * each for each in (gain, gain - margin, gain + margin))
    return {"agent": agent, "against": against, "score": score, "score_interval": [low, high]}


@pytest.mark.parametrize("game", ["fortress-3p", "fortress-3p-money"])
@pytest.mark.parametrize("luck", [False, "heuristic"])
def test_in_finished_games_a_gain_is_the_lone_sides_reward(game, luck):
    result = run(game, luck=luck)
    verdicts = [(each.agent, each.best_newcomer, each.verdict) for each in result.tables]
    assert verdicts == [("heuristic", "random", "holds"), ("random", "heuristic", "beaten")]
    reward, ends = ("adjusted_reward", "adjusted_interval") if luck else ("mean_reward", "interval")
    for table in result.tables:
        (played,) = [each for each in result.matches if each["against"] == table.agent]
        assert (table.gain, *table.interval) == pytest.approx((played[reward], *played[ends]))


def test_equals_gain_nothing_when_unfinished_games_have_paid_only_their_losers():
    game = dicefort.make_game("fortify", num_players=3, board="grid3x3")
    result = run(game, {"twin": "random"}, 1500, max_turns=6)
    assert all(each["interval"][1] < 0 for each in result.matches)
    assert [each.verdict for each in result.tables] == ["unclear"] * 2


@pytest.mark.parametrize(("gain", "verb"), [(-0.05, "loses"), (0.05, "gains")])
def test_two_agents_with_the_same_verdict_on_each_other_are_not_ranked(gain, verb):
    others = [match("a", "c", 0.2), match("c", "a", -0.2), match("b", "c", 0), match("c", "b", 0)]
    tables = agents_tables(THREE, [match("a", "b", gain), match("b", "a", gain), *others])
    assert unranked_pairs(tables) == [["a", "b"]]
    result = dataclasses.replace(run(THREE, games=3), tables=tables, unranked=[["a", "b"]])
    assert f"do not rank a and b: each {verb}" in standings.sections(result)[-1]


def test_the_luckiest_of_many_equals_seldom_beats_a_table():
    rng, beaten = np.random.default_rng(0), 0
    for _ in range(200):
        gains = rng.normal(0, 0.01, 20)
        (table,) = agents_tables(THREE, [match(n, "a", g, 0.0196) for n, g in enumerate(gains)])
        assert (table.best_newcomer, table.gain) == (gains.argmax(), pytest.approx(gains.max()))
        beaten += table.verdict == "beaten"
    assert 0 < beaten <= 12  # Uncorrected intervals would give about 80.


def test_every_form_of_the_result_leads_with_the_tables(cli, tmp_path):
    command = ["tournament", "heuristic", "--game", "fortress-3p", "--games", 300, "--workers", 0]
    files = ["--csv", tmp_path / "a.csv", "--report", tmp_path / "a.html"]
    printed, (table, _) = json.loads(cli(*command, "--json", *files)[1]), run(THREE).tables
    assert list(printed).index("tables") < list(printed).index("ratings")
    assert printed["tables"][0]["newcomers"] == [
        {"agent": "random", "gain": table.gain, "interval": pytest.approx(list(table.interval))}
    ]
    for text in cli(*command)[1], (tmp_path / "a.html").read_text("utf-8"):
        assert text.index(LEAD) < text.index(f"{table.interval.high:+.3f}") < text.index("Elo")
    row, _ = csv.DictReader(io.StringIO((tmp_path / "a.csv").read_text()))
    lead = ["heuristic", "holds", "random", *map(str, (table.gain, *table.interval))]
    assert list(row.values())[:6] == lead
    assert (row["gain of random"], row["gain of heuristic"]) == (str(table.gain), "")


def test_two_sides_have_no_tables():
    result = run("fortress", games=2)
    assert result.tables == [] and "gain" not in standings.records(result)[0]
    assert not any(
        isinstance(each, Table) and LEAD in each.title for each in standings.sections(result)
    )
