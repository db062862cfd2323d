import pickle
import random
import subprocess
import sys
from dataclasses import replace

import gymnasium
import numba
import numpy as np
import pytest

import dicefort
from dicefort.agents.solvers import is_solvable
from dicefort.envs.core.registry import named_game
from dicefort.suite.algorithms import _seed_numba, run_trial
from dicefort.suite.scoring import measure
from dicefort.suite.tasks import TASKS, suite_task
from dicefort.suite.trial import Trial


def first_legal(observations, masks):
    return masks.argmax(axis=1)


def brief(name, steps=1000):
    return replace(suite_task(name), steps=steps, games=8)


def test_there_is_one_suite():
    assert dicefort.make_task("fortress").model_budget == 20_000_000
    assert dicefort.make_task("fortify", suite_version=2).steps == 4_000_000
    with pytest.raises(ValueError, match="leave out suite_version"):
        dicefort.make_task("fortress", suite_version=1)


@pytest.mark.parametrize("name", ["fortress-3p", "fortress-3p-money", "fortify-realm"])
def test_a_task_that_was_removed_is_still_a_game(name):
    assert dicefort.load_agent("random", name).game == named_game(name)
    with pytest.raises(ValueError, match=f'game = "{name}"'):
        dicefort.make_task(name)


@pytest.mark.parametrize("name", TASKS)
def test_each_task_is_a_game_with_the_best_reference_there_is(name):
    task = suite_task(name)
    assert named_game(name) == task.training_games[0]
    assert (task.reference == "perfect") == (is_solvable(task.test_games[0]))


def test_the_unseen_boards_are_out_of_an_algorithms_reach():
    task, unseen = dicefort.make_task("fortify-unseen"), suite_task("fortify-unseen").test_games
    assert len({*task.games, *unseen}) == 16 + 4
    assert task.batch(2, game=task.games[5]).game == task.games[5]
    with pytest.raises(ValueError, match="one of the task's games"):
        task.gym_env(game=unseen[0])


def test_every_interface_counts_the_actions_that_it_is_given():
    task = dicefort.make_task("fortress")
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
    table, moves = task.aec_env(max_turns=3), 0
    table.reset()
    for _ in table.agent_iter():
        view, _, terminated, truncated, _ = table.last()
        table.step(None if terminated or truncated else view["action_mask"].argmax())
        moves += not (terminated or truncated)
    assert (moves, task.steps_taken) == (3, 1119)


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


def test_a_single_environment_and_its_action_space_repeat_with_the_seed():
    def play(seed):
        env = dicefort.make_task("fortress", seed).gym_env()
        return [(env.reset()[0].tobytes(), env.action_space.sample()) for _ in range(5)]

    assert play(0) == play(0) != play(1)


def test_a_run_seeds_torch_though_the_algorithm_imports_it(tmp_path, monkeypatch):
    (tmp_path / "late.py").write_text(
        "def train(task, steps, seed):\n"
        "    import torch\n"
        "    (task.out / 'seed').write_text(str(torch.initial_seed()))\n"
        "    return 'random'\n"
    )
    (tmp_path / "study.toml").write_text(
        'algorithms = ["late:train"]\ntasks = ["fortress-loaded"]\nseeds = [7]\ngames = 2'
    )
    monkeypatch.setattr("dicefort.suite.sweeps.report.drawings", lambda result: [])
    (run,) = dicefort.sweep(tmp_path / "study.toml", tmp_path, workers=1).runs
    assert (tmp_path / run.folder / "seed").read_text() == "7"


def test_a_run_seeds_compiled_code(tmp_path):
    draw, drawn = numba.njit(lambda: np.random.random()), []
    for seed in 1, 1, 2:
        algorithm = lambda *_: drawn.append(draw()) or "random"  # noqa: E731
        run_trial(algorithm, {}, brief("fortress-loaded"), seed, 1, tmp_path)
    assert drawn[0] == drawn[1] != drawn[2]


def test_the_kernel_that_seeds_is_loaded_from_the_cache():
    code = "from dicefort.suite.algorithms import _seed_numba; _seed_numba(5)\n"
    draw = "import numba, numpy, random\n"
    draw += "print(*numba.njit(lambda: (random.random(), numpy.random.random()))())"
    _seed_numba(5)
    expected = numba.njit(lambda: (random.random(), np.random.random()))()
    later = subprocess.run([sys.executable, "-c", code + draw], capture_output=True, text=True)
    assert "compiling" not in later.stderr
    assert tuple(map(float, later.stdout.split())) == expected


