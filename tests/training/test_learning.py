import gc

import networkx as nx
import numpy as np
import pytest
import torch

import dicefort
from dicefort.agents.networks import activations, trainable
from dicefort.agents.networks.seats import by_seat
from dicefort.agents.networks.sparse import SparseNetwork
from dicefort.agents.networks.sparse_tensors import SparsePolicy
from dicefort.envs.core.batch import Batch
from dicefort.training import learn, ppo
from dicefort.training.in_memory import learning_recipe, make_learner
from helpers.gifts import share_kept
from helpers.variants import VARIANTS, make

SMALL = {"games": 128, "rollout": 8, "minibatch": 256, "hidden": [32, 16]}
LEARNERS = {
    "ppo": ("ppo", 40_000, {"epochs": 3}),
    "ppo-mlp": ("ppo", 60_000, {"kind": "mlp", "epochs": 3}),
    "td": ("td", 30_000, {}),
    "td-tanh": ("td", 30_000, {"activation": "tanh"}),
    "td-mlp": ("td", 30_000, {"kind": "mlp", "learning_rate": 0.01}),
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


def test_td_fails_that_test_if_values_reach_the_wrong_seat(house, monkeypatch):
    from_seat = trainable.from_seat
    monkeypatch.setattr(trainable, "from_seat", lambda values, seats: from_seat(values, seats + 1))
    assert share_of_random_regret(house, "td-mlp") > 0.4


SEATINGS = {"three": {"num_players": 3, "sides": 3}, "teams": {"num_players": 4, "sides": 2}}
GIVERS = {
    "ppo": ("ppo", {}),
    "ppo-opposed": ("ppo", {"opponents": {"random": 1, "past": 1}}),
    "ppo-one-value": ("ppo", {"kind": "py:helpers.modules:ActorCritic"}),
    "ppo-every-value": ("ppo", {"kind": "py:helpers.modules:every_seat"}),
    "td": ("td", {}),
    "td-opposed": ("td", {"opponents": {"random": 1}}),
    "td-one-value": ("td", {"kind": "py:helpers.modules:ActorCritic"}),
    "td-mlp-opposed": ("td", {"kind": "mlp", "opponents": {"random": 1}}),
    "maskable-ppo": ("maskable-ppo", {}),
}


def trained_giver(learner, seating):
    algorithm, settings = GIVERS[learner]
    game = dicefort.make_game("gifts", **SEATINGS[seating])
    return learn(game, algorithm, 25_000, learning_rate=0.01, epochs=2, **SMALL, **settings)


@pytest.mark.parametrize("seating", SEATINGS)
@pytest.mark.parametrize("learner", GIVERS)
def test_rewards_paid_off_turn_reach_the_right_seat(learner, seating):
    assert share_kept(trained_giver(learner, seating)) > 0.9


@pytest.mark.parametrize("seating", SEATINGS)
@pytest.mark.parametrize("learner", ["ppo", "td", "maskable-ppo"])
def test_that_test_fails_if_they_reach_the_next_seat(learner, seating, monkeypatch):
    def shifting(function):
        def shifted(*arguments):
            rewards, *rest = result = function(*arguments)
            parts = np.roll(rewards, 1, axis=1), *rest
            return trainable.BackUp(*parts) if isinstance(result, trainable.BackUp) else parts

        return shifted

    monkeypatch.setattr(Batch, "step", shifting(Batch.step))
    monkeypatch.setattr(SparseNetwork, "back_up", shifting(SparseNetwork.back_up))
    assert share_kept(trained_giver(learner, seating)) < 0.7


def ppo_learner(variant, **settings):
    settings = {"games": 40, "rollout": 60, "hidden": [40, 12]} | settings
    learner = make_learner(learning_recipe(make(variant), "ppo", 10**6, 0, **settings))
    for weights in learner.network.arrays().values():
        weights[:] = np.random.default_rng(0).normal(0, 0.2, weights.shape)
    return learner


@pytest.mark.parametrize("variant", ["fortress-4-money", "fortify-3", "fortify-2v2"])
def test_ppo_returns_are_what_each_seat_went_on_to_get(variant, monkeypatch):
    learner, steps = ppo_learner(variant, gae_lambda=1, max_turns=15), []
    games, game, rng = learner.variants[0].games, learner.game, np.random.default_rng(0)
    step = games.step
    monkeypatch.setattr(games, "step", lambda actions: steps.append(step(actions)) or steps[-1])
    rollout = learner.play(learner.variants[0], rng)
    returns = by_seat(rollout.returns, rollout.states[:, 0]) + game.returns(rollout.states)
    expected = (
        game.returns(games.batch.states) + learner.act(learner.network, games.batch.states, rng)[2]
    )
    for result, found in zip(steps[::-1], returns.reshape(60, 40, -1)[::-1], strict=True):
        expected[result.ended] = game.returns(result.following)[result.ended]
        if result.truncated.any():
            expected[result.truncated] += learner.act(
                learner.network, result.following[result.truncated], rng
            )[2]
        assert found == pytest.approx(expected, abs=1e-4)
    assert 0 < sum(each.truncated.sum() for each in steps) < sum(each.ended.sum() for each in steps)


@pytest.mark.parametrize(
    ("kind", "activation"), [("mlp", "relu"), *(("sparse", each) for each in activations.NAMES)]
)
@pytest.mark.parametrize("variant", ["fortress-3", "fortify-2v2"])
def test_the_written_gradient_and_its_clipping_are_autograds(variant, kind, activation):
    learner = ppo_learner(
        variant,
        kind=kind,
        activation=activation,
        rollout=8,
        value_coefficient=0.7,
        max_grad_norm=0.01,
    )
    game, network, rng = learner.game, learner.network, np.random.default_rng(0)
    rollout = learner.play(learner.variants[0], rng)
    # Some ratios clip. Rounding keeps them off the edges, where the gradient jumps.
    rollout.log_probabilities[:] += rng.normal(0, 0.3, len(rollout.actions)).round(2)
    twin = SparsePolicy(network)
    states, actions, old_logs, advantages, returns = map(torch.from_numpy, rollout)
    seen = torch.from_numpy(game.observations(rollout.states))
    every = torch.arange(game.observation_size).expand_as(seen)
    outputs = twin.layers(*(twin.view(seen, None)[:2] if twin.view else (every, seen)))
    legal = torch.from_numpy(game.masks(rollout.states)).bool()
    logs = torch.where(legal, outputs[:, : game.num_actions], -1e9).log_softmax(1)
    ratios = (logs[torch.arange(len(states)), actions] - old_logs).exp()
    surrogate = torch.minimum(ratios * advantages, ratios.clamp(0.8, 1.2) * advantages).mean()
    value_loss = (outputs[:, game.num_actions :] - returns).square().mean()
    (0.7 * value_loss - surrogate + 0.3 * (logs.exp() * logs).sum(1).mean()).backward()
    assert torch.nn.utils.clip_grad_norm_(twin.parameters(), 0.01) > 0.01

    figures = learner.improve(network, rollout, np.arange(len(states)), entropy=0.3) / len(states)
    assert figures[:2] == pytest.approx([-surrogate.item(), value_loss.item()], rel=1e-3)
    assert 0.1 < figures[ppo.CLIPPED] < 0.9
    # After one step, Adam's first moment is a tenth of the gradient.
    network.parameters[:] = 10 * learner.optimiser.state_dict()["exp_avg"]
    for ours, theirs in zip(SparsePolicy(network).parameters(), twin.parameters(), strict=True):
        assert theirs.grad.abs().max() > 1e-5
        torch.testing.assert_close(ours.data, theirs.grad, atol=1e-7, rtol=1e-3)


@pytest.mark.parametrize("hidden", [[40, 12], [12, 40]])
@pytest.mark.parametrize("activation", activations.NAMES)
def test_a_value_network_plays_as_its_torch_twin_with_any_activation(activation, hidden):
    game = make("fortress")
    recipe = learning_recipe(game, "td", 1, 0, activation=activation, hidden=hidden)
    network, batch = make_learner(recipe).network, game.batch(20)
    for weights in network.arrays().values():
        weights[:] = np.random.default_rng(0).normal(0, 0.2, weights.shape)
    legal = batch.masks == 1
    twin = SparsePolicy(network)(torch.from_numpy(batch.observations), torch.from_numpy(legal))
    scores = network.agent().scores(batch.states)
    assert scores[legal] == pytest.approx(twin.detach().numpy()[legal], abs=0.01)


@pytest.mark.parametrize("algorithm", ["ppo", "td", "maskable-ppo"])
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
        opponents={"self": 2, "past": 1, "random": 1},
    )
    batch = game.batch(8)
    assert seen == [32, 64]
    assert batch.masks[np.arange(8), agent.act(batch)].all()
    assert np.isfinite(agent.evaluator.values(batch.states)).all()


