import json
import random
import shutil
import subprocess
import sys
from pathlib import Path

import gymnasium
import networkx as nx
import numpy as np
import pytest
import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from sb3_contrib import MaskablePPO
from stable_baselines3.common.vec_env import VecNormalize

import dicefort
from dicefort.agents.networks.base import NetworkAgent
from dicefort.agents.networks.kinds import new_network
from dicefort.agents.networks.shapes import NetworkShape
from dicefort.envs.core.tree import Moves
from dicefort.envs.engine.rules import FACES
from dicefort.envs.fortify.paths import UNREACHED, walk_origins
from helpers.first_networks import first_network
from helpers.variants import make


def untrained(game, **shape):
    torch.manual_seed(0)
    return NetworkAgent(new_network(NetworkShape(hidden=[16, 8], **shape), game, True))


def midgame(game, size=64, steps=9):
    batch = game.batch(size, seed=2)
    for _ in range(steps):
        batch.step(batch.random_actions())
    return batch


@pytest.fixture
def checkpoint(tmp_path):
    game = make("fortify")
    return dicefort.save_checkpoint(untrained(game), game, tmp_path / "net.safetensors")


def rewrite(path, weights=None, **fields):
    with safe_open(path, "pt") as file:
        header = json.loads(file.metadata()["dicefort"]) | fields
    tensors = {name: each.clone() for name, each in load_file(path).items()} | (weights or {})
    save_file(tensors, path, {"dicefort": json.dumps(header)})


@pytest.mark.parametrize("kind", ["mlp", "walk"])
def test_a_checkpoint_restores_the_agent_and_its_own_board(tmp_path, kind):
    game = dicefort.make_game("fortify", num_players=3, board=nx.wheel_graph(7))
    agent, states = untrained(game, kind=kind), midgame(game).states
    loaded = dicefort.load_agent(dicefort.save_checkpoint(agent, game, tmp_path / "a.safetensors"))
    assert loaded.game == game
    assert (loaded.scores(states) == agent.scores(states)).all()


def test_a_temperature_spreads_the_policy(checkpoint):
    game = make("fortify")
    state = game.new_state(np.random.default_rng(0))
    sharp = dicefort.load_agent(checkpoint).policy(state)
    spread = dicefort.load_agent(f"{checkpoint}:temperature=1").policy(state)
    assert list(spread) == state.legal_actions()
    assert sharp == {max(spread, key=spread.get): 1.0}


@pytest.mark.parametrize(
    ("name", "options"),
    [("fortress", {}), ("fortify", {"num_players": 3}), ("fortify", {"board": nx.cycle_graph(24)})],
)
def test_the_wrong_game_or_board_is_refused(checkpoint, name, options):
    with pytest.raises(ValueError, match=r"was trained for fortify \(2 players, board marches"):
        dicefort.load_agent(checkpoint, dicefort.make_game(name, **options))


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"format_version": 3}, "upgrade dicefort"),
        ({"observation_version": 1}, "version 1 of the observation"),
        ({"network": {"hidden": [10**9]}}, "network.hidden"),
        ({"network": {"hidden": [8192] * 16}}, "do not fit"),
        ({"game": "chess"}, "unknown game"),
        ({"options": {"board": "/etc/hostname"}}, "built-in board"),
        ({"weights": {"policy.0.bias": torch.full((16,), torch.nan)}}, "NaN"),
    ],
)
def test_a_checkpoint_that_is_wrong_inside_is_refused(checkpoint, fields, cause):
    rewrite(checkpoint, **fields)
    with pytest.raises(ValueError, match=cause):
        dicefort.load_agent(checkpoint, "fortify")


@pytest.mark.parametrize("kept", [0, 5, 100, -1])
def test_a_truncated_checkpoint_is_refused(checkpoint, kept):
    checkpoint.write_bytes(checkpoint.read_bytes()[:kept])
    with pytest.raises(ValueError, match="truncated or damaged"):
        dicefort.load_agent(checkpoint)


