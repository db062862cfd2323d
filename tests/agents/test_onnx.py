import json
import sys
from pathlib import Path

import gymnasium
import networkx as nx
import numpy as np
import onnxruntime
import pytest
import torch
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy

import dicefort
from dicefort.agents.base import softmax
from dicefort.agents.calibration import sample_positions
from dicefort.agents.formats import export
from dicefort.agents.levels import move_scores
from dicefort.agents.networks.shapes import NetworkShape
from dicefort.agents.networks.torch_kinds import make_network
from dicefort.agents.wins import only_wins
from support.variants import make

FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.fixture
def uncalibrated(monkeypatch):
    monkeypatch.setattr(export, "temperatures", lambda agent: {})


def run(path, game, states):
    inputs = {"observation": game.observations(states), "action_mask": game.masks(states)}
    return onnxruntime.InferenceSession(path).run(None, inputs)


@pytest.mark.parametrize(
    ("variant", "spec", "kind"),
    [
        ("fortress", "pretrained", "reward"),
        ("fortress-money", "pretrained", "reward"),
        ("fortress-4-money", "pretrained", "reward"),
        ("fortify-3", "pretrained", "reward"),
        ("fortify-2v2", "pretrained", "reward"),
        ("fortify-2v2", "pretrained:version=1", "reward"),
        ("fortress-3", "pretrained:version=1", "log_probability"),
    ],
)
def test_an_export_has_the_networks_policy_and_values(tmp_path, uncalibrated, variant, spec, kind):
    game, path = make(variant), tmp_path / "a.onnx"
    agent = dicefort.load_agent(f"{spec}:temperature=1", game)
    stored = list(agent.network.arrays())
    dicefort.export_onnx(agent, path)
    assert list(agent.network.arrays()) == stored
    assert json.loads((tmp_path / "a.onnx.json").read_text())["value_kind"] == kind
    for states in game.batch(1).states, sample_positions(game, 128):
        (chances, values), is_legal = run(path, game, states), game.masks(states) == 1
        assert chances == pytest.approx(agent.probabilities(states), abs=2e-4)
        assert not chances[~is_legal].any()
        assert (values[~is_legal] == -1e9).all()
        if kind == "reward":
            expected = agent.evaluator.score_actions(states)
            assert values[is_legal] == pytest.approx(expected[is_legal], abs=1e-5)
        else:
            assert np.exp(values) == pytest.approx(chances, abs=1e-5)
    if game.num_sides == 2:
        read_back = dicefort.load_agent(path).evaluator
        assert read_back.values(states) == pytest.approx(agent.evaluator.values(states), abs=1e-5)


def test_the_two_files_are_enough_to_play_a_level(cli, tmp_path):
    game, path = make("fortify-petersen"), tmp_path / "a.onnx"
    assert cli("export", "pretrained", "--game", "fortify-petersen", "--onnx", path)[0] == 0
    described = json.loads((tmp_path / "a.onnx.json").read_text())
    promised = json.loads((FIXTURES / "exported_v1.onnx.json").read_text())
    levels = described.pop("levels")
    assert levels.keys() == promised.pop("levels").keys()
    assert described.items() >= promised.items()
    assert described["actions"][: len(game.board.nodes)] == [f"go to {n}" for n in game.board.nodes]
    states = sample_positions(game, 64)
    values = only_wins(game, states, run(path, game, states)[1])
    easy = dicefort.load_agent("pretrained:level=easy", game)
    assert softmax(values, levels["easy"]) == pytest.approx(easy.probabilities(states), abs=1e-3)


def test_a_large_board_is_stored_once(tmp_path, monkeypatch):
    monkeypatch.setattr("dicefort.agents.formats.export.temperatures", lambda agent: {})
    game = dicefort.make_game("fortify", board=nx.cycle_graph(512))
    dicefort.export_onnx("pretrained", tmp_path / "a.onnx", game)
    agent, states = dicefort.load_agent("pretrained", game), game.batch(1).states
    weights, lines = agent.network.parameters.nbytes, 4 * 512**2
    assert (tmp_path / "a.onnx").stat().st_size < weights + 2 * lines
    values = run(tmp_path / "a.onnx", game, states)[1]
    assert values[:, :512] == pytest.approx(move_scores(agent, states)[:, :512], abs=1e-5)


class Centred(MaskableActorCriticPolicy):
    def extract_features(self, obs, *extractor):
        return super().extract_features(obs - 0.5, *extractor)


def users_model(policy, layout="box"):
    env = gymnasium.make("dicefort.envs:dicefort/Fortress-v0", layout=layout)
    return MaskablePPO(policy, env, n_steps=64, seed=0)


def test_a_users_model_is_exported_as_it_predicts(tmp_path, uncalibrated):
    game, model = make("fortress"), users_model("MlpPolicy")
    dicefort.export_onnx(model, tmp_path / "a.onnx", game)
    states = sample_positions(game, 64)
    seen, masks = game.observations(states), game.masks(states)
    expected, _ = model.predict(seen, action_masks=masks, deterministic=True)
    assert (run(tmp_path / "a.onnx", game, states)[0].argmax(1) == expected).all()


class Branching(torch.nn.Module):
    def __init__(self, game):
        super().__init__()
        self.layer = torch.nn.Linear(game.observation_size, game.num_actions)

    def forward(self, observations):
        return self.layer(observations) * (1 if observations.sum(1).min() >= 12 else -1)


def branching():
    return make_network(NetworkShape(kind="py:mine:Branching"), make("fortress"), False).agent()


@pytest.mark.parametrize(
    ("agent", "cause"),
    [
        (lambda: "heuristic", "not a plain network"),
        (lambda: "pretrained:level=easy", "without the level"),
        (lambda: users_model("MultiInputPolicy", "dict"), "MlpPolicy on the box layout"),
        (lambda: users_model(Centred), "no code of its own"),
        (branching, "plays differently"),
    ],
)
def test_what_would_play_differently_is_refused_with_the_cause(tmp_path, monkeypatch, agent, cause):
    monkeypatch.setitem(sys.modules, "mine", sys.modules[__name__])
    with pytest.raises(ValueError, match=cause):
        dicefort.export_onnx(agent(), tmp_path / "a.onnx", "fortress")
    assert not list(tmp_path.iterdir())
