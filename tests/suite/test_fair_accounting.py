"""The suite's scale, its dice, and what it charges."""

import copy
import functools
import hashlib
import os
import pickle
import subprocess
import sys
import time
from dataclasses import replace

import numba
import numpy as np
import psutil
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import dicefort
from dicefort.agents.networks.sparse import SparseNetwork
from dicefort.agents.pretrained import weights_for
from dicefort.agents.spec_syntax import Spec
from dicefort.agents.values import Evaluator, GreedyAgent
from dicefort.envs.core.batch import Batch
from dicefort.envs.core.tree import afterstates
from dicefort.envs.engine.rules import DIE
from dicefort.suite import clock, scoring, tasks
from dicefort.suite.algorithms import find_algorithm, run_trial
from dicefort.suite.scoring import measure, score_of
from dicefort.suite.tasks import suite_task
from dicefort.suite.trial import Trial
from dicefort.training.in_memory import learning_recipe
from helpers.pages import DOCS, table_under
from helpers.processes import wait_for

TASKS = [suite_task(name) for name in tasks.TASKS]


def brief(name, steps=1000, games=16):
    return replace(suite_task(name), steps=steps, games=games)


def first_legal(observations, masks):
    return masks.argmax(axis=1)


def test_the_tasks_and_their_references_never_change():
    facts = [
        (task.name, task.steps, task.model_budget, task.reference, task.games, task.random_reward)
        for task in TASKS
    ]
    facts += [game.identity for task in TASKS for game in task.training_games + task.test_games]
    digest = hashlib.sha256(repr(facts).encode())
    for task in TASKS:
        if task.reference != "perfect":
            digest.update(weights_for(Spec.parse(task.reference), task.test_games[0]).read_bytes())
    assert digest.hexdigest()[:12] == "3ce03fae6a76"


def test_only_the_exam_is_on_the_unseen_test_boards():
    task, met = replace(TASKS[-1], games=8), []

    def factory(game, seed):
        met.append(game)
        return "random"

    measure(factory, task, seed=0)
    measure(factory, task, seed=0, exam=True)
    assert met == [*task.validation_games, *task.test_games]
    assert len({*met, *task.training_games}) == 4 + 4 + 16


def test_settings_for_the_walk_network_leave_fortress_as_it_was():
    assert learning_recipe(TASKS[0].test_games[0], "ppo", 1, 0, channels=8).network.kind == "sparse"


def test_the_docs_list_the_tasks_as_they_are():
    assert [row[:4] for row in table_under("suite", "Tasks")] == [
        [task.name, f"{task.steps / 1e6:g}M", task.reference.partition(":")[0], f"{task.games:,}"]
        for task in TASKS
    ]


