"""A user's model plays as its own `predict` does, or is refused."""

import copy
import shutil

import gymnasium
import networkx as nx
import numpy as np
import pytest
import torch
from gymnasium import wrappers
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

import dicefort
from dicefort.agents.environments import GymEnv
from dicefort.agents.formats.checkpoints import write_checkpoint
from dicefort.agents.networks.kinds import new_network
from dicefort.agents.networks.shapes import NetworkShape
from dicefort.agents.specs import load_evaluator
from dicefort.suite.scoring import player_of
from helpers.first_networks import first_network
from helpers.paths import FIXTURES

GAME = dicefort.make_game("fortress")
RELEASED = FIXTURES / "agents_v1"


def env(layout="box"):
    return gymnasium.make("dicefort.envs:dicefort/Fortress-v0", layout=layout)


def trained(policy="MlpPolicy", on=None, kind=MaskablePPO):
    return kind(policy, on or env(), 0.01, n_steps=32, batch_size=32, n_epochs=1, seed=0).learn(32)


def midgame(game=GAME):
    batch = game.batch(300, seed=2)
    for _ in range(9):
        batch.step(batch.random_actions())
    return batch


def seen_by(model, batch):
    if isinstance(model.observation_space, gymnasium.spaces.Dict):
        return {"observation": batch.observations, "action_mask": batch.masks}
    return batch.observations


def predicted(model, batch, prepare=lambda seen: seen):
    seen = prepare(seen_by(model, batch))
    return model.predict(seen, action_masks=batch.masks, deterministic=True)[0].tolist()


class Centred(MaskableActorCriticPolicy):
    def get_distribution(self, obs, action_masks=None):
        return super().get_distribution(2 * obs - 1, action_masks)


class Narrow(MaskableActorCriticPolicy):
    def __init__(self, *arguments, **options):
        super().__init__(*arguments, net_arch=[8], **options)


class Flipping(MaskablePPO):
    def predict(self, observation, **options):
        return super().predict(1 - observation, **options)


def with_hook():
    model = trained()
    model.policy.action_net.register_forward_hook(lambda layer, inputs, logits: -logits)
    return model


def with_other_layer():
    model = trained()
    model.policy.mlp_extractor.policy_net[1] = torch.nn.Softsign()
    return model


@pytest.mark.parametrize(
    "make", [lambda: trained(Centred), lambda: trained(kind=Flipping), with_hook, with_other_layer]
)
def test_a_model_with_code_of_its_own_is_called_and_never_stored_without_it(make, tmp_path):
    model, batch = make(), midgame()
    assert dicefort.load_agent(model, GAME).act(batch).tolist() == predicted(model, batch)
    with pytest.raises(ValueError, match="code of its own"):
        dicefort.save_checkpoint(model, GAME, tmp_path / "m.safetensors")
    with pytest.raises(ValueError, match="export"):
        dicefort.export_onnx(model, tmp_path / "m.onnx", GAME)


def test_a_subclass_that_only_chooses_its_layers_is_stored(tmp_path):
    model, batch = trained(Narrow), midgame()
    agent = dicefort.load_agent(dicefort.save_checkpoint(model, GAME, tmp_path / "m.safetensors"))
    assert agent.act(batch).tolist() == predicted(model, batch)


@pytest.mark.parametrize(("policy", "layout"), [("MlpPolicy", "box"), ("MultiInputPolicy", "dict")])
@pytest.mark.parametrize("normalised", [False, True])
def test_an_agent_is_a_snapshot_of_the_model_and_its_statistics(policy, layout, normalised):
    envs = VecNormalize(DummyVecEnv([lambda: env(layout)]), norm_obs=normalised)
    model, batch = trained(policy, envs), midgame()
    agent, then = dicefort.load_agent(model, GAME), predicted(model, batch, envs.normalize_obs)
    model.learn(64)
    assert predicted(model, batch, envs.normalize_obs) != then
    assert agent.act(batch).tolist() == copy.deepcopy(agent).act(batch).tolist() == then


