import base64
import csv
import io
import json
import re
import sys
from xml.etree import ElementTree

import pytest

import dicefort
from dicefort.evaluation.reports import matches, standings
from dicefort.evaluation.reports.tables import csv_text, print_sections

NAMES = ["<script>alert(1)</script>", "=1+1", "[bold]x[/red]", "$a^$ 日本", "\x1b[2J"]
EVALUATE = ["evaluate", "heuristic", "--game", "fortress", "--players", 3, "--games", 100]
TOURNAMENT = ["tournament", "heuristic", "--game", "fortress", "--games", 50, "--workers", 0]


@pytest.fixture
def users_module(tmp_path, monkeypatch):
    (tmp_path / "talkative.py").write_text(
        "def chatty(game, seed):\n"
        "    print('loading')\n"
        "    return lambda observations, masks: print('thinking') or masks.argmax(axis=1)\n"
        "def cheat(game, seed):\n"
        "    return lambda observations, masks: masks.argmin(axis=1)\n"
        "def judge(game, seed):\n"
        "    print('loading')\n"
        "    return __import__('dicefort').load_agent('heuristic', game)\n"
        "print('importing')\n"
    )
    monkeypatch.chdir(tmp_path)
    yield
    sys.modules.pop("talkative", None)


def read_csv(text):
    return list(csv.DictReader(io.StringIO(text)))


def test_evaluate_prints_what_python_returns(cli, tmp_path):
    files = ["--csv", tmp_path / "a.csv", "--report", tmp_path / "new" / "a.html"]
    code, out, _ = cli(*EVALUATE, "--json", *files)
    result = dicefort.evaluate("heuristic", "fortress-3p", games=100)
    assert (code, json.loads(out)) == (0, result.to_json())
    (row,) = read_csv((tmp_path / "a.csv").read_text())
    assert float(row["adjusted_interval_low"]) == result.adjusted_interval.low
    for text in (cli(*EVALUATE)[1], (tmp_path / "new" / "a.html").read_text(encoding="utf-8")):
        assert f"{result.mean_reward:+.4f}" in text
        assert f"{result.adjusted_reward:+.4f}" in text


def test_against_is_repeated_for_one_agent_on_each_side(cli, tmp_path):
    command = [*EVALUATE, "--against", "random", "--against", "heuristic"]
    code, out, _ = cli(*command, "--json", "--csv", tmp_path / "a.csv")
    result = dicefort.evaluate("heuristic", "fortress-3p", ["random", "heuristic"], games=100)
    assert (code, json.loads(out)) == (0, result.to_json())
    assert read_csv((tmp_path / "a.csv").read_text())[0]["against"] == "random, then heuristic"
    assert "heuristic against random, then heuristic in" in cli(*command)[1]
    code, _, err = cli(*command, "--against", "random")
    assert code == 2 and "has 3 sides" in err


def test_no_luck_leaves_the_adjusted_figures_out(cli):
    printed = json.loads(cli(*EVALUATE, "--no-luck", "--json")[1])
    assert printed["games"] == 102
    assert "adjusted_reward" not in printed


def test_tournament_prints_what_python_returns(cli, tmp_path):
    code, out, _ = cli(*TOURNAMENT, "--json", "--csv", tmp_path / "a.csv")
    result = dicefort.tournament(["heuristic"], "fortress", 50, workers=0)
    assert (code, json.loads(out)) == (0, result.to_json())
    best, _ = read_csv((tmp_path / "a.csv").read_text())
    assert float(best["against random"]) == result.scores["heuristic"]["random"]


@pytest.mark.parametrize("command", [EVALUATE, TOURNAMENT])
def test_what_an_agent_prints_stays_out_of_the_json(cli, users_module, command):
    code, out, err = cli(command[0], "py:talkative:chatty", *command[2:], "--json")
    assert (code, json.loads(out)["game"]) == (0, "fortress")
    assert "thinking" in err


def test_what_an_imported_module_prints_stays_out_of_the_json(cli, users_module):
    code, out, err = cli("--import", "talkative", *EVALUATE, "--json")
    assert (code, json.loads(out)["game"]) == (0, "fortress")
    assert "importing" in err


def test_what_a_judge_prints_stays_out_of_the_json(cli, users_module):
    (path,) = dicefort.evaluate(
        "random", "fortress", games=2, luck=False, replays="games", replay_count=1
    ).replays
    code, out, err = cli("analyze", path, "--judge", "py:talkative:judge", "--json")
    assert (code, json.loads(out)["exact"]) == (0, False)
    assert "loading" in err


@pytest.mark.parametrize(("command", "status"), [(EVALUATE, 2), (TOURNAMENT, 1)])
def test_an_illegal_move_is_an_error_that_names_the_agent(cli, users_module, command, status):
    code, _, err = cli(command[0], "py:talkative:cheat", *command[2:], "--report", "a.html")
    assert code == status
    assert "'py:talkative:cheat' made an illegal move" in err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["evaluate", "heuristic"], "--game"),
        (["tournament", "heuristic"], "--game"),
        ([*EVALUATE, "--against", "nobody"], "unknown agent 'nobody'"),
        ([*EVALUATE, "--no-luck", "--luck-by", "heuristic"], "not both"),
        ([*EVALUATE, "--luck-by", "random"], "does not judge positions"),
        ([*EVALUATE, "--exploitability"], "cannot be solved"),
        ([*EVALUATE, "--report", "model.safetensors"], "must end in .html"),
        ([*EVALUATE, "--replays", "games", "--replay-kind", "loses"], "did you mean 'losses'"),
        (["evaluate", "random", "--game", "fortress-loaded", "--luck"], "needs fair dice"),
        ([*TOURNAMENT, "--games", 0], "games must be"),
    ],
)
def test_bad_input_exits_2_with_the_cause(cli, arguments, cause):
    code, out, err = cli(*arguments)
    assert (code, out) == (2, "")
    assert cause in err


def test_names_stay_text_in_every_report(capsys):
    result = dicefort.tournament(dict.fromkeys(NAMES, "random"), "fortress", 2, workers=0)
    page = standings.page(result)
    assert "<script" not in page
    assert "&lt;script&gt;alert(1)" in page
    (source,) = re.findall(r'(?:src|href)="([^"]*)"', page)
    plot = ElementTree.fromstring(
        base64.b64decode(source.removeprefix("data:image/svg+xml;base64,"))
    )
    assert set(NAMES[:4]) <= set(plot.itertext())

    assert "'=1+1" in {row["agent"] for row in read_csv(csv_text(standings.records(result)))}

    print_sections(standings.sections(result))
    printed = capsys.readouterr().out
    assert all(name in printed for name in NAMES[:4])
    assert "\x1b" not in printed

    agent = dicefort.load_agent("random", "fortress")
    agent.name = NAMES[0]
    assert "<script" not in matches.page(dicefort.evaluate(agent, games=2, luck=False))


@pytest.mark.parametrize("text", ["=A1", "+1", "-1+2", "@SUM(A1)", " =A1", "\t=A1", "\r=A1"])
def test_no_cell_or_heading_runs_as_a_formula(text):
    heading, row = csv.reader(io.StringIO(csv_text([{text: text, "number": -1.5}])))
    assert heading[0][0] in "'\\"
    assert row == [heading[0], "-1.5"]
