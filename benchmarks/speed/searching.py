"""The simulator's successors a second, and search beside mctx with a network of the same size."""

from dataclasses import replace

import numpy as np
from peers import pgx
from timing import Runner, Settings, print_table, race, rate, runner

import dicefort

STATES, ROOTS, SIMULATIONS, WIDTH = 4096, 1024, 64, 128


def decisions(game: dicefort.Game, count: int) -> tuple[np.ndarray, np.ndarray]:
    """From random play, at all stages of a game; and a random move in each."""
    batch = game.batch(count)
    for _ in range(50):
        batch.step(batch.random_actions())
    return batch.states, batch.random_actions()


def our_search(game: dicefort.Game) -> Runner:
    from torch import nn

    class Network(nn.Sequential):
        def forward(self, observations):
            outputs = super().forward(observations)
            return outputs[:, :-1], outputs[:, -1]

    network = Network(
        nn.Linear(game.observation_size, WIDTH),
        nn.ReLU(),
        nn.Linear(WIDTH, WIDTH),
        nn.ReLU(),
        nn.Linear(WIDTH, game.num_actions + 1),
    )
    states = decisions(game, ROOTS)[0]
    return runner(lambda: dicefort.search(game, states, network, SIMULATIONS), ROOTS * SIMULATIONS)


def simulator_rates(game: dicefort.Game, settings: Settings) -> list[float]:
    simulator, rng = game.simulator(), np.random.default_rng(0)
    states, actions = decisions(game, STATES)
    listed = len(simulator.outcomes(states, actions)[0])
    stepping = runner(lambda: simulator.step(states, actions, rng), STATES)
    return race(settings, stepping, runner(lambda: simulator.outcomes(states, actions), listed))


def against_mctx(settings: Settings) -> None:
    games = [dicefort.make_game(name) for name in ("fortress", "fortify")]
    settings = replace(settings, steps=3)
    print_table(
        ["Successors/s, one core", "`step`", "`outcomes`"],
        [[game.name, *map(rate, simulator_rates(game, settings))] for game in games],
    )
    print()
    with pgx(settings.peers, "cpu") as peer:
        *ours, theirs = race(settings, *map(our_search, games), peer("mctx:connect_four", ROOTS))
        print_table(
            ["Search", "Simulations/s", "mctx on Pgx `connect_four`", "Ratio"],
            [
                [game.name, rate(speed), rate(theirs), f"{speed / theirs:.1f}x"]
                for game, speed in zip(games, ours, strict=True)
            ],
        )