def test_foreign_files_and_folders_are_refused(tmp_path):
    save_file({"w": torch.zeros(1)}, tmp_path / "other.safetensors")
    (tmp_path / "text.onnx").write_text("hello")
    causes = {"other.safetensors": "not made by", "text.onnx": "not an ONNX", "": "not a run"}
    for name, cause in causes.items():
        with pytest.raises(ValueError, match=cause):
            dicefort.load_agent(tmp_path / name, "fortress")


@pytest.mark.parametrize("steps", [1, 30])
@pytest.mark.parametrize("variant", ["fortify", "fortify-3", "fortify-2v2v2"])
def test_the_walk_network_sees_what_the_engine_does(variant, steps):
    game = make(variant)
    network, moves = (
        untrained(game, kind="walk").network,
        Moves(game, midgame(game, 8, steps).states),
    )
    observations = torch.from_numpy(game.observations(moves.states)[moves.parents])
    inputs = network.walk.spreader(observations, torch.from_numpy(moves.actions))
    nodes = len(game.board.nodes)
    seen = game.observations(moves.afterstates, moves.movers)
    seen = seen[:, : (game.num_players + game.num_sides) * nodes].reshape(len(moves), -1, nodes)
    by_move = inputs.nodes.permute(2, 1, 0, 3).numpy()
    assert (by_move[:, :, 0] == seen[:, : game.num_players]).all()
    assert (by_move[:, : game.num_sides, 2] == seen[:, game.num_players :]).all()
    for after, mover, planes in zip(moves.afterstates.copy(), moves.movers, by_move, strict=True):
        after[0] = mover
        reached = walk_origins(game.config, after, FACES, game.new_scratch())[1:] != UNREACHED
        may_visit = reached.mean(axis=0) * (1 - planes[0, 4])
        assert planes[0, 9] == pytest.approx(may_visit)


def users_model(policy="MlpPolicy", layout="box", **policy_kwargs):
    env = gymnasium.make("dicefort.envs:dicefort/Fortress-v0", layout=layout)
    return MaskablePPO(policy, env, n_steps=64, policy_kwargs=policy_kwargs, seed=0)


@pytest.mark.parametrize("arch", [None, [], {"pi": [8], "vf": [4, 4]}])
def test_a_users_model_becomes_a_checkpoint_that_plays_alike(tmp_path, arch):
    game, model = make("fortress"), users_model(net_arch=arch)
    agent = dicefort.load_agent(dicefort.save_checkpoint(model, game, tmp_path / "m.safetensors"))
    batch = midgame(game)
    expected, _ = model.predict(batch.observations, action_masks=batch.masks, deterministic=True)
    assert (agent.act(batch) == expected).all()
    with pytest.raises(ValueError, match="observed numbers"):
        dicefort.save_checkpoint(model, make("fortress-3"), tmp_path / "wrong.safetensors")


@pytest.mark.parametrize("layout", ["dict", "rllib"])
def test_a_model_that_no_checkpoint_holds_can_still_be_evaluated(tmp_path, layout):
    model = users_model("MultiInputPolicy", layout)
    assert dicefort.evaluate(model, "fortress", games=20, luck=False).games == 20
    with pytest.raises(ValueError, match="MlpPolicy"):
        dicefort.save_checkpoint(model, "fortress", tmp_path / "m.safetensors")


def test_an_archive_is_unpickled_only_on_trust(tmp_path, monkeypatch):
    archive = tmp_path / "model.zip"
    users_model().save(archive)
    with monkeypatch.context() as patch:
        patch.setattr(MaskablePPO, "load", lambda *_, **__: pytest.fail("unpickled"))
        with pytest.raises(ValueError, match="trust=true"):
            dicefort.load_agent(archive, "fortress")
        with pytest.raises(ValueError, match="trust=True"):
            dicefort.save_checkpoint(archive, "fortress", tmp_path / "m.safetensors")
    random.seed(5)
    before = random.getstate(), torch.get_rng_state()
    agent = dicefort.load_agent(f"{archive}:trust=true", "fortress")
    assert agent.game == make("fortress")
    assert random.getstate() == before[0]
    assert torch.equal(torch.get_rng_state(), before[1])