@pytest.mark.parametrize("kind", ["sparse", "walk"])
def test_a_network_trained_on_several_boards_plays_others_and_no_other_does(kind):
    settings = {"games": 8, "rollout": 2, "kind": kind}
    other = dicefort.make_game("fortify", num_players=3, board="grid3x3")
    general = learn("fortify", "td", 1, boards=["petersen", "marches"], **settings)
    assert dicefort.evaluate(general.for_game(other), games=3, luck=False).games == 3
    with pytest.raises(ValueError, match="cannot play"):
        learn("fortify", "td", 1, **settings).for_game(other)


@pytest.mark.parametrize("algorithm", ["ppo", "td", "maskable-ppo"])
def test_updates_leave_no_garbage_to_pile_up(algorithm):
    learner = make_learner(learning_recipe(make("fortress"), algorithm, 10**6, 0, **SMALL))
    next(updates := learner.updates())
    gc.collect()
    for _ in range(10):
        next(updates)
    assert gc.collect() < 100


@pytest.mark.parametrize("algorithm", ["ppo", "td"])
def test_the_weights_do_not_depend_on_the_free_cores(algorithm, monkeypatch):
    def weights():
        return learn("fortress", algorithm, 8000, threads=2, **SMALL | {"games": 600}).network

    shared = weights()
    monkeypatch.setattr("dicefort.support.threads.usable_cores", lambda: 1)
    assert np.array_equal(weights().parameters, shared.parameters)
