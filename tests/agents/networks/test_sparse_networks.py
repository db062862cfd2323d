import pickle
import subprocess
import sys

import networkx as nx
import numpy as np
import pytest
import torch

import dicefort
from dicefort.agents.formats.checkpoints import read_checkpoint, write_checkpoint
from dicefort.agents.networks import estimates
from dicefort.agents.networks.kinds import new_network
from dicefort.agents.networks.shapes import NetworkShape
from dicefort.agents.networks.sparse_tensors import SparsePolicy
from dicefort.envs.authoring import Features, Hooks
from dicefort.envs.boards import generate_board, generate_boards
from dicefort.envs.core.tree import Moves, afterstates
from dicefort.envs.engine.rules import MOVER
from dicefort.training import learn
from helpers import gifts
from helpers.variants import FIRST_VARIANTS, VARIANTS, make


def noisy_network(game, algorithm, scale=0.3, **shape):
    """Every weight counts, so a wrong feature changes the answer."""
    shape = NetworkShape(**{"kind": "sparse", "hidden": [40, 12]} | shape)
    network, rng = new_network(shape, game, algorithm == "td"), np.random.default_rng(0)
    for weights in network.arrays().values():
        weights[:] = rng.normal(0, scale, weights.shape)
    return network


def decisions(game, games=12, steps=60):
    batch, found = game.batch(games, seed=1), []
    for _ in range(steps):
        found.append(batch.states.copy())
        batch.step(batch.random_actions())
    return np.concatenate(found)


GAMES = {name: lambda name=name: make(name) for name in FIRST_VARIANTS} | {
    "dense": lambda: dicefort.make_game("fortify", board=nx.grid_2d_graph(4, 4)),
    "large": lambda: dicefort.make_game(
        "fortify", num_players=3, board=generate_board(140, 1, "open")
    ),
}


@pytest.mark.parametrize("algorithm", ["td", "ppo"])
@pytest.mark.parametrize("name", GAMES)
def test_the_tensor_form_finds_the_engines_features(name, algorithm):
    game = GAMES[name]()
    network, states = noisy_network(game, algorithm, 0.15), decisions(game, 6)
    inputs = (
        torch.from_numpy(game.observations(states)),
        torch.from_numpy(game.masks(states)).bool(),
    )
    with torch.no_grad():
        chances = SparsePolicy(network)(*inputs).softmax(1).numpy()
    assert chances == pytest.approx(network.agent(0, 1.0).probabilities(states), abs=2e-4)


@pytest.mark.parametrize("algorithm", ["td", "ppo"])
@pytest.mark.parametrize("name", ["fortress-4-money", "fortify-2v2", "gifts", "featured-gifts"])
def test_checkpoints_and_onnx_files_play_as_the_network_does(tmp_path, name, algorithm):
    game = make(name) if name in VARIANTS else dicefort.make_game(name, num_players=4, sides=2)
    network, states = noisy_network(game, algorithm, 0.15), decisions(game, 3)
    network.arrays()["layer0.weight"][::3] = 0
    expected = network.agent(0, 1.0).probabilities(states)
    dicefort.save_checkpoint(network.agent(), game, tmp_path / "a.safetensors")
    dicefort.export_onnx(tmp_path / "a.safetensors", tmp_path / "a.onnx")
    for file, tolerance in ("a.safetensors", 0), ("a.onnx", 2e-4):
        agent = dicefort.load_agent(f"{tmp_path / file}:temperature=1")
        assert agent.probabilities(states) == pytest.approx(expected, abs=tolerance)


@pytest.mark.parametrize("algorithm", ["td", "ppo"])
@pytest.mark.parametrize("name", ["fortress-3", "fortress-4-money", "fortify-3", "fortify-2v2"])
def test_even_wild_values_are_possible_and_nothing_settled_is_estimated(name, algorithm):
    game, batch = make(name), make(name).batch(200, seed=1)
    evaluator, states = noisy_network(game, algorithm, 3.0).evaluator(), decisions(game)
    for _ in range(150):
        batch.step(batch.random_actions())
    endings = batch.final_states[batch.final_states[:, 0] < 0]
    assert np.array_equal(evaluator.values(endings), game.returns(endings))
    values, lost = evaluator.values(states), states[:, 2, None] >> np.arange(game.num_players) & 1
    assert values[lost == 1] == pytest.approx(game.returns(states)[lost == 1])
    if not game.options.get("gambling"):
        assert game.returns(endings).min() - 1e-9 <= values.min()
        assert values.max() <= game.returns(endings).max() + 1e-9
    assert np.ptp(values) > 1


