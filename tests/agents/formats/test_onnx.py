import json
import re
import sys

import gymnasium
import networkx as nx
import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy

import dicefort
from dicefort.agents import levels
from dicefort.agents.base import softmax
from dicefort.agents.levels import move_scores
from dicefort.agents.networks.kinds import new_network
from dicefort.agents.networks.shapes import NetworkShape
from dicefort.agents.samples import sample_positions
from dicefort.agents.wins import only_wins
from helpers.first_networks import first_network
from helpers.paths import FIXTURES
from helpers.variants import make

STORED_POLICIES = json.loads((FIXTURES / "onnx_v2" / "policies.json").read_text())


def run(path, game, states):
    inputs = {"observation": game.observations(states), "action_mask": game.masks(states)}
    return onnxruntime.InferenceSession(path).run(None, inputs)


@pytest.mark.parametrize(
    ("variant", "spec", "kind"),
    [
        ("fortress", "pretrained", "reward"),
        ("fortress-money", "pretrained", "reward"),
        ("fortress-4-money", "pretrained", "reward"),
        ("fortify-3", "pretrained:version=2", "reward"),
        ("fortify-2v2", "pretrained", "reward"),
        pytest.param("fortify-2v2", first_network("fortify-teams"), "reward", id="walk"),
        pytest.param("fortress-3", first_network("fortress-3p"), "log_probability", id="dice"),
    ],
)
def test_an_export_has_the_networks_policy_and_values(tmp_path, variant, spec, kind):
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


@pytest.mark.parametrize(
    ("variant", "spec"),
    [
        ("fortress", "pretrained"),
        ("fortress", "pretrained:temperature=0.3"),
        ("fortress", "pretrained:level=easy"),
        ("fortify-3", "pretrained:version=2:level=hard"),
        ("fortify-petersen", "agents_v1/pretrained/fortify-petersen.safetensors:level=hard"),
        ("fortress-money", "agents_v1/ppo-run:level=medium"),
    ],
)
def test_probabilities_are_those_of_the_exported_agent(tmp_path, monkeypatch, variant, spec):
    monkeypatch.chdir(FIXTURES)
    game, path = make(variant), tmp_path / "a.onnx"
    agent, states = dicefort.load_agent(spec, game), sample_positions(game, 256)
    dicefort.export_onnx(agent, path)
    expected = pytest.approx(agent.probabilities(states), abs=5e-4)
    assert run(path, game, states)[0] == expected
    assert dicefort.load_agent(path).probabilities(states) == expected
    described = json.loads((tmp_path / "a.onnx.json").read_text())
    assert described["temperature"] == levels.expert_of(agent).temperature
    assert described["level"] == (spec.partition("level=")[2] or "expert")

    for option in "temperature=2", "level=expert":
        original = dicefort.load_agent(f"{re.split(':level|:temperature', spec)[0]}:{option}", game)
        found_again = dicefort.load_agent(f"{path}:{option}").probabilities(states)
        scores = move_scores(original, states)
        is_best = scores > scores.max(axis=1, keepdims=True) - 1e-6
        # Rounding decides between moves that mirror each other.
        is_tie = (is_best.sum(axis=1) > 1) & (original.temperature == 0)
        expected = original.probabilities(states)
        assert found_again[~is_tie] == pytest.approx(expected[~is_tie], abs=5e-4)
        assert (found_again * is_best)[is_tie].sum(axis=1) == pytest.approx(1)


@pytest.mark.parametrize(("spec", "cases"), STORED_POLICIES.items())
def test_an_export_of_the_last_release_plays_as_it_did(spec, cases):
    agent = dicefort.load_agent(str(FIXTURES / "onnx_v2" / spec))
    for case in cases:
        policy = agent.policy(agent.game.from_position(case["position"]))
        stored = {int(action): chance for action, chance in case["policy"].items()}
        assert policy == pytest.approx(stored, abs=1e-5)


