import gc

import networkx as nx
import numpy as np
import pytest

import dicefort
from dicefort.envs.adapters.learner import LearnerBatch
from dicefort.training import learn, td
from dicefort.training.in_memory import learning_recipe, make_learner
from support.variants import VARIANTS, make

SMALL = {"games": 128, "rollout": 8, "minibatch": 256, "hidden": [32, 16]}
LEARNERS = {
    "ppo": ("ppo", 40_000, {"kind": "mlp", "epochs": 3}),
    "td": ("td", 30_000, {"kind": "mlp", "learning_rate": 0.01}),
    "td-walk": ("td", 15_000, {"kind": "walk"}),
}


@pytest.fixture(scope="module")
def house():
    return dicefort.make_game("fortify", board=nx.house_graph())


def regret(agent, game):
    """The exact cost of the agent's moves, averaged over positions from random play."""
    batch, costs = game.batch(200, seed=9), []
    for _ in range(12):
        values = dicefort.solve(game).score_actions(batch.states)
        best = values.max(axis=1, keepdims=True)
        losses = np.where(batch.masks, best - values, 0)
        costs.append((agent.probabilities(batch.states) * losses).sum(axis=1).mean())
        batch.step(batch.random_actions())
    return np.mean(costs)


def share_of_random_regret(game, learner):
    algorithm, steps, settings = LEARNERS[learner]
    agent = learn(game, algorithm, steps, seed=0, **SMALL, **settings)
    return regret(agent, game) / regret(dicefort.load_agent("random", game), game)


@pytest.mark.parametrize("learner", LEARNERS)
def test_training_lowers_exact_regret(house, learner):
    assert share_of_random_regret(house, learner) < 0.4


def test_ppo_fails_that_test_if_rewards_reach_the_wrong_seat(house, monkeypatch):
    book = LearnerBatch._book

    def swapped(self, rows, rewards, *rest):
        book(self, rows, rewards[:, ::-1].copy(), *rest)

    monkeypatch.setattr(LearnerBatch, "_book", swapped)
    assert share_of_random_regret(house, "ppo") > 1


def test_td_fails_that_test_if_values_reach_the_wrong_seat(house, monkeypatch):
    from_seat = td.from_seat
    monkeypatch.setattr(td, "from_seat", lambda values, seats: from_seat(values, seats + 1))
    assert share_of_random_regret(house, "td-walk") > 0.4


@pytest.mark.parametrize("algorithm", ["ppo", "td"])
@pytest.mark.parametrize("variant", VARIANTS)
def test_every_variant_trains(variant, algorithm):
    game, seen = make(variant), []
    agent = learn(
        game,
        algorithm,
        60,
        on_progress=lambda steps, _: seen.append(steps),
        games=4,
        rollout=8,
        minibatch=16,
    )
    batch = game.batch(8)
    assert seen == [32, 64]
    assert batch.masks[np.arange(8), agent.act(batch)].all()
    assert np.isfinite(agent.evaluator.values(batch.states)).all()


def test_a_network_trained_on_several_boards_plays_others_and_no_other_does():
    settings = {"games": 8, "rollout": 2}
    other = dicefort.make_game("fortify", num_players=3, board="grid3x3")
    general = learn("fortify", "td", 1, boards=["petersen", "marches"], **settings)
    assert dicefort.evaluate(general.for_game(other), games=3, luck=False).games == 3
    with pytest.raises(ValueError, match="cannot play"):
        learn("fortify", "td", 1, **settings).for_game(other)


@pytest.mark.parametrize("algorithm", ["ppo", "td"])
def test_updates_leave_no_garbage_to_pile_up(algorithm):
    learner = make_learner(learning_recipe(make("fortress"), algorithm, 10**6, 0, **SMALL))
    learner.update()
    gc.collect()
    for _ in range(10):
        learner.update()
    assert gc.collect() < 100