def test_a_model_is_not_saved_over_an_archive_or_without_its_normaliser(tmp_path):
    with pytest.raises(ValueError, match="cannot be named"):
        dicefort.save_checkpoint(users_model(), "fortress", tmp_path / "model.zip")
    model = MaskablePPO("MlpPolicy", VecNormalize(dicefort.make_sb3_vec_env("fortress", 2)))
    with pytest.raises(ValueError, match="normalised observations"):
        dicefort.save_checkpoint(model, "fortress", tmp_path / "model.safetensors")


def test_saving_replaces_only_what_was_saved_there(tmp_path):
    agent, path = untrained(make("fortress")), tmp_path / "a.safetensors"
    path.write_text("mine")
    with pytest.raises(ValueError, match="force=True"):
        dicefort.save_checkpoint(agent, "fortress", path)
    assert path.read_text() == "mine"
    dicefort.save_checkpoint(agent, "fortress", path, force=True)
    dicefort.save_checkpoint(untrained(make("fortify")), "fortify", path)
    assert dicefort.load_agent(path).game == make("fortify")


@pytest.mark.skipif(sys.platform == "win32", reason="names with colons")
@pytest.mark.parametrize(
    "name", ["net.safetensors:trust=true", "py:planted:make", "mcts:net=py:planted:make"]
)
@pytest.mark.parametrize("options", ["", ":level=expert"])
def test_a_files_name_grants_no_trust(checkpoint, monkeypatch, name, options):
    monkeypatch.chdir(checkpoint.parent)
    monkeypatch.setattr(sys, "path", [*sys.path])
    rewrite(checkpoint, network={"kind": "py:planted:make"})
    Path("planted.py").write_text("open('ran', 'w').close()")
    shutil.copy(checkpoint, name)
    with pytest.raises(ValueError, match="If you trust it"):
        dicefort.load_agent(name + options, "fortify")
    assert not Path("ran").exists()


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="forks")
def test_a_child_forked_after_torch_has_used_its_threads_has_as_many_and_plays():
    program = (
        "import os, signal, torch, dicefort; torch.set_num_threads(2);"
        f"agent = dicefort.load_agent({first_network('fortress')!r});"
        "batch = agent.game.batch(1000);"
        "agent.act(batch); child = os.fork(); signal.alarm(60); agent.act(batch);"
        "os._exit(torch.get_num_threads() != 2 or bool(child and os.waitpid(child, 0)[1]))"
    )
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.parametrize("for_values", [True, False], ids=["td", "ppo"])
def test_a_sparse_checkpoint_plays_its_own_board_with_sudden_death(tmp_path, for_values):
    def game(board="petersen", **options):
        return dicefort.make_game("fortify", board=board, **options)

    network = new_network(NetworkShape(kind="sparse", hidden=[16, 8]), game(), for_values)
    for weights in network.arrays().values():
        weights[:] = np.random.default_rng(0).normal(0, 0.3, weights.shape)
    path = dicefort.save_checkpoint(network.agent(), game(), tmp_path / "plain.safetensors")

    # While the ruins are far off, it must judge every move as it did.
    distant, batch = dicefort.load_agent(path, game(sudden_death=100)), midgame(game(), 16)
    positions = (batch.state(row).position() for row in range(len(batch)))
    states = [distant.game.from_position(each | {"turns_left": 90}) for each in positions]
    expected = network.logits(batch.states)
    assert distant.scores(distant.game.as_rows(states)) == pytest.approx(expected, abs=1e-3)

    result = dicefort.evaluate(path, game(sudden_death=2), "random", games=20, luck=False)
    assert result.unfinished == 0
    for other in game("grid3x3", sudden_death=2), game(num_players=3, sudden_death=2):
        with pytest.raises(ValueError, match="was trained for"):
            dicefort.load_agent(path, other)


def test_a_checkpoint_that_reads_the_observation_refuses_sudden_death(tmp_path):
    game = make("fortify")
    network = new_network(NetworkShape(hidden=[16]), game, False)
    path = dicefort.save_checkpoint(network.agent(), game, tmp_path / "mlp.safetensors")
    with pytest.raises(ValueError, match=r"cannot play .*sudden death"):
        dicefort.load_agent(path, dicefort.make_game("fortify", sudden_death=20))