@pytest.mark.slow
def test_a_workers_first_run_is_not_charged_for_loading_optimisers(tmp_path, monkeypatch, capfd):
    (tmp_path / "early.py").write_text(
        "import sys, torch, warnings\n"
        "def train(task, steps, seed):\n"
        "    before = len(sys.modules)\n"
        "    torch.optim.Adam([torch.zeros(1)])\n"
        "    warnings.warn(f'imported {len(sys.modules) - before}')\n"
        "    return 'random'\n"
    )
    (tmp_path / "study.toml").write_text(
        'algorithms = ["early:train"]\ntasks = ["fortress-loaded"]\nseeds = 1\ngames = 2'
    )
    monkeypatch.setattr("dicefort.suite.sweeps.report.drawings", lambda result: [])
    dicefort.sweep(tmp_path / "study.toml", tmp_path, workers=1)
    assert "warning: imported 0" in capfd.readouterr().err.splitlines()


@pytest.mark.parametrize("size", [3, 20])
@pytest.mark.parametrize("mode", ["NextStep", "SameStep", "SB3"])
def test_a_vector_env_plays_every_training_board_by_its_own_rules(mode, size):
    task, met, played = dicefort.make_task("fortify-unseen"), set(), 0
    if mode == "SB3":
        env = task.sb3_vec_env(size, max_turns=4, on_illegal="raise")
        observations = env.reset()
    else:
        env = task.vector_env(size, max_turns=4, on_illegal="raise", autoreset_mode=mode)
        observations = env.reset()[0]
    for _ in range(30):
        for row, state in enumerate(env.get_attr("game_state")):
            met.add(state.game)
            if not env.core.ended[row]:
                played += 1
                seen = state.game.observations(state.array[None], env.core.seats[[row]])
                assert np.array_equal(
                    env.action_masks()[row], state.game.masks(state.array[None])[0]
                )
                assert np.array_equal(observations[row], seen[0])
        observations = env.step(env.action_masks().argmax(axis=1))[0]
    assert met == set(task.games) and task.steps_taken == played


@pytest.mark.parametrize("maker", ["gym_env", "aec_env", "parallel_env"])
def test_a_single_env_moves_on_to_the_next_board_unless_it_is_given_one(maker):
    def boards(env):
        return {(env.reset(), env.game_state.game)[1] for _ in task.games}

    task = dicefort.make_task("fortify-unseen")
    assert boards(getattr(task, maker)()) == set(task.games)
    assert boards(getattr(task, maker)(game=task.games[3])) == {task.games[3]}


def test_an_opponent_is_charged_on_every_board_and_boards_of_two_sizes_are_refused():
    def opponent(observations, masks):
        moves.append(len(masks))
        return masks.argmax(axis=1)

    task, moves = dicefort.make_task("fortify-unseen"), []
    env = task.vector_env(16, opponent=dicefort.load_agent("random", task.game))
    env.set_opponent(opponent)
    env.reset()
    env.step(env.action_masks().argmax(axis=1))
    assert task.steps_taken == 16 + sum(moves) > 16
    games = named_game("fortify"), named_game("fortify-petersen")
    with pytest.raises(ValueError, match="differ in size"):
        Trial(replace(brief("fortify"), training_games=games)).vector_env(4)


@pytest.mark.parametrize("name", ["fortress-money", "fortify-unseen"])
def test_a_gym_env_is_made_again_from_its_spec(name):
    def episode(env, seed):
        seen = [env.reset(seed=seed)[0].tobytes()]
        has_ended = False
        while not has_ended:
            observation, _, *endings, _ = env.step(env.unwrapped.action_masks().argmax())
            seen.append(observation.tobytes())
            has_ended = any(endings)
        return seen, env.unwrapped.game_state.game

    env = dicefort.make_task(name).gym_env(seat=1)
    again = gymnasium.make(gymnasium.envs.registration.EnvSpec.from_json(env.spec.to_json()))
    assert all(episode(env, seed) == episode(again, seed) for seed in range(3))


def test_random_scores_0_and_the_reference_1():
    task = Trial(replace(suite_task("fortress"), games=400), seed=1)
    assert task.score("random") == pytest.approx(0, abs=0.05)
    assert task.score("perfect") == pytest.approx(1, abs=0.001)


def test_three_kinds_of_result_can_play_unseen_boards():
    task, met = replace(brief("fortify-unseen"), validation_games=()), []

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
        return "perfect"

    found = run_trial(algorithm, {}, replace(brief("fortress"), games=600), 0, 4, tmp_path)
    steps, rewards = np.array(found["curve"]).T[:2]
    assert steps.tolist() == [300, 500, 800, 1000]
    assert rewards[:3].max() < -0.1 and [rewards[3], found["reward"]] == pytest.approx(
        [0, 0], abs=1e-5
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("algorithm", "task"),
    [("ppo", "fortify-unseen"), ("td", "fortify-unseen"), ("maskable-ppo", "fortify-unseen")],
)
def test_our_algorithms_spend_their_budget(algorithm, task, tmp_path):
    found = run_trial(algorithm, {}, brief(task, steps=4096), 0, 2, tmp_path)
    assert max(found["steps"], found["model_calls"] / 10) >= 4096 and found["games"] >= 8
