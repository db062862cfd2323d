"""How any command ends when its reader goes away, a user's code exits, or it fails."""

import os
import subprocess
import sys
from types import MethodType

import numpy as np
import pytest

import dicefort


def test_files_are_written_though_nobody_reads_the_output(tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "dicefort", "evaluate", "random", "--game", "fortress"]
    command += ["--games", "2", "--no-luck", "--csv", tmp_path / "a.csv"]
    done = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, text=True, check=False)
    os.close(writer)
    assert (done.returncode, "Error" in done.stderr) == (0, False)
    assert "mean_reward" in (tmp_path / "a.csv").read_text()


@pytest.mark.parametrize(
    "source", ["sys.exit(0)", "def make(game, seed): return lambda *_: sys.exit(0)"]
)
def test_an_agent_that_exits_is_an_error(cli, tmp_path, monkeypatch, source):
    (tmp_path / "quitter.py").write_text(f"import sys\n{source}")
    monkeypatch.chdir(tmp_path)
    code, _, err = cli("evaluate", "py:quitter:make", "--game", "fortress", "--no-luck")
    sys.modules.pop("quitter", None)
    assert (code, "quitter" in err, "exit" in err.lower()) == (2, True, True)


def test_a_traceback_is_shown_only_on_request(cli):
    for flags in [], ["--traceback"]:
        code, _, err = cli(*flags, "evaluate", "nobody", "--game", "fortress")
        assert (code, "Traceback" in err) == (2, bool(flags))


def test_an_agent_that_exits_does_not_end_the_callers_program():
    with pytest.raises(dicefort.InputError, match="SystemExit"):
        dicefort.evaluate(lambda *_: sys.exit(0), "fortress", games=2, luck=False)


def test_a_built_in_agents_bug_is_not_blamed_on_the_input():
    agent = dicefort.load_agent("random", "fortress")
    agent.actions = MethodType(np.linalg.solve, agent)  # A method of ours that fails in NumPy.
    with pytest.raises(np.linalg.LinAlgError):
        dicefort.evaluate(agent, games=2, luck=False)


def test_ragged_lists_are_bad_input():
    game, ragged = dicefort.make_game("fortress"), [[1], [1, 2]]
    for call in game.batch(2).step, game.simulator().masks, game.simulator().state:
        with pytest.raises(dicefort.InputError, match="must form an array"):
            call(ragged)
