"""Tasks against a fixed opponent: their regret, and the accuracy of an agent's values."""

import csv
import functools
from dataclasses import replace

import networkx as nx
import numpy as np
import pytest
import torch

import dicefort
from dicefort.evaluation.exact import exact_match
from dicefort.suite import exact
from dicefort.suite.algorithms import run_trial
from dicefort.suite.scoring import measure
from dicefort.suite.sweeps import report
from dicefort.suite.tasks import SETS, suite_task
from helpers.examples import load_example
from helpers.pages import table_under

GEM = suite_task("exact-gem")
(GAME,) = GEM.test_games


@functools.cache
def optimal_table():
    """Q* by plain value iteration, which shares nothing with the task's measure."""
    mdp = dicefort.tabular_mdp(GAME, against="heuristic")
    values = np.zeros(len(mdp.start))
    for _ in range(300):
        q = mdp.rewards + np.stack([each @ values for each in mdp.transitions], axis=1)
        values = np.where(mdp.masks, q, -np.inf).max(axis=1)
    return {seen.tobytes(): row for seen, row in zip(mdp.observations, q, strict=True)}


def optimal_plus(offset):
    unreachable = np.zeros(GAME.num_actions)

    def q(observations):
        return (
            np.array([optimal_table().get(seen.tobytes(), unreachable) for seen in observations])
            + offset
        )

    return dicefort.QAgent(q, GAME)


def first_legal(observations, masks):
    return masks.argmax(axis=1)


@pytest.mark.parametrize(
    "name", [*list(SETS["exact"])[:-1], pytest.param("exact-grid", marks=pytest.mark.slow)]
)
def test_the_ends_of_each_scale_are_the_exact_ones(name):
    task = suite_task(name)
    for agent, reward in (None, task.best_response), ("random", task.random_reward):
        found = dicefort.solve(name, agent=agent, against=task.reference)
        assert found.mean_reward == pytest.approx(reward, abs=1e-7)


def test_the_docs_list_the_tasks_as_they_are():
    for row, task in zip(
        table_under("suite", "The exact set"), map(suite_task, SETS["exact"]), strict=True
    ):
        nodes = task.test_games[0].num_nodes
        counts = task.steps, nodes, nodes * (nodes - 1) * 4 * 3 ** (nodes - 2)
        rewards = f"{task.best_response:+.3f}", f"{task.random_reward:+.3f}"
        assert row == [task.name, *(f"{each:,}" for each in counts), *rewards]


def test_random_scores_0_and_the_best_response_1():
    task = dicefort.make_task("exact-gem")
    assert task.score("random") == pytest.approx(0, abs=1e-6)
    assert task.score(dicefort.solve(GAME, against="heuristic")) == pytest.approx(1, abs=1e-5)


@pytest.mark.parametrize("offset", [0, 0.25, -0.5])
def test_bias_and_error_are_the_distance_from_the_optimal_values(offset):
    found = dicefort.make_task("exact-gem", games=200).measure(optimal_plus(offset))
    expected = [0, offset, abs(offset)]
    assert found.margin == 0
    assert [found.regret, found.bias, found.error] == pytest.approx(expected, abs=1e-5)


def test_regret_has_no_sampling_error_and_only_an_agent_with_values_has_a_bias():
    module = torch.nn.Linear(GAME.observation_size, GAME.num_actions)
    regret = GEM.best_response - exact_match(module, GAME, "heuristic").mean_reward
    for seed, agent in enumerate([module, dicefort.QAgent(module, GAME)]):
        found = dicefort.make_task("exact-gem", seed, games=20).measure(agent)
        assert (found.regret, found.margin) == (pytest.approx(regret), 0)
        assert (found.bias is None) == (agent is module)


def test_a_subclass_of_torch_agent_needs_no_values():
    class Mine(dicefort.TorchAgent):
        def actions(self, states):
            return super().actions(states)

    module = torch.nn.Linear(GAME.observation_size, GAME.num_actions)
    task = dicefort.make_task("exact-gem", games=20)
    assert task.measure(Mine(module, GAME)) == task.measure(module)


def test_only_the_curve_of_a_large_game_estimates_its_regret(monkeypatch, tmp_path):
    task = dicefort.make_task("exact-gem")
    truth = task.measure(first_legal)
    monkeypatch.setattr(exact, "_MOST_POSITIONS_FOR_CURVES", 0)
    found = measure(first_legal, GEM, 0, for_curve=True)
    assert 0 < found.margin < truth.regret / 10
    assert found.regret == pytest.approx(truth.regret, abs=1.5 * found.margin)
    assert task.measure(first_legal) == truth
    tuning = run_trial(lambda *_: first_legal, {}, GEM, 0, 1, tmp_path, exam=False)
    assert (tuning["regret"], tuning["margin"]) == (truth.regret, 0)
    assert tuning["curve"][-1].regret != truth.regret


