"""Tasks of generalisation: their boards, their exam against `perfect`, and their report."""

import hashlib
import itertools
import re
from collections import defaultdict

import networkx as nx
import numpy as np
import pytest
import torch

import dicefort
from dicefort.envs.boards import load_board, save_boards
from dicefort.suite import learners
from dicefort.suite.scoring import measure, measure_on_seen_boards
from dicefort.suite.sweeps.config import Sweep
from dicefort.suite.sweeps.plan import Plan
from dicefort.suite.sweeps.summary import collect
from dicefort.suite.tasks import SETS, suite_task
from dicefort.support.toml_files import validate

TASKS = {name: suite_task(name) for name in SETS["maps"]}
SMALL = [nx.lollipop_graph(3, 1), nx.house_graph(), nx.bull_graph(), nx.cycle_graph(5)]


def boards_of(task):
    games = task.training_games + task.validation_games + task.test_games
    return [game.boards for game in games]


def own_task(**keys):
    game = dicefort.make_game("fortify", boards=keys.pop("boards", SMALL[:2]))
    return dicefort.make_task(game, reference="perfect", games=200, **keys)


def test_the_new_sets_never_change():
    facts = [
        [task.name, task.steps, task.reference, task.games, task.random_reward, task.best_response]
        + [board.edges for boards in boards_of(task) for board in boards]
        for task in map(suite_task, [*SETS["exact"], *SETS["maps"]])
    ]
    assert hashlib.sha256(repr(facts).encode()).hexdigest()[:12] == "deb52009a700"


def test_no_two_boards_are_isomorphic_and_the_tasks_differ_only_in_their_training_boards():
    training, validation, test = boards_of(TASKS["maps-512"])
    small = boards_of(TASKS["maps-larger"])[0]
    assert [len(each) for each in (training, validation, test, small)] == [512, 24, 48, 64]
    assert {len(board.nodes) for board in small} == {6}
    assert {len(board.nodes) for board in training + validation + test} == {8}
    for name, task in TASKS.items():
        own = small if name == "maps-larger" else training[: int(name.removeprefix("maps-"))]
        assert boards_of(task) == [own, validation, test] and task.training_boards == len(own)
    alike = defaultdict(list)
    for board in training + validation + test + small:
        graph = nx.Graph(board.edges)
        degrees = (tuple(sorted(graph.degree[near] for near in graph[node])) for node in graph)
        alike[tuple(sorted(degrees))].append(graph)
    pairs = [pair for graphs in alike.values() for pair in itertools.combinations(graphs, 2)]
    assert pairs and not any(nx.is_isomorphic(*pair) for pair in pairs)


@pytest.mark.slow
def test_the_zero_is_what_random_gets_in_the_exam():
    found = measure("random", TASKS["maps-1"], seed=1, exam=True)
    assert found.reward == pytest.approx(TASKS["maps-1"].random_reward, abs=1.5 * found.margin)


def test_perfect_plays_each_board_of_a_game_as_it_would_alone():
    game = dicefort.make_game("fortify", boards=SMALL)
    perfect, batch = dicefort.load_agent("perfect", game), game.batch(16, seed=0)
    alone = {board: dicefort.make_game("fortify", board=board) for board in game.boards}
    for _ in range(6):
        values, actions = perfect.evaluator.values(batch.states), perfect.act(batch)
        for row, state in enumerate(map(batch.state, range(len(batch)))):
            position = {key: each for key, each in state.position().items() if key != "board"}
            twin = alone[state.board].from_position(position)
            assert values[row, state.to_move] == dicefort.solve(twin.game).value(twin)
            choice = dicefort.load_agent("perfect", twin.game).choose(twin)
            assert state.describe(actions[row]) == twin.describe(choice)
        batch.step(batch.random_actions())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"boards": ["petersen", "marches"]}, "cannot be solved exactly on marches"),
        ({"boards": SMALL, "sudden_death": 5}, "no place for ruins"),
        ({"boards": SMALL, "num_players": 3}, "only for two players"),
    ],
)
def test_perfect_refuses_boards_that_it_cannot_solve(options, message):
    with pytest.raises(ValueError, match=message):
        dicefort.load_agent("perfect", dicefort.make_game("fortify", **options))


@pytest.mark.parametrize("kind", [dicefort.TorchAgent, dicefort.QAgent])
def test_a_module_plays_unseen_boards_of_its_own_size_and_is_told_of_others(kind):
    task = own_task(validation_boards=SMALL[2:])
    module = torch.nn.Linear(task.game.observation_size, task.game.num_actions)
    assert task.measure(kind(module, task.game)) == task.measure(module)
    larger = own_task(validation_boards=[nx.cycle_graph(6)])
    with pytest.raises(ValueError, match="alone, so cannot play"):
        larger.measure(kind(module, task.game))
    with pytest.raises(ValueError, match="list the task in cannot_play"):
        larger.measure(lambda observations, masks: module(torch.from_numpy(observations)).argmax(1))


@pytest.mark.parametrize(
    ("algorithm", "settings"), [("ppo", {}), ("td", {}), ("ppo", {"kind": "mlp"})]
)
def test_our_learners_play_larger_boards_unless_their_inputs_are_flat(
    algorithm, settings, tmp_path
):
    task = own_task(validation_boards=[nx.cycle_graph(6)], steps=64, out=tmp_path)
    learned = learners.train(algorithm, task, 64, 0, games=8, rollout=8, **settings)
    if settings:
        with pytest.raises(ValueError, match='set kind = "graph"'):
            task.measure(learned)
    else:
        assert task.measure(learned).regret > 0


