"""Gumbel AlphaZero in one file, on dicefort's public interface, for any game with fair dice.

python examples/alphazero.py [GAME] [--steps 1000000]
"""

import argparse
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

import dicefort

ROLLOUT = 8
TRACE = 0.5  # How much of a value's target comes from later in the game, rather than the search.
MAX_TURNS = 300


class Network(nn.Module):
    """The logits, and each seat's reward still to come, from the mover on."""

    def __init__(self, game: dicefort.Game, width: int) -> None:
        super().__init__()
        self.trunk = nn.Sequential(
            nn.Linear(game.observation_size, width), nn.ReLU(), nn.Linear(width, width), nn.ReLU()
        )
        self.policy = nn.Linear(width, game.num_actions)
        self.value = nn.Linear(width, game.num_players)

    def forward(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        units = self.trunk(observations)
        return self.policy(units), self.value(units).tanh()


def train(
    game: dicefort.Game,
    steps: int,
    seed: int = 0,
    simulator: Any = None,
    on_update: Callable[[int, dicefort.Agent], object] | None = None,
    sims: int = 8,
    games: int = 512,
    width: int = 128,
    learning_rate: float = 0.003,
    minibatch: int = 256,
    epochs: int = 2,
) -> dicefort.Agent:
    """Play up to `steps` moves against itself. The agent that results plays without search."""
    simulator, rng = simulator or game.simulator(), np.random.default_rng(seed)
    with torch.random.fork_rng([]):
        torch.manual_seed(seed)
        network = Network(game, width)
    agent = dicefort.TorchAgent(network, game)
    optimiser = torch.optim.Adam(network.parameters(), learning_rate)
    states, turns = simulator.new(games, rng), np.zeros(games, int)
    updates = steps // (games * ROLLOUT)

    for update in range(updates):
        played = []
        for _ in range(ROLLOUT):
            found = dicefort.search(
                game, states, agent, sims, int(rng.integers(1 << 31)), simulator=simulator
            )
            after, rewards, ended = simulator.step(states, found.actions, rng)
            turns += 1
            restarts = ended | (turns == MAX_TURNS)
            played.append((states, found.policy, found.seat_values, rewards, ended, restarts))
            states, turns[restarts] = after, 0
            states[restarts] = simulator.new(restarts.sum(), rng)
        visited, policies, targets, rewards, ended, restarts = map(
            np.array, zip(*played, strict=True)
        )

        # Lambda returns. A game that was cut off, or is still going, keeps the search's value.
        for step in reversed(range(ROLLOUT)):
            goes_on = ~restarts[step] & (step + 1 < ROLLOUT)
            later = rewards[step] + goes_on[:, None] * targets[(step + 1) % ROLLOUT]
            targets[step] += TRACE * (goes_on | ended[step])[:, None] * (later - targets[step])

        visited, policies, targets = map(np.concatenate, (visited, policies, targets))
        seats = simulator.to_move(visited)[:, None] + np.arange(game.num_players)
        targets = np.take_along_axis(targets, seats % game.num_players, axis=1)
        columns = (simulator.observations(visited), simulator.masks(visited), policies, targets)
        data = [torch.from_numpy(column).float() for column in columns]
        optimiser.param_groups[0]["lr"] = learning_rate * (1 - update / updates)
        for _ in range(epochs):
            for rows in torch.from_numpy(rng.permutation(len(visited))).split(minibatch):
                observations, masks, policy, value = (column[rows] for column in data)
                logits, values = network(observations)
                log_policy = logits.masked_fill(masks == 0, -1e9).log_softmax(dim=1)
                loss = 4 * (values - value).square().mean() - (policy * log_policy).sum(1).mean()
                optimiser.zero_grad()
                loss.backward()
                optimiser.step()
        if on_update:
            on_update((update + 1) * games * ROLLOUT, agent)
    return agent


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("game", nargs="?", default="fortress")
    parser.add_argument("--steps", type=int, default=1_000_000)
    given = parser.parse_args()
    game = dicefort.make_game(given.game)

    def report(steps: int, agent: dicefort.Agent) -> None:
        result = dicefort.evaluate(agent, game, "heuristic", games=4000, luck=False)
        print(f"{steps:>10,} steps: scores {result.score:.1%} against heuristic", flush=True)

    def report_sometimes(steps: int, agent: dicefort.Agent) -> None:
        if steps.bit_count() == 1:
            report(steps, agent)

    report(given.steps, train(game, given.steps, on_update=report_sometimes))


if __name__ == "__main__":
    main()