class WithFeatures(torch.nn.Module):
    def forward(self, logits):
        return torch.distributions.Categorical(logits=logits), logits[:, :5]


@pytest.mark.parametrize("ending", [torch.nn.Identity(), torch.nn.Softmax(1), WithFeatures()])
def test_a_torch_module_is_exported_with_its_policy(tmp_path, ending):
    game, path = make("fortress"), tmp_path / "a.onnx"
    module = torch.nn.Sequential(torch.nn.Linear(76, 72), torch.nn.Dropout(), ending).double()
    states = sample_positions(game, 64)
    for agent in module, dicefort.TorchAgent(module, game, temperature=1):
        dicefort.export_onnx(agent, path, game)
        expected = dicefort.load_agent(agent, game).probabilities(states)
        assert run(path, game, states)[0] == pytest.approx(expected, abs=1e-5)
    assert module.training
    assert module[0].weight.dtype == torch.float64


@pytest.mark.parametrize("name", ["a.onnx", "a.onnx.json"])
def test_an_export_replaces_only_its_own_files(tmp_path, name):
    module, path = torch.nn.Linear(76, 72), tmp_path / "a.onnx"
    (tmp_path / name).write_text("mine")
    with pytest.raises(ValueError, match="force=True"):
        dicefort.export_onnx(module, path, "fortress")
    assert {each.name: each.read_text() for each in tmp_path.iterdir()} == {name: "mine"}
    dicefort.export_onnx(module, path, "fortress", force=True)
    dicefort.export_onnx(module, path, "fortress-money")
    assert dicefort.load_agent(path).game == make("fortress-money")


def test_a_model_reads_no_other_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model = onnx.load(FIXTURES / "onnx_v2" / "policy.onnx")
    onnx.save(model, "a.onnx", save_as_external_data=True, location="weights")
    assert (tmp_path / "weights").stat().st_size
    with pytest.raises(ValueError, match="not an ONNX model"):
        dicefort.load_agent("a.onnx")


def test_the_two_files_are_enough_to_play_a_level(cli, tmp_path):
    game, path = make("fortify-petersen"), tmp_path / "a.onnx"
    assert cli("export", "pretrained", "--game", "fortify-petersen", "--onnx", path)[0] == 0
    described = json.loads((tmp_path / "a.onnx.json").read_text())
    promised = json.loads((FIXTURES / "exported_v1.onnx.json").read_text())
    assert described["levels"].keys() == promised.pop("levels").keys()
    assert described["format_version"] > promised.pop("format_version")
    assert described.items() >= promised.items()
    assert described["actions"][: len(game.board.nodes)] == [f"go to {n}" for n in game.board.nodes]
    states = sample_positions(game, 64)
    values = only_wins(game, states, run(path, game, states)[1])
    easy = dicefort.load_agent("pretrained:level=easy", game)
    relative, rate = described["levels"]["easy"]["relative_temperature"], described["lapse_rate"]
    for row, chances in zip(values, easy.probabilities(states), strict=True):
        gaps = row.max() - row[row > -1e9]
        careful, careless = (
            softmax(-gaps[None], 0.002 + each * gaps.mean() / len(gaps))[0]
            for each in (0, relative)
        )
        assert chances[row > -1e9] == pytest.approx(
            rate * careless + (1 - rate) * careful, abs=1e-3
        )


def test_a_large_board_is_stored_once(tmp_path):
    game = dicefort.make_game("fortify", board=nx.cycle_graph(512))
    dicefort.export_onnx("pretrained:version=2", tmp_path / "a.onnx", game)
    agent, states = dicefort.load_agent("pretrained:version=2", game), game.batch(1).states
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


def test_a_users_model_is_exported_as_it_predicts(tmp_path):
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
    return new_network(NetworkShape(kind="py:mine:Branching"), make("fortress"), False).agent()


@pytest.mark.parametrize(
    ("agent", "cause"),
    [
        (lambda: "heuristic", "not a plain network"),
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
