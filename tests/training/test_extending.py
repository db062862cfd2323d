"""A kind of network, or an algorithm, is one class and one line of a registry."""

import numpy as np
import pytest

import dicefort
from dicefort.agents.networks import kinds
from dicefort.training import algorithms, learn
from helpers.gifts import share_kept

SMALL = {"games": 128, "rollout": 8, "minibatch": 256}
GAME = dicefort.make_game("gifts", num_players=3, sides=3)


@pytest.fixture(autouse=True)
def registered(monkeypatch):
    monkeypatch.setitem(kinds.KINDS, "wide", "helpers.extensions:WideNetwork")
    monkeypatch.setitem(kinds.KINDS, "linear", "helpers.extensions:LinearNetwork")
    reinforce = algorithms.Algorithm("helpers.extensions:Reinforce", "ppo")
    monkeypatch.setitem(algorithms.ALGORITHMS, "reinforce", reinforce)


@pytest.mark.parametrize(
    ("algorithm", "kind"),
    [("ppo", "wide"), ("td", "wide"), ("ppo", "linear"), ("td", "linear"), ("reinforce", "sparse")],
)
def test_it_learns_resumes_and_is_stored(tmp_path, algorithm, kind):
    agent = learn(GAME, algorithm, 25_000, kind=kind, hidden=[16], learning_rate=0.05, **SMALL)
    assert share_kept(agent) > 0.9

    table = SMALL | {"learning_rate_schedule": "constant"}
    recipe = {"algorithm": algorithm, "network": {"kind": kind, "hidden": [16]}}
    recipe |= {"game": {"name": "gifts"} | GAME.options, "evaluation": {"games": 3}}
    recipe[algorithms.ALGORITHMS[algorithm].table] = table
    whole = dicefort.train(recipe, tmp_path / "whole", steps=2048, quiet=True)
    dicefort.train(recipe, tmp_path / "halves", steps=1024, quiet=True)
    resumed = dicefort.train(recipe, tmp_path / "halves", steps=2048, quiet=True, resume=True)
    states = GAME.batch(8).states
    first, second = (dicefort.load_agent(run.checkpoints()[-1][1]) for run in (whole, resumed))
    assert np.array_equal(first.scores(states), second.scores(states))
