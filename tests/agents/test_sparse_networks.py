import subprocess
import sys

import networkx as nx
import numpy as np
import pytest
import torch

import dicefort
from dicefort.agents.networks.kinds import new_network
from dicefort.agents.networks.shapes import NetworkShape
from dicefort.agents.networks.sparse_tensors import SparsePolicy
from dicefort.envs.boards import generate_board
from dicefort.envs.core.tree import Moves, roll_every_way
from support.variants import VARIANTS, make


def noisy_network(game, algorithm, scale=0.3, **shape):
    """Every weight counts, so a wrong feature changes the answer."""
    shape = NetworkShape(**{"kind": "sparse", "hidden": [40, 12]} | shape)
    network, rng = new_network(shape, game, algorithm, 0), np.random.default_rng(0)
    for weights in network.arrays().values():
        weights[:] = rng.normal(0, scale, weights.shape)
    return network


def decisions(game, games=12, steps=60):
    batch, found = game.batch(games, seed=1), []
    for _ in range(steps):
        found.append(batch.states.copy())
        batch.step(batch.random_actions())
    return np.concatenate(found)


GAMES = {name: lambda name=name: make(name) for name in VARIANTS} | {
    "dense": lambda: dicefort.make_game("fortify", board=nx.grid_2d_graph(4, 4)),
    "large": lambda: dicefort.make_game("fortify", num_players=3, board=generate_board(140, 1, "open")),
}


@pytest.mark.parametrize("algorithm", ["td", "ppo"])
@pytest.mark.parametrize("name", GAMES)
def test_the_tensor_form_finds_the_engines_features(name, algorithm):
    game = GAMES[name]()
    network, states = noisy_network(game, algorithm, 0.15), decisions(game, 6)
    inputs = torch.from_numpy(game.observations(states)), torch.from_numpy(game.masks(states)).bool()
    with torch.no_grad():
        chances = SparsePolicy(network)(*inputs).softmax(1).numpy()
    assert chances == pytest.approx(network.agent(0, 1.0).probabilities(states), abs=2e-4)
