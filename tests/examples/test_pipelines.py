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
        ("jax_ppo", "pgx", {"steps": 30_000}),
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


def test_a_minari_dataset_has_the_labels_of_its_recovered_env(tmp_path, monkeypatch):
    minari = pytest.importorskip("minari")
    example = load_example("pipelines/minari_bc.py")
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    example.record(50, seed=0)
    dataset = minari.load_dataset(example.DATASET_ID)
    env = dataset.recover_environment().unwrapped
    mdp = dicefort.tabular_mdp(env.game, env.opponent)
    labels = dicefort.solve(env.game, against=env.opponent).q_values(mdp.states)
    by_observation = dict(zip(map(bytes, mdp.observations), labels, strict=True))
    for episode in dataset.iterate_episodes():
        assert episode.terminations.tolist() == [False] * (len(episode) - 1) + [True]
        for seen, label in zip(episode.observations[:-1], episode.infos["q_values"], strict=False):
            assert label == pytest.approx(by_observation[bytes(seen)])


def test_run_all_covers_every_example():
    listed = {each.example for each in load_example("pipelines/run_all.py").PIPELINES.values()}
    assert listed | {"run_all"} == {path.stem for path in EXAMPLES.glob("pipelines/*.py")}