@pytest.mark.parametrize("task", TASKS, ids=lambda task: task.name)
def test_the_zero_is_what_random_gets_and_luck_goes_wherever_dice_are_fair(task):
    found = measure("random", replace(task, games=task.games // 25), seed=0)
    assert found.reward == pytest.approx(task.random_reward, abs=1.5 * found.margin)
    assert found.luck_adjusted == task.test_games[0].fair_dice


def test_halving_the_gap_earns_the_same_near_the_top_and_winning_earns_more():
    task = suite_task("fortress")
    scores = [score_of(-gap, -1, task) for gap in (1, 0.5, 0.02, 0.01, 0, -0.01)]
    assert scores[0] == 0 and scores[4] == 1 < scores[5]
    assert scores[3] - scores[2] == pytest.approx(scores[1], rel=0.01) and scores[1] > 0.09


@pytest.mark.parametrize("exam", [True, False])
def test_only_the_final_result_sees_the_dice_of_the_exam(monkeypatch, tmp_path, exam):
    def evaluate(agent, game, against, games, seed, luck):
        dice.append(seed)
        return dicefort.evaluate(agent, game, against, games, seed, luck)

    def algorithm(task, steps, seed):
        task.count(steps // 2)
        task.report(first_legal)
        task.score(first_legal)
        task.count(steps // 2)
        return first_legal

    dice = []
    monkeypatch.setattr(scoring, "evaluate", evaluate)
    run_trial(algorithm, {}, brief("fortress"), 0, 2, tmp_path, exam)
    curve, tuning, final, last_point = dice
    assert curve == tuning == last_point and (final != tuning) == exam


@pytest.mark.parametrize("copied", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_of_an_environment_goes_on_charging_every_seat(copied):
    task = dicefort.make_task("fortress")
    env = copied(task.gym_env(opponent=first_legal, seat=0))
    before = task.steps_taken
    env.step(env.reset(seed=0)[1]["action_mask"].argmax())
    assert task.steps_taken - before == env.core.batch.turns[0] >= 2


@pytest.mark.parametrize("maker", ["vector_env", "sb3_vec_env"])
def test_a_policy_is_charged_in_every_seat_and_a_built_in_agent_in_none(maker):
    def heuristic(observations, masks):  # Its name is no disguise.
        moves.append(len(masks))
        return masks.argmax(axis=1)

    def play(env):
        env.reset()
        for _ in range(6):
            env.step(heuristic(None, env.action_masks()))
        assert task.steps_taken == sum(moves)

    task, moves = dicefort.make_task("fortify-teams"), []
    make = getattr(task, maker)
    if maker == "vector_env":  # So that no action is ignored.
        make = functools.partial(make, autoreset_mode="SameStep")
    env = make(5, opponent=dicefort.load_agent("random", task.game))
    play(env)
    assert task.steps_taken == 30
    env.core.opponent = dicefort.load_agent(heuristic, task.game)
    play(env)
    play(make(5, teammate=heuristic))
    assert task.steps_taken > 3 * 30 and task.model_calls == 0


@pytest.mark.parametrize("name", ["fortress", "fortify-unseen"])
def test_in_a_mixture_only_the_algorithms_own_policy_is_charged(name):
    def own(observations, masks):
        moves.append(len(masks))
        return masks.argmax(axis=1)

    task, moves = dicefort.make_task(name), []
    env = task.sb3_vec_env(8, opponent={"random": 1, own: 1})
    env.reset()
    infos = env.step(env.action_masks().argmax(axis=1))[3]
    assert {info["opponent"] for info in infos} == {0, 1}
    assert task.steps_taken == 8 + sum(moves) > 8


def test_a_value_network_as_an_opponent_is_charged_for_its_lookahead():
    task = dicefort.make_task("fortress")
    own = dicefort.load_agent("pretrained", task.game).network.agent()
    env = task.vector_env(100, opponent=own, seat=0)
    assert 20 < task.steps_taken < 80 and task.model_calls > task.steps_taken
    assert env.core.opponent is own


@pytest.mark.parametrize("method", ["decision_values", "move_values"])
def test_a_users_evaluator_as_an_opponent_is_charged_for_its_lookahead(method):
    def actions(states):
        seen.extend(states)
        return play(states)

    task, seen, calls = dicefort.make_task("fortress"), [], 0
    game, members = task.game, {method: lambda _, asked: np.zeros((len(asked), 2))}
    own = dicefort.load_agent(type("heuristic", (Evaluator,), members)(game), game)
    play, own.evaluator.best_actions = own.evaluator.best_actions, actions
    task.vector_env(10, opponent=own, seat=0)
    for state, action in zip(*game.masks(np.array(seen)).nonzero(), strict=True):
        (moved,) = afterstates(game, seen[state][None], action[None])
        calls += 1 if method == "move_values" else len(rolled(game, moved))
    assert (task.steps_taken, task.model_calls) == (len(seen), calls)


def test_the_simulator_counts_successors_and_spends_a_budget_of_its_own():
    task, rng = Trial(brief("fortress", steps=1000)), np.random.default_rng(0)
    simulator = task.simulator()
    states = simulator.new(50, rng)
    actions = simulator.masks(states).argmax(axis=1)
    simulator.step(states, actions, rng)
    outcomes = len(simulator.outcomes(states, actions)[2])
    assert (task.steps_taken, task.model_calls) == (0, 50 + outcomes)
    assert task.spent == (50 + outcomes) / 10_000


def rolled(game, state):
    if not state[DIE]:
        return [game.seal(state)]
    faces = [state.copy() for _ in range(state[DIE])]
    for face, each in enumerate(faces, 1):
        game.rules.land(game.config, each, face, game.new_scratch())
    return [outcome for each in faces for outcome in rolled(game, each)]


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("ppo", {}),
        ("ppo", {"kind": "mlp", "opponents": {"self": 1, "past": 1, "heuristic": 1}}),
        ("td", {"games": 8}),
        ("maskable-ppo", {"games": 8, "rollout": 16, "minibatch": 64, "epochs": 1}),
        ("examples.sb3_on_task:train", {"num_envs": 8, "n_steps": 16, "n_epochs": 1}),
    ],
)
def test_each_built_in_algorithm_is_charged_what_it_used(monkeypatch, tmp_path, name, settings):
    """Moves are counted in the engine, and successors by playing them out one at a time."""

    def spy(owner, method, cost):
        real = getattr(owner, method)

        def counting(*arguments):
            result = real(*arguments)
            cost(*arguments, result=result)
            return result

        monkeypatch.setattr(owner, method, counting)

    def successors(network, states, decisions, result):
        outcomes = np.array([outcome for state in states for outcome in rolled(task.game, state)])
        calls.append(len(outcomes) + int(task.game.masks(np.vstack([outcomes, decisions])).sum()))

    moves, calls = [], []
    task = Trial(brief("fortify-petersen", steps=1024), curve_points=1, out=tmp_path)
    spy(Batch, "step", lambda *_, result: moves.append(len(result[0])))
    spy(GreedyAgent, "act", lambda *_, result: moves.append(-len(result)))
    spy(SparseNetwork, "back_up", successors)
    find_algorithm(name)(task, task.steps, 0, **settings)
    assert (task.steps_taken, task.model_calls) == (sum(moves), sum(calls))
    assert task.spent >= 1 and bool(calls) == (name == "td")


def test_alphazero_is_charged_what_it_used(monkeypatch):
    def search(game, states, *arguments, real=dicefort.search, **options):
        found = real(game, states, *arguments, **options)
        moves.append(len(found.actions))
        simulations.append(found.visits.sum())
        return found

    moves, simulations = [], []
    monkeypatch.syspath_prepend(DOCS.parent / "examples")
    monkeypatch.setattr(dicefort, "search", search, raising=False)
    task = Trial(brief("fortress", steps=256), curve_points=1)
    find_algorithm("alphazero_on_task:train")(task, task.steps, 0, sims=19, games=4)
    assert (task.steps_taken, task.model_calls) == (sum(moves), sum(moves + simulations))
    assert task.spent == 1


def test_cpu_time_includes_child_processes_and_leaves_out_the_curve(monkeypatch):
    def burn(*_, **options):
        code = "import time\nwhile time.process_time() < 0.3: pass"
        subprocess.run([sys.executable, "-S", "-c", code], check=True)
        return scoring.Measurement(0, 0, False, 0, 0, 1, 0)

    monkeypatch.setattr("dicefort.suite.trial.measure", burn)
    task = Trial(brief("fortress"))
    burn()
    task.add_point("random")
    assert (
        0.28 <= task.points[0].cpu_seconds <= task.cpu_seconds < task.points[0].cpu_seconds + 0.28
    )


def test_cpu_time_leaves_out_compiling():
    task, started = dicefort.make_task("fortress"), time.process_time()
    numba.njit(lambda values: np.sort(values).sum())(np.ones(3))
    assert task.cpu_seconds < (time.process_time() - started) / 3


@pytest.mark.parametrize("system", ["macOS", "Windows"])
def test_cpu_time_keeps_children_that_the_system_forgets(monkeypatch, system):
    """psutil reports nothing of finished children on either, and Windows' `os.times` neither."""
    real = psutil.Process.cpu_times
    monkeypatch.setattr(psutil.Process, "cpu_times", lambda own: (*real(own)[:2], 0, 0))
    if system == "Windows":
        monkeypatch.setattr(clock, "_MUST_WATCH", True)
        monkeypatch.setattr(os, "times", lambda: os.times_result([0] * 5))
    timer = clock.Clock()
    code = "import time\nwhile time.process_time() < 0.5: pass\nprint(flush=True)\ninput()"
    pipes = dict.fromkeys(["stdin", "stdout"], subprocess.PIPE)
    with subprocess.Popen([sys.executable, "-S", "-c", code], **pipes) as child:
        child.stdout.readline()
        if system == "Windows":
            wait_for(lambda: timer._children.get(psutil.Process(child.pid), 0) > 0.45)
        child.communicate(b"\n")
    assert timer.seconds > 0.45


def test_an_action_that_a_restarting_game_ignores_costs_no_step():
    task, played = dicefort.make_task("fortress"), 0
    env, ended = task.vector_env(20), np.zeros(20, bool)
    env.reset()
    for _ in range(30):
        played += np.sum(~ended)
        _, _, terminated, truncated, _ = env.step(env.action_masks().argmax(axis=1))
        ended = terminated | truncated
    assert task.steps_taken == played < 20 * 30


def test_logs_reach_tensorboard_at_the_steps_taken(tmp_path):
    task = dicefort.make_task("fortress", out=tmp_path / "new")
    task.count(7)
    task.log(loss=1)
    task.log({"loss": np.float32(2)}, step=9)
    task.log("loss", 3)
    logged = EventAccumulator(str(task.out)).Reload().Scalars("loss")
    assert [(each.step, each.value) for each in logged] == [(7, 1), (9, 2), (7, 3)]
    with pytest.raises(ValueError, match="takes numbers, but 'loss' is 'high'"):
        task.log(loss="high")
    for arguments in [{"loss": 1}, 100], [0.5]:
        with pytest.raises(ValueError, match="a step as step="):
            task.log(*arguments)