def test_a_game_that_is_cut_off_loses_what_it_was_still_worth(monkeypatch):
    monkeypatch.setattr(exact, "_MOST_POSITIONS_FOR_CURVES", 0)
    monkeypatch.setattr(exact, "DEFAULT_MAX_TURNS", 2)
    found = measure(
        "heuristic", replace(suite_task("exact-spindle"), games=20_000), 0, for_curve=True
    )
    assert found.truncated > 15_000 and found.reward == pytest.approx(found.raw_reward, abs=0.02)


def test_an_agent_with_chance_of_its_own_is_measured_by_its_games(tmp_path, monkeypatch):
    def careless(observations, masks):
        return (rng.random(masks.shape) * masks).argmax(axis=1)

    rng = np.random.default_rng(0)
    with pytest.warns(UserWarning, match="a mean over sampled games"):
        found = dicefort.make_task("exact-gem").measure(careless)
    assert found.reward == pytest.approx(GEM.random_reward, abs=1.5 * found.margin)

    monkeypatch.setattr(report, "drawings", lambda result: [])
    study = {"algorithms": [lambda *_: careless], "tasks": ["exact-gem"], "seeds": 1, "games": 40}
    with pytest.warns(UserWarning, match="a mean over sampled games"):
        dicefort.sweep(study | {"exam": False}, tmp_path, workers=0)
    assert "Regret is a mean over sampled games" in (tmp_path / "report.md").read_text()


def test_action_values_of_the_wrong_shape_are_refused():
    with pytest.raises(ValueError, match="action values must have shape"):
        dicefort.make_task("exact-gem").measure(dicefort.QAgent(np.sin, GAME))


def test_make_task_takes_a_game():
    game = dicefort.make_game("fortify", board=nx.lollipop_graph(3, 1))
    plain = dicefort.make_task(game, games=400)
    assert (plain.game, plain.steps, plain.opponent) == (game, 2_000_000, None)
    assert plain.score("heuristic") == pytest.approx(1, abs=1e-4)
    task = dicefort.make_task(game, opponent="random", steps=100, games=40)
    assert task.steps == 100 and task.vector_env(2).core.opponent.name == "random"
    assert task.score("random") == pytest.approx(0, abs=1e-6)
    assert task.measure(dicefort.solve(game, against="random")).regret == pytest.approx(0, abs=1e-6)
    for name, keys, message in [
        ("exact", {}, "a set of tasks; name one of them: exact-gem"),
        ("exact-gem", {"opponent": "random"}, "exact-gem is fixed"),
        (game, {"oponent": "random"}, "did you mean 'opponent'"),
    ]:
        with pytest.raises(ValueError, match=message):
            dicefort.make_task(name, **keys)


def test_our_learners_train_against_the_tasks_opponent(monkeypatch):
    from dicefort.suite import learners

    def make_learner(recipe, meter):
        raise LookupError(recipe.opponents)

    monkeypatch.setattr(learners, "make_learner", make_learner)
    for name, opponent in ("exact-gem", "heuristic"), ("fortify-petersen", "self"):
        with pytest.raises(LookupError, match=rf"^\{{'{opponent}': 1.0\}}$"):
            learners.train("ppo", dicefort.make_task(name), 1000, 0, minibatch=512)


def test_a_sweep_has_curves_of_regret_bias_and_error(tmp_path):
    def learner(task, steps, seed):
        task.count(steps // 2)
        task.report(first_legal)
        task.count(steps // 2)
        return optimal_plus(0.25)

    study = {"algorithms": [learner], "tasks": ["exact-gem"], "seeds": 2, "curve_points": 2}
    result = dicefort.sweep(study, tmp_path, workers=0)
    assert {run.algorithm for run in result.baseline_runs} >= {"baseline: dqn"}
    with (tmp_path / "curves.csv").open() as file:
        first, last, *_ = csv.DictReader(file)
    regret = GEM.best_response - exact_match(first_legal, GAME, "heuristic").mean_reward
    assert (float(first["regret"]), first["bias"]) == (pytest.approx(regret), "")
    assert [float(last[name]) for name in ("regret", "bias", "error")] == pytest.approx(
        [0, 0.25, 0.25], abs=1e-5
    )
    written = {path.relative_to(tmp_path).as_posix() for path in tmp_path.glob("figures/*")}
    assert {f"figures/{name}-exact-gem.pdf" for name in ("regret", "bias", "error")} < written
    assert written < set(report.file_names(["exact-gem"]))


@pytest.mark.parametrize(
    ("file", "settings"), [("q_learning.py", {}), ("dqn.py", {}), ("dqn.py", {"double": True})]
)
def test_the_examples_learn(file, settings):
    torch.manual_seed(0)
    task = dicefort.make_task("exact-gem", steps=6000, games=200)
    found = task.measure(load_example(file).train(task, task.steps, 0, **settings))
    assert found.regret < (GEM.best_response - GEM.random_reward) / 3 and found.error < 0.35
    assert len(task.points) >= 8