def test_an_archive_needs_the_statistics_of_its_observations_but_not_of_its_rewards(tmp_path):
    batch, archive = midgame(), tmp_path / "m.zip"
    model = trained(on=VecNormalize(dicefort.make_sb3_vec_env(GAME, 1), norm_obs=False))
    model.save(archive)
    agent = dicefort.load_agent(f"{archive}:trust=true", GAME)
    assert agent.act(batch).tolist() == predicted(model, batch)

    envs = VecNormalize(dicefort.make_sb3_vec_env(GAME, 1))
    model = trained(on=envs)
    model.save(archive)
    envs.save(tmp_path / "statistics.pkl")
    for bare in f"{archive}:trust=true", MaskablePPO.load(archive, env()):
        with pytest.raises(ValueError, match=r"VecNormalize\.load"):
            dicefort.load_agent(bare, GAME)
    whole = MaskablePPO.load(archive, VecNormalize.load(tmp_path / "statistics.pkl", envs.venv))
    expected = predicted(model, batch, envs.normalize_obs)
    assert dicefort.load_agent(whole, GAME).act(batch).tolist() == expected


@pytest.mark.parametrize(
    "wrap",
    [
        wrappers.NormalizeObservation,
        lambda env: wrappers.RescaleObservation(env, np.float32(-1), np.float32(1)),
        lambda env: wrappers.TransformObservation(env, lambda seen: seen - 0.5, None),
        lambda env: wrappers.TransformObservation(env, lambda seen: 1 - seen, None),
        lambda env: wrappers.TransformObservation(env, lambda seen: seen / 2, None),
    ],
)
def test_a_model_trained_on_changed_observations_is_refused(wrap, tmp_path):
    model = trained(on=wrap(env()))
    model.save(tmp_path / "m.zip")
    for given in model, f"{tmp_path / 'm.zip'}:trust=true":
        with pytest.raises(ValueError, match=r"f\(observations, masks\)"):
            dicefort.load_agent(given, GAME)


def test_values_learnt_on_normalised_rewards_are_scaled_back_or_withheld(tmp_path):
    envs = VecNormalize(dicefort.make_sb3_vec_env(GAME, 1, seed=0), norm_obs=False)
    model, batch = trained(on=envs), midgame()
    ours = load_evaluator(model, GAME)[0].values(batch.states)[np.arange(300), batch.to_move]
    theirs = model.policy.predict_values(torch.from_numpy(batch.observations)).detach().numpy()
    assert ours == pytest.approx(envs.unnormalize_reward(theirs[:, 0]), abs=1e-5)
    model.save(tmp_path / "m.zip")
    with pytest.raises(ValueError, match="does not judge"):
        load_evaluator(f"{tmp_path / 'm.zip'}:trust=true", GAME)


@pytest.mark.parametrize("scale", [0.1, 1, 10])
def test_values_learnt_on_a_wrappers_rewards_are_withheld(scale, tmp_path):
    model = trained(on=wrappers.TransformReward(env(), lambda reward: scale * reward))
    model.save(tmp_path / "m.zip")
    for given in model, f"{tmp_path / 'm.zip'}:trust=true":
        assert (dicefort.load_agent(given, GAME).evaluator is not None) == (scale == 1)


def test_a_model_that_lost_its_last_games_among_many_seats_keeps_its_values():
    game = dicefort.make_game("fortify", board="petersen", num_players=4)
    model = trained(on=GymEnv(game, "box"))
    model.ep_info_buffer = [{"r": round(-1 / 3, 6)}]
    assert dicefort.load_agent(model, game).evaluator is not None


@pytest.mark.parametrize("layout", ["box", "dict", None])
@pytest.mark.parametrize(
    ("own", "other"),
    [
        (GAME, dicefort.make_game("fortress", gambling=True)),
        tuple(dicefort.make_game("fortify", board=b) for b in ("petersen", nx.cycle_graph(10))),
    ],
)
def test_a_model_is_refused_on_another_variant_of_the_same_size(own, other, layout, tmp_path):
    def env_of(game):
        return GymEnv(game, layout) if layout else dicefort.make_sb3_vec_env(game, 1)

    model = trained("MultiInputPolicy" if layout == "dict" else "MlpPolicy", env_of(own))
    model.save(archive := tmp_path / "m.zip")
    for given in model, f"{archive}:trust=true", MaskablePPO.load(archive):
        assert dicefort.load_agent(given, own).game == own
        with pytest.raises(ValueError, match="was trained for"):
            dicefort.load_agent(given, other)
    for given in model, archive:
        with pytest.raises(ValueError, match="was trained for"):
            dicefort.save_checkpoint(given, other, tmp_path / "m.safetensors", trust=True)
    assert player_of(model, other, 0).game == other
    model.set_env(env_of(other))
    assert dicefort.load_agent(model, other).game == other


