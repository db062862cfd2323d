"""Brief runs of the pipelines. They train with `on_illegal="raise"`, so no move is illegal."""

import pytest

import dicefort
from helpers.examples import EXAMPLES, load_example

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("name", "library", "settings"),
    [
        ("sb3_ppo", "sb3_contrib", {"steps": 4000}),
        ("single_file_ppo", "torch", {"steps": 20_000}),
        ("single_file_ppo", "torch", {"steps": 30_000, "self_play": True}),
        ("supersuit_ppo", "supersuit", {"steps": 12_000}),
        ("torchrl_ppo", "torchrl", {"steps": 1024}),
    ],
)
def test_it_learns(name, library, settings):
    pytest.importorskip(library)
    example = load_example(f"pipelines/{name}.py")
    agent = example.train(**settings)
    assert dicefort.evaluate(agent, example.GAME, "random", 3000, luck=False).interval[0] > 0


def test_sb3_under_subprocvecenv(monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLES / "pipelines")  # The workers import the example.
    model = load_example("pipelines/sb3_ppo.py").train(steps=1, processes=1)
    assert model.num_timesteps == 1024


def test_openspiels_mcts_plays_our_agents():
    pytest.importorskip("pyspiel")
    example = load_example("pipelines/openspiel_mcts.py")
    result = dicefort.evaluate(example.make_player(5), example.GAME, "heuristic", 12, luck=False)
    assert (result.agent, result.games, result.truncated) == ("MCTSBot", 12, 0)


def test_run_all_covers_every_example():
    listed = {each.example for each in load_example("pipelines/run_all.py").PIPELINES.values()}
    assert listed | {"run_all"} == {path.stem for path in EXAMPLES.glob("pipelines/*.py")}
