"""Two variants of a user's game that share a name and options, but not their rules."""

import os
import subprocess
import sys
import types

import numpy as np
import pytest

import dicefort
from dicefort.agents.solvers import Solution
from dicefort.envs.authoring import Hooks, check_game, rule
from dicefort.envs.core import registry
from helpers.examples import EXAMPLES, load_example

PAYOUTS = """
import sys
import dicefort, pig, cfg.rules
from dicefort.envs.authoring import check_game, rule

def variant(mode):
    @rule
    def payoff(config, state, seat):
        return cfg.rules.PRIZE * pig.payoff(config, state, seat) * (-1 if mode == "misere" else 1)

    return type("Mine", (pig.Pig,), {"rules": pig.Pig.rules._replace(payoff=payoff)})()

for game in map(variant, sys.argv[1:]):
    check_game(game)
    won = game.from_position({"to_move": 0, "scores": [49, 0], "pot": 0}).advance(pig.ROLL, [6])
    print(won.state.returns()[0])
"""


@pytest.fixture
def pig(monkeypatch):
    module = load_example("pig.py")
    monkeypatch.setattr(registry, "_FACTORIES", dict(registry._FACTORIES))
    return module


def variant(pig, settings, **members):
    payoff = pig.payoff

    @rule
    def scaled(config, state, seat):
        return settings.prize * payoff(config, state, seat)

    return type("Mine", (pig.Pig,), {"rules": pig.Pig.rules._replace(payoff=scaled), **members})


def paying(prize):
    settings = types.ModuleType("settings")
    settings.prize = prize
    return settings


def test_games_are_equal_only_if_their_rules_are(pig):
    normal, again, misere = (variant(pig, paying(prize))() for prize in (1, 1, -1))
    assert len({normal, again}) == 1 and normal != misere


def test_a_solver_keeps_a_table_for_each_config(pig, tmp_path, monkeypatch):
    class Goal(Solution):
        def build(self, report):
            return {"goal": np.array([self.game.config[pig.GOAL]])}

    monkeypatch.setenv("DICEFORT_CACHE", str(tmp_path))
    for goal in (10, 20):
        game = variant(pig, paying(1), hooks=Hooks(solver=Goal))()
        game.config[pig.GOAL] = goal  # As if its constructor had been edited.
        assert dicefort.solve(game).tables["goal"] == goal


def test_a_game_whose_values_changed_after_compiling_is_refused(pig):
    settings = paying(1)
    dicefort.register_game("mine", kind := variant(pig, settings, name="mine"))
    game = dicefort.make_game("mine")
    settings.prize = -1
    for use in (
        lambda: dicefort.make_game("mine"),
        lambda: check_game(kind()),
        lambda: game.batch(1),
    ):
        with pytest.raises(ValueError, match=r"settings\.prize has changed since the rule scaled"):
            use()


def test_rules_that_the_options_leave_out_are_refused(pig):
    def factory(goal=50, prize=1):
        return variant(pig, paying(prize), name="mine")(goal)

    dicefort.register_game("mine", factory)
    with pytest.raises(ValueError, match="makes another game"):
        dicefort.make_game("mine", prize=-1)


@pytest.mark.slow
def test_each_variant_pays_its_own_prize_from_one_cache(tmp_path):
    def payouts(prize, *modes):
        (tmp_path / "cfg" / "rules.py").write_text(f"PRIZE = {prize}")
        variables = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        command = [sys.executable, "-B", "payouts.py", *modes]
        return [*map(float, subprocess.check_output(command, cwd=tmp_path, env=variables).split())]

    (tmp_path / "cfg").mkdir()
    (tmp_path / "pig.py").write_bytes((EXAMPLES / "pig.py").read_bytes())
    (tmp_path / "payouts.py").write_text(PAYOUTS)
    assert payouts(1.0, "normal") == [1]
    assert payouts(1.0, "misere") == [-1]
    assert payouts(1.0, "normal", "misere") == [1, -1]
    assert payouts(0.5, "normal") == [0.5]
