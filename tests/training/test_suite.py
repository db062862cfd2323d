import hashlib
import pickle
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

import dicefort
from dicefort.agents.solvers import is_solvable
from dicefort.envs.core.registry import VARIANTS, named_game
from dicefort.suite.algorithms import run_trial
from dicefort.suite.scoring import measure
from dicefort.suite.tasks import suite_task, task_names
from dicefort.suite.trial import Trial


def first_legal(observations, masks):
    return masks.argmax(axis=1)


def brief(name, steps=1000):
    return replace(suite_task(name), steps=steps, games=8)


def test_version_1_is_as_it_was_released():
    facts = [
        (task.name, task.steps, task.reference, task.games, game.identity)
        for task in map(suite_task, task_names(1))
        for game in task.training_games + task.test_games
    ]
    assert hashlib.sha256(repr(facts).encode()).hexdigest()[:12] == "559d141496d2"


@pytest.mark.parametrize("name", VARIANTS)
def test_each_task_is_a_game_with_the_best_reference_there_is(name):
    task = suite_task(name)
    assert named_game(name) == task.training_games[0]
    assert (task.reference == "perfect") == is_solvable(task.test_games[0])


def test_the_unseen_boards_are_out_of_an_algorithms_reach():
    task, unseen = dicefort.make_task("fortify-unseen"), suite_task("fortify-unseen").test_games
    assert len({*task.games, *unseen}) == 16 + 4
    assert task.batch(2, game=task.games[5]).game == task.games[5]
    with pytest.raises(ValueError, match="one of the task's games"):
        task.gym_env(game=unseen[0])


def test_every_interface_counts_the_actions_that_it_is_given():
    task = dicefort.make_task("fortress-3p")
    env = task.gym_env()
    env.step(env.reset()[1]["action_mask"].argmax())
    assert task.steps_taken == 1
    for vector in (task.vector_env(10), task.sb3_vec_env(100)):
        vector.reset()
        vector.step(vector.action_masks().argmax(axis=1))
    assert task.steps_taken == 111
    batch = task.batch(1000)
    batch.step(batch.random_actions())
    batch.step(batch.random_actions()[:4], rows=range(4))
    assert task.steps_taken == 1115
    parallel = task.parallel_env()
    views, _ = parallel.reset()
    parallel.step({agent: view["action_mask"].argmax() for agent, view in views.items()})
    assert task.steps_taken == 1116
    table, moves = task.aec_env(max_turns=5), 0
    table.reset()
    for _ in table.agent_iter():
        view, _, terminated, truncated, _ = table.last()
        table.step(None if terminated or truncated else view["action_mask"].argmax())
        moves += not (terminated or truncated)
    assert (moves, task.steps_taken) == (5, 1121)


def test_steps_in_other_processes_count():
    task = dicefort.make_task("fortress")
    task.count(5)
    code = (
        "import pickle, sys; b = pickle.load(sys.stdin.buffer).batch(7); b.step(b.random_actions())"
    )
    subprocess.run([sys.executable, "-c", code], input=pickle.dumps(task), check=True)
    assert task.steps_taken == 12


def test_environments_differ_from_each_other_and_repeat_with_the_seed():
    def openings(seed):
        task = dicefort.make_task("fortress", seed)
        return [task.vector_env(8).reset()[0].tobytes() for _ in range(2)]

    assert openings(0) == openings(0)
    assert len({*openings(0), *openings(1)}) == 4


def test_random_scores_0_and_the_reference_1():
    task = Trial(replace(suite_task("fortress-3p"), games=900), seed=1)
    assert task.score("random") == pytest.approx(0, abs=0.15)
    assert task.score("heuristic") == pytest.approx(1)


def test_three_kinds_of_result_can_play_unseen_boards():
    task, met = brief("fortify-unseen"), []

    def factory(game, seed):
        met.append(game)
        return first_legal

    class Portable:
        game = task.training_games[0]

        def for_game(self, game):
            return factory(game, 0)

    assert (
        measure(factory, task, 0) == measure(Portable(), task, 0) == measure(first_legal, task, 0)
    )
    assert met == 2 * list(task.test_games)
    with pytest.raises(ValueError, match=r"return a factory\(game, seed\)"):
        measure(dicefort.load_agent("random", task.training_games[0]), task, 0)


def test_a_curve_has_a_point_for_each_share_of_the_budget_and_ends_with_the_result(tmp_path):
    def algorithm(task, steps, seed):
        while task.steps_taken < steps:
            task.count(100)
            task.report("random")
        return "heuristic"

    found = run_trial(algorithm, {}, replace(brief("fortress-3p"), games=600), 0, 4, tmp_path)
    steps, rewards = np.array(found["curve"]).T[:2]
    assert steps.tolist() == [300, 500, 800, 1000]
    assert rewards[:3].max() < -0.1 and rewards[3] == found["reward"] == 0


@pytest.mark.slow
@pytest.mark.parametrize(
    ("algorithm", "task"),
    [("ppo", "fortify-unseen"), ("td", "fortify-unseen"), ("maskable-ppo", "fortress-loaded")],
)
def test_our_algorithms_spend_their_budget(algorithm, task, tmp_path):
    found = run_trial(algorithm, {}, brief(task, steps=4096), 0, 2, tmp_path)
    assert found["steps"] >= 4096 and found["games"] >= 8