def test_a_wrapper_that_changes_nothing_is_let_through():
    model, batch = trained(on=wrappers.FlattenObservation(env())), midgame()
    assert dicefort.load_agent(model, GAME).act(batch).tolist() == predicted(model, batch)


@pytest.mark.parametrize("name", ["fortress", "fortify"])
def test_networks_ignore_the_callers_autocast_and_default_dtype(name):
    batch = midgame(dicefort.make_game(name))
    specs = [first_network(name), f"expectimax:depth=1:net={first_network(name)}"]
    specs += [trained(), trained(Centred)] if name == "fortress" else []

    def play():
        return [dicefort.load_agent(spec, name).act(batch).tolist() for spec in specs]

    usual = play()
    with torch.autocast("cpu"):
        assert play() == usual
    torch.set_default_dtype(torch.float64)
    try:
        assert play() == usual
    finally:
        torch.set_default_dtype(torch.float32)


def test_a_policys_logits_are_never_taken_for_values(tmp_path):
    run = shutil.copytree(RELEASED / "ppo-walk-run", tmp_path / "run")
    agent = dicefort.load_agent(run)
    saved = dicefort.save_checkpoint(agent, agent.game, tmp_path / "again.safetensors")
    shape = NetworkShape(kind="walk", hidden=[4], channels=2, any_board=True)
    with_critic = new_network(shape, agent.game, False).agent()
    moved = with_critic.for_game(dicefort.make_game("fortify"))
    copied = shutil.copy(run / "best.safetensors", tmp_path / "policy.safetensors")
    for source in run, *(run / "checkpoints").iterdir(), saved, moved, copied:
        with pytest.raises(ValueError, match="does not judge"):
            load_evaluator(source, dicefort.load_agent(source).game)
    values = shutil.copy(first_network("fortify-4p"), tmp_path)
    for source in with_critic, RELEASED / "td-run", values:
        assert load_evaluator(source, dicefort.load_agent(source).game)


@pytest.mark.parametrize("players", [2, 3, 4, 6])
def test_a_loose_walk_checkpoint_of_0_1_that_learnt_no_values_does_not_judge(
    players, tmp_path, monkeypatch
):
    game = dicefort.make_game("fortify", num_players=players)
    monkeypatch.setattr(dicefort, "__version__", "0.1.0")
    network = new_network(NetworkShape(kind="walk", hidden=[32, 32]), game, True)
    write_checkpoint(network, path := tmp_path / "policy.safetensors", 0)
    with pytest.raises(ValueError, match="does not judge"):
        load_evaluator(path, game)


def test_a_model_of_the_graph_layout_plays_as_it_predicts_on_any_boards_of_its_size():
    game, other = (
        dicefort.make_game("fortify", boards=["petersen", second], sudden_death=5)
        for second in ("grid3x3", nx.cycle_graph(8))
    )
    model = trained("MultiInputPolicy", dicefort.make_sb3_vec_env(game, 2, layout="graph"))
    batch = midgame(other)
    graph = other.as_graph(batch.observations)
    expected = model.predict(graph, action_masks=batch.masks, deterministic=True)[0]
    assert (dicefort.load_agent(model, other).act(batch) == expected).all()
    assert dicefort.evaluate(model, game, games=20, luck=False).games == 20
    with pytest.raises(ValueError, match=r"\(10, 5\) for nodes.*gives.*\(10, 7\) for nodes"):
        dicefort.load_agent(model, dicefort.make_game("fortify", board="petersen", num_players=3))


def test_a_models_policy_or_predict_in_its_place_is_refused_for_what_it_returns():
    model = trained("MlpPolicy", dicefort.make_sb3_vec_env("fortress", 2))
    for part, size in (model.policy, 3), (model.predict, 2):
        with pytest.raises(dicefort.InputError, match=f"returned a tuple of {size} parts"):
            dicefort.evaluate(part, "fortress", games=20, luck=False)
