import itertools
import runpy

import networkx as nx
import numpy as np
import pytest

import dicefort
from dicefort.agents.levels import LEVELS
from dicefort.agents.pretrained import FOLDER, has_pretrained, weights_for
from dicefort.agents.spec_syntax import Spec
from dicefort.envs.boards import generate_board
from dicefort.envs.core.registry import VARIANTS, named_game
from dicefort.suite.sweeps.config import Sweep
from dicefort.suite.sweeps.plan import Plan
from dicefort.support.jobs.keys import keys_in_0_2
from dicefort.support.jobs.payload import Packer
from dicefort.support.jobs.runner import Job, run_jobs
from dicefort.support.jobs.store import Store
from dicefort.support.jobs.workers import Reply
from helpers.pages import table_under
from helpers.paths import ROOT
from helpers.variants import make


def test_the_weights_are_small_and_each_has_a_card():
    files = list(FOLDER.glob("*/*.safetensors"))
    assert sum(file.stat().st_size for file in files) < 20_000_000
    assert {row[0] for row in table_under("pretrained", "Model cards")} == {
        f"{file.parent.name}/{file.stem}" for file in files
    }
    assert (FOLDER / "v3" / "fortify-any-board.safetensors").stat().st_size < 1_000_000


@pytest.mark.parametrize(
    ("task", "games"),
    [
        (task, 4000 if task.startswith("fortress") else 400)
        for task in VARIANTS
        if task.startswith("fort") and "pet" not in task  # The rest are solved, and tiny.
    ],
)
def test_it_beats_the_heuristic_on_every_task(task, games):
    assert dicefort.evaluate("pretrained", task, "heuristic", games, luck=False).interval[0] > 0


@pytest.mark.parametrize(
    ("task", "spec", "games", "floor"),
    [
        ("fortress", "pretrained", 10_000, 0.4985),
        ("fortify-petersen", "pretrained", 2000, 0.4985),
        pytest.param("fortress", "expectimax:net=pretrained", 3000, 0.497, marks=pytest.mark.slow),
        pytest.param(
            "fortify-petersen", "expectimax:net=pretrained", 300, 0.49, marks=pytest.mark.slow
        ),
    ],
)
def test_it_comes_near_perfect_play(task, spec, games, floor):
    assert dicefort.evaluate(spec, task, "perfect", games).adjusted_win_rate > floor


@pytest.mark.slow
@pytest.mark.parametrize(
    "board",
    [generate_board(30, 77, "open"), nx.lollipop_graph(4, 9), nx.grid_2d_graph(2, 6)],
    ids=str,
)
def test_it_beats_the_heuristic_on_boards_that_it_never_saw(board):
    game = dicefort.make_game("fortify", board=board)
    assert dicefort.evaluate("pretrained", game, "heuristic", 6000, luck=False).interval[0] > 0


@pytest.mark.parametrize("task", ["fortress", "fortify-petersen"])
def test_lower_levels_err_more_but_far_less_than_random(task):
    game = named_game(task)
    batch = game.batch(500, seed=4)
    for _ in range(5):
        batch.step(batch.random_actions())
    values = dicefort.solve(game).score_actions(batch.states)
    costs = np.where(batch.masks, values.max(axis=1, keepdims=True) - values, 0)
    specs = ["random", *(f"pretrained:level={level}" for level in LEVELS)]
    regrets = [
        (dicefort.load_agent(s, game).probabilities(batch.states) * costs).sum() for s in specs
    ]
    assert all(worse > 1.2 * better for worse, better in itertools.pairwise(regrets))


@pytest.mark.slow
@pytest.mark.parametrize("players", [4, 5, 6])
def test_it_beats_the_heuristic_at_a_large_fortress_table(players):
    game = dicefort.make_game("fortress", num_players=players)
    result = dicefort.evaluate("pretrained", game, "heuristic", 12_000, luck="pretrained")
    assert result.adjusted_interval[0] > 0


def test_a_version_has_its_own_networks_and_shares_the_rest():
    def weights(spec, variant):
        return weights_for(Spec.parse(spec), make(variant)).relative_to(FOLDER).as_posix()

    assert weights("pretrained", "fortify-2v2v2") == "v3/fortify-any-board.safetensors"
    assert weights("pretrained:version=2", "fortify-2v2v2") == "v2/fortify-any-board.safetensors"
    assert weights("pretrained:version=3", "fortress") == "v2/fortress.safetensors"
    assert has_pretrained(dicefort.make_game("fortress", gambling=True, stake_unit=5))


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("pretrained:version=1", "has been removed: leave the version out"),
        ("expectimax:net=pretrained:version=1", "has been removed"),
        ("pretrained:version=4", "from 2 to 3"),
    ],
)
def test_a_version_that_is_not_shipped_says_what_to_do(spec, cause):
    with pytest.raises(ValueError, match=cause):
        dicefort.load_agent(spec, "fortify")


