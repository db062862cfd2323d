"""Games, positions and weights for the graph network's tests."""

import numpy as np

from dicefort import make_game
from dicefort.agents.networks.kinds import new_network
from dicefort.agents.networks.shapes import NetworkShape
from dicefort.envs.boards import generate_board, generate_boards

GAMES = {
    "two": lambda: make_game("fortify"),
    "many boards": lambda: make_game("fortify", boards=generate_boards(8, (8, 20))),
    "sudden death": lambda: make_game("fortify", board="grid3x3", sudden_death=4),
    "thin and large": lambda: make_game("fortify", board=generate_board(140, 1, "metro")),
    "three": lambda: make_game("fortify", num_players=3, board="petersen", sudden_death=0),
    "teams": lambda: make_game("fortify", num_players=6, teams=3, sudden_death=12),
}


def noisy_network(game, for_values=True, scale=0.15, **shape):
    network = new_network(NetworkShape(kind="graph", layers=2, **shape), game, for_values)
    rng = np.random.default_rng(0)
    for weights in network.arrays().values():
        weights[:] = rng.normal(0, scale, weights.shape)
    return network


def decisions(game, games, steps):
    batch, found = game.batch(games, seed=1), []
    for _ in range(steps):
        found.append(batch.states.copy())
        batch.step(batch.random_actions())
    return np.concatenate(found)