def test_the_training_score_has_the_training_sizes_though_the_largest_board_comes_late():
    task = own_task(boards=[SMALL[0]] * 40 + [SMALL[1]], test_boards=[SMALL[2]])
    module = torch.nn.Linear(task.game.observation_size, task.game.num_actions)
    assert task._task.seen_game().boards == task.game.boards[8:]
    assert measure_on_seen_boards(module, task._task, seed=0) < 0
    assert TASKS["maps-64"].seen_game().boards == TASKS["maps-64"].training_games[0].boards[:32]


@pytest.mark.filterwarnings("error::UserWarning")
def test_a_test_board_that_was_trained_on_under_other_names_is_pointed_out():
    renamed = nx.relabel_nodes(SMALL[1], dict(enumerate("edcba")))
    with pytest.warns(UserWarning, match="training board House Graph has the same lines"):
        own_task(test_boards=[SMALL[2], renamed])
    own_task(test_boards=SMALL[2:])


def test_held_out_boards_may_be_a_tuple_or_one_folder(tmp_path):
    boards = dicefort.make_game("fortify", boards=SMALL[2:]).boards
    save_boards(boards, tmp_path)
    for given in boards, tmp_path, str(tmp_path):
        assert set(own_task(test_boards=given)._task.test_games[0].boards) == set(boards)


def test_an_env_of_several_games_says_how_to_get_its_states():
    task = dicefort.make_task(dicefort.make_game("fortify"), training_boards=SMALL[1:3])
    mixed, single = task.vector_env(2), task.vector_env(2, game=task.games[1])
    with pytest.raises(ValueError, match="with game= one of"):
        mixed.get_attr("states")
    assert {state.game for state in mixed.call("game_state")} == set(task.games)
    assert (task.games[1].masks(single.states) == single.action_masks()).all()


def test_a_set_stands_for_its_tasks_and_an_own_task_keeps_its_name(tmp_path):
    def planned(*tasks):
        plan = Plan(validate(Sweep, {"algorithms": ["random"], "tasks": list(tasks)}, ""), tmp_path)
        return plan.tasks

    sizes = [(task.name, task.steps) for task in planned({"name": "maps", "steps": 7}, "exact")]
    assert sizes == [(name, 7) for name in TASKS] + [
        (name, each.steps) for name, each in SETS["exact"].items()
    ]
    (own,) = planned({"name": "maps-8", "game": "fortress"})
    assert own.test_games[0].name == "fortress"
    sweep = validate(Sweep, {"algorithms": ["random"], "tasks": ["maps"]}, "")
    *series, larger = (task.series for task in collect("", Plan(sweep, tmp_path)).tasks)
    assert len(set(series)) == 1 and larger not in series


def test_the_report_draws_both_scores_against_the_boards_and_pools_none_of_them(tmp_path):
    def memoriser(task, steps, seed):
        known = set(task.game.boards)
        return lambda game, seed: "perfect" if set(game.boards) <= known else "random"

    (tmp_path / "test").mkdir()
    save_boards([load_board(SMALL[3])], tmp_path / "test")
    shared = {"game": "fortify", "reference": "perfect"}
    tasks = [
        {"name": f"maps-{count}", "options": {"boards": SMALL[:count]}}
        | {"test_boards": [str(tmp_path / "test")], **shared}
        for count in (1, 2)
    ]
    tasks.append(tasks[0] | {"name": "brief", "steps": 5})
    tasks.append({"name": "plain", "options": {"board": SMALL[1]}, **shared})
    study = {"algorithms": [memoriser, "heuristic"], "seeds": 2, "games": 100, "curve_points": 1}
    result = dicefort.sweep(study | {"tasks": tasks}, tmp_path / "out", workers=0)
    assert not result.failures and not result.baselines
    for run in result.runs_of("memoriser", "maps-2"):
        assert run.training_score == pytest.approx(1, abs=1e-3) and abs(run.score) < 0.1
        assert run.generalisation_gap == run.training_score - run.score
    for each in result.algorithms:
        assert each.mean == np.mean([run.score for run in result.runs_of(each.label, "plain")])
    assert [each.tasks for each in result.improvements] == [1]
    # The largest training boards of the two tasks differ in size, yet they make one curve.
    drawn = (tmp_path / "out/figures/generalisation.svg").read_text()
    assert all(f">{text}<" in drawn for text in ("memoriser", "heuristic", "on unseen boards"))
    page = (tmp_path / "out/report.html").read_text()
    assert "Not drawn: brief." in page and "easier training boards widen the gap" in page

    with pytest.warns(UserWarning, match="held results"):
        alone = dicefort.sweep(study | {"tasks": tasks[:2]}, tmp_path / "out", workers=0)
    assert [(each.iqm, each.seeds) for each in alone.algorithms] == [(None, 2)] * 2
    assert not alone.improvements and not (tmp_path / "out/figures/iqm.svg").exists()
    assert not re.search("IQM|AUC|incomplete", (tmp_path / "out/report.md").read_text())
