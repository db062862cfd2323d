"""A user's Evaluator plays, and scores the leaves of search."""

import sys
import types

import gymnasium
import numpy as np
import pytest

import dicefort
from dicefort.agents.heuristics import heuristic_evaluator
from dicefort.agents.search import Expectimax, TreeSearch
from dicefort.agents.values import Evaluator


class Mine(Evaluator):
    def decision_values(self, states):
        return heuristic_evaluator(self.game).values(states)


@pytest.fixture
def game(monkeypatch):
    module = types.ModuleType("my_values")
    module.make = lambda game, seed: Mine(game)
    module.plain = lambda game, seed: lambda observations, masks: masks.argmax(axis=1)
    monkeypatch.setitem(sys.modules, "my_values", module)
    return dicefort.make_game("fortress")


def scores(spec, game):
    return dicefort.load_agent(spec, game).scores(game.batch(70, seed=1).states)


def test_it_plays_wherever_an_agent_does(game):
    assert dicefort.load_agent(Mine(game)).name == "Mine"
    assert dicefort.evaluate(Mine(game), games=200, luck=False).win_rate > 0.6
    env = gymnasium.make("dicefort.envs:dicefort/Fortress-v0", opponent=Mine(game))
    env.step(env.reset(seed=0)[1]["action_mask"].argmax())
    assert (scores("py:my_values:make", game) == scores("heuristic", game)).all()


def test_search_on_a_copy_of_the_heuristic_is_the_plain_search(game):
    for spec, search in [
        ("expectimax:depth=2", Expectimax(Mine(game), 2)),
        ("mcts:sims=40", TreeSearch(game, 40, leaves=Mine(game))),
    ]:
        assert (scores(search, game) == scores(spec, game)).all()
        assert (scores(f"{spec}:net=py:my_values:make", game) == scores(spec, game)).all()


@pytest.mark.parametrize(
    ("method", "cause"),
    [
        (
            lambda self, states: np.zeros((len(states), 2)) + np.nan,
            "'Wrong' gave a value that is not finite",
        ),
        (lambda self, states: 1 / 0, "'Wrong' raised ZeroDivisionError"),
        (lambda self, states: np.zeros(len(states)), "'Wrong'"),
        (Evaluator.decision_values, "must define decision_values or move_values"),
    ],
)
@pytest.mark.parametrize("use", [lambda own: own, lambda own: TreeSearch(own.game, 3, leaves=own)])
def test_a_mistake_is_named(game, use, method, cause):
    with pytest.raises(ValueError, match=cause):
        scores(use(type("Wrong", (Evaluator,), {"decision_values": method})(game)), game)


def test_it_must_fit(game):
    with pytest.raises(ValueError, match="plays fortress"):
        dicefort.load_agent(Mine(game), "fortify")
    with pytest.raises(ValueError, match="must return logits"):
        dicefort.load_agent("mcts:net=py:my_values:plain", game).act(game.batch(3))
    with pytest.raises(ValueError, match="net must be"):
        dicefort.load_agent("mcts:net=perfect", game)