@pytest.mark.parametrize("name", ["fortress", "fortress-3", "fortress-4-money"])
def test_a_value_network_never_passes_over_a_win(name):
    game = make(name)
    moves = Moves(game, decisions(game, 100))
    can_win = np.unique(moves.parents[moves.afterstates[:, 0] < 0])
    states = moves.states[can_win]
    actions = noisy_network(game, "td", 3.0).agent().actions(states)
    assert len(states) > 100
    assert (afterstates(game, states, actions)[:, 0] < 0).all()


@pytest.mark.parametrize(
    "options",
    [
        {"num_players": 4, "teams": 2},
        {"num_players": 3, "sudden_death": 6},
        {"boards": generate_boards(3, nodes=(9, 10), seed=0)},
        {"num_players": 3, "board": generate_board(140, 1, "open")},
    ],
    ids=["teams", "sudden death", "many boards", "large"],
)
def test_features_do_not_depend_on_the_position_before(options):
    game = dicefort.make_game("fortify", **options)
    network, states = noisy_network(game, "td"), decisions(game, 6, 40)
    by_game = states.reshape(40, 6, -1).swapaxes(0, 1).reshape(states.shape)
    positions = Moves(game, np.concatenate([states[:60], by_game])).afterstates
    together, starts = network.encode(positions, positions[:, MOVER])
    for row, position in enumerate(positions):
        alone, (_, count) = network.encode(position[None], position[None, MOVER])
        own = slice(starts[row], starts[row + 1])
        assert alone.indices[:count].tolist() == together.indices[own].tolist()
        assert alone.weights[:count].tolist() == together.weights[own].tolist()


def test_lasting_estimates_serve_only_their_own_weights_and_board(tmp_path):
    game, other = (dicefort.make_game("fortify", board=generate_board(12, s)) for s in (1, 2))
    source = noisy_network(game, "td", any_board=True)
    write_checkpoint(source, tmp_path / "a.safetensors", 0)
    loaded = read_checkpoint(tmp_path / "a.safetensors")
    moved = loaded.for_game(other)

    def values(network):
        """The placings are the same rows on both boards."""
        return network.move_values(Moves(network.game, decisions(network.game, 4, 4)))

    estimates.lasting_table()[:] = 0
    for network in loaded, moved, loaded:
        assert np.array_equal(values(network), values(source.for_game(network.game)))
    assert estimates.lasting_table().any()
    for network in source, loaded:
        network.arrays()["head.bias"][:] += 1
    for network in loaded, moved:
        assert np.array_equal(values(network), values(source.for_game(network.game)))


def test_features_of_another_version_are_refused(tmp_path, monkeypatch):
    game = dicefort.make_game("featured-gifts")
    path = dicefort.save_checkpoint(noisy_network(game, "td").agent(), game, tmp_path / "a.st")
    newer = Hooks(features=lambda *_: Features(gifts.write_features, {"all": [7]}, 3, version=2))
    monkeypatch.setattr(gifts.FeaturedGifts, "hooks", newer)
    with pytest.raises(ValueError, match=r"version 1 of the features, but .* gives version 2"):
        dicefort.load_agent(path)


def test_a_feature_outside_the_tables_is_an_error_and_no_crash(monkeypatch):
    monkeypatch.setattr(gifts.FeaturedGifts, "size", 5)
    with pytest.raises(ValueError, match="outside its tables"):
        learn("featured-gifts", "ppo", 1)


def test_playing_does_not_import_torch():
    program = (
        "import sys, dicefort; dicefort.evaluate('pretrained', 'fortify', games=2, luck=False); "
        "assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-P", "-c", program], check=True)


@pytest.mark.parametrize("algorithm", ["td", "ppo"])
def test_an_agent_on_the_default_features_can_be_pickled(algorithm):
    game = dicefort.make_game("gifts")
    agent, states = noisy_network(game, algorithm).agent(), decisions(game, 3)
    assert np.array_equal(pickle.loads(pickle.dumps(agent)).scores(states), agent.scores(states))


def test_features_that_differ_between_variants_cannot_share_a_network(monkeypatch):
    varying = Hooks(
        features=lambda game, _: Features(gifts.write_features, {"all": [4 + game.num_players]}, 3)
    )
    monkeypatch.setattr(gifts.FeaturedGifts, "hooks", varying)
    network = noisy_network(dicefort.make_game("featured-gifts"), "td", any_board=True)
    with pytest.raises(ValueError, match="must have the same features"):
        network.for_game(dicefort.make_game("featured-gifts", num_players=4, sides=2))