def test_a_tournament_does_not_reuse_the_matches_of_an_earlier_version(tmp_path, monkeypatch):
    def stored_after(agents, folder):
        game = dicefort.make_game("fortify", board="highlands", sudden_death=3)
        result = dicefort.tournament(agents, game, 2, out=folder, workers=0)
        assert not result.failures
        return len(list(folder.glob("job-*")))

    agents = ["pretrained", "pretrained:version=2"]
    with monkeypatch.context() as earlier:
        earlier.setattr("dicefort.agents.pretrained.NEWEST_VERSION", 2)
        assert stored_after(agents, tmp_path) == 3
    assert [stored_after(agents, tmp_path) for _ in range(2)] == [5, 5]


@pytest.mark.parametrize(
    ("algorithm", "task", "is_outdated"),
    [
        ("pretrained", "fortify-unseen", True),
        ("expectimax:net=pretrained", "fortify-unseen", True),
        ({"name": "td", "settings": {"init": "pretrained"}}, "fortify-unseen", True),
        ({"name": "td", "settings": {"opponents": {"pretrained": 1}}}, "fortify-unseen", True),
        ("random", {"name": "own", "game": "fortify-realm", "reference": "pretrained"}, True),
        ("pretrained:version=2", "fortify-unseen", False),
        ("pretrained", "fortify", False),
    ],
)
def test_a_sweep_runs_again_only_what_version_3_changes(tmp_path, algorithm, task, is_outdated):
    plan = Plan(Sweep(algorithms=[algorithm], tasks=[task], seeds=1), tmp_path)
    expected = ["v3/fortify-any-board.safetensors"] * is_outdated
    assert plan.run_job(*plan.runs[0], tmp_path).revision == expected
    assert all(plan.scale_job(each).revision == expected for each in plan.unscaled)


@pytest.mark.parametrize(
    ("algorithm", "reference", "expected"),
    [
        ("mcts:sims=8", "random", ["mcts of 0.3"]),
        ("heuristic:level=easy", "random", ["levels of 0.3"]),
        ("random", "mcts:level=hard", ["levels of 0.3", "mcts of 0.3"]),
        ({"name": "ppo", "settings": {"opponents": {"mcts": 1}}}, "random", ["mcts of 0.3"]),
        ("expectimax:level=expert", "heuristic:temperature=1", []),
        ({"name": max, "settings": {"texts": ["", "a:b=1:b=2", 3]}}, "random", []),
    ],
)
def test_a_sweep_runs_again_the_levels_and_mcts_of_0_2(tmp_path, algorithm, reference, expected):
    task = {"name": "own", "game": "fortress", "reference": reference}
    plan = Plan(Sweep(algorithms=[algorithm], tasks=[task], seeds=1), tmp_path)
    assert plan.run_job(*plan.runs[0], tmp_path).revision == expected


def test_a_tournament_does_not_reuse_the_levels_of_0_2(tmp_path, monkeypatch):
    def stored():
        agents = ["heuristic", "heuristic:level=easy"]
        assert not dicefort.tournament(agents, "fortress", 2, out=tmp_path, workers=0).failures
        return len(list(tmp_path.glob("job-*")))

    with monkeypatch.context() as earlier:
        earlier.setattr("dicefort.evaluation.tournaments.revision_of", lambda *_: [])
        assert stored() == 3
    assert [stored(), stored()] == [5, 5]


def test_a_result_of_0_2_is_reused_only_by_a_job_with_no_revision(tmp_path):
    key = next(keys_in_0_2((dict, {}), ({}, {}), {"builtins": None}, Packer))
    Store(tmp_path).write(key, "stored", Reply("1", 0.5))
    jobs = [Job("same", dict), Job("revised", dict, revision=["v3"])]
    assert [each.value for each in run_jobs(jobs, store=tmp_path, workers=0)] == [1, {}]


def test_on_a_real_map_every_game_of_sudden_death_ends_and_it_beats_a_camper():
    camper = runpy.run_path(str(ROOT / "benchmarks" / "camper.py"))["Camper"]
    board = ROOT / "benchmarks" / "unseen_maps" / "asia.txt"
    game = dicefort.make_game("fortify", board=board, sudden_death=20)
    result = dicefort.evaluate("pretrained:level=expert", game, camper(game), 200, luck=False)
    assert result.unfinished == 0 and result.score_interval[0] > 0.7
