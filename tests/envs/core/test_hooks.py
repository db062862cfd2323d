"""What a user's game gains from its hooks, with no change to the package."""

import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

import dicefort
from dicefort.agents.solvers import Solution, is_solvable
from dicefort.envs import drawing
from dicefort.envs.authoring import MOVER, Hooks, Note, Words
from dicefort.envs.core import registry
from dicefort.envs.fortify.game import Fortify
from dicefort.envs.fortress.game import Fortress
from dicefort.evaluation.exact import best_response, exploitability
from dicefort.play.animation import save_gif
from dicefort.play.table import Table
from helpers.examples import load_example


@pytest.fixture
def pig(monkeypatch):
    pig = load_example("pig.py")
    monkeypatch.setattr(registry, "_FACTORIES", dict(registry._FACTORIES))
    return pig


def with_hooks(pig, **hooks):
    mine = type("Mine", (pig.Pig,), {"name": "mine", "hooks": Hooks(**hooks)})
    dicefort.register_game("mine", mine)
    return mine


def at(game, pot):
    return game.from_position({"to_move": 0, "scores": [10, 3], "pot": pot})


def test_an_unknown_hook_is_refused():
    with pytest.raises(ValueError, match=r"unknown hook 'pictures'.*picture"):
        Hooks(pictures=print)


@pytest.mark.parametrize("spec", ["heuristic", "expectimax", "mcts"])
def test_search_and_hints_follow_the_heuristic(pig, spec):
    game = registry.named_game("pig-100")
    agent = dicefort.load_agent(spec, game)
    assert [agent.choose(at(game, pot)) for pot in (4, 40)] == [pig.ROLL, pig.HOLD]
    table = Table(dicefort.Replay(game, at(game, 40)), seats=["person", "person"])
    assert table.hint().actions == [pig.HOLD, pig.ROLL]


def test_pictures_and_gifs_use_the_picture(pig, tmp_path):
    state = at(pig.Pig(), 6)
    assert "10 of 50, and 6 in the pot" in state._repr_svg_()
    save_gif(dicefort.Replay(state.game, state), tmp_path / "a.gif")
    with Image.open(tmp_path / "a.gif") as gif:
        assert gif.size[::-1] == drawing.image(state).shape[:2] == (272, 640)


def test_the_terminal_gives_the_help(pig, cli, monkeypatch):
    typed = iter(["rules", "quit"])
    monkeypatch.setattr("builtins.input", lambda prompt: next(typed))
    assert "A 1 loses the pot" in cli("play", "pig-100", "--terminal", "--people", 2)[1]


def test_words_reach_text_and_reviews(pig):
    class Mine(Words):
        def lines(self, state):
            return ["oink"]

        def note(self, state):
            return Note("greed", "The pot is large.")

    state = at(with_hooks(pig, words=Mine())(), 30)
    assert str(state) == "mine (2 players): Player 0 to move\noink"
    replay = dicefort.Replay(state.game, state)
    replay.play(pig.HOLD, [])
    assert dicefort.analyze(replay).moves[0].note == "greed"


def test_a_users_solver_gives_perfect_play(pig, cli, tmp_path, monkeypatch):
    class ToTwo(Solution):
        """Any face but 1 wins, so the mover wins 6 times in 7."""

        @staticmethod
        def obstacle(game):
            return None if game.goal == 2 else "the goal must be 2"

        def build(self, report):
            return {"value": np.array([5 / 7])}

        def decision_values(self, states):
            return self.tables["value"] * np.where(states[:, [MOVER]] == [0, 1], 1, -1)

        def findings(self):
            return {"edge": 0.25}

    monkeypatch.setenv("DICEFORT_CACHE", str(tmp_path))
    with_hooks(pig, solver=ToTwo, variants={"mine-2": {"goal": 2}})
    assert is_solvable("mine-2") and not is_solvable("mine") and not is_solvable("pig")
    result = dicefort.evaluate("perfect", "mine-2", games=100)
    assert result.adjusted_win_interval == pytest.approx((0.5, 0.5), abs=0.05)
    assert "edge" in cli("solve", "mine-2")[1]
    assert exploitability("random", "mine-2") == pytest.approx(0)  # There is never a choice.
    assert best_response("random", "mine-2").going_first == pytest.approx(5 / 7)


def test_a_subclass_under_a_new_name_inherits_only_the_looks():
    hooks = type("Mine", (Fortress,), {"name": "mine"}).hooks
    assert (hooks.solver, hooks.variants, hooks.picture) == (None, {}, Fortress.hooks.picture)


def test_a_stored_game_opens_no_path_even_through_a_users_factory(pig, tmp_path):
    dicefort.register_game("mine", lambda **options: Fortify(**options))
    with pytest.raises(ValueError, match="unknown built-in board"):
        registry.stored_game("mine", {"board": str(tmp_path / "a.csv")})


def test_authoring_imports_no_game_and_no_pillow():
    program = (
        "import sys, dicefort.envs.authoring, dicefort.envs.core.registry;"
        "sys.exit(any(name.startswith(('PIL', 'dicefort.envs.fort')) for name in sys.modules))"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
