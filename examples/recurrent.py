"""A GRU that plays Fortress with loaded dice, where what a die has shown hints at its bias.

It learns by advantage actor-critic over whole games against `heuristic`, and is then evaluated
as a `dicefort.RecurrentAgent`.

python examples/recurrent.py [--updates 300]
"""

import argparse

import numpy as np
import torch
from torch import Tensor, nn

import dicefort

MEMORY, GAMES = 64, 512


class Network(nn.Module):
    def __init__(self, game: dicefort.Game) -> None:
        super().__init__()
        self.encoder = nn.Sequential(nn.Linear(game.observation_size, MEMORY), nn.ReLU())
        self.cell = nn.GRUCell(MEMORY, MEMORY)
        self.head = nn.Linear(2 * MEMORY, game.num_actions + 1)

    def forward(self, observations, masks, memory) -> tuple[Tensor, Tensor, Tensor]:
        """The logits, the value, and the new memory."""
        seen = self.encoder(torch.as_tensor(observations))
        memory = self.cell(seen, torch.as_tensor(memory))
        outputs = self.head(torch.cat([seen, memory], dim=1))
        return outputs[:, 1:].masked_fill(torch.as_tensor(masks) == 0, -1e9), outputs[:, 0], memory


def train(game: dicefort.Game, updates: int, seed: int = 0) -> dicefort.Agent:
    torch.manual_seed(seed)
    network, env = Network(game), dicefort.make_sb3_vec_env(game, GAMES, "heuristic", seed=seed)
    optimiser = torch.optim.Adam(network.parameters(), 0.01)
    for _ in range(updates):
        observations, memory = env.reset(), torch.zeros(GAMES, MEMORY)
        going, results, steps = np.ones(GAMES, bool), np.zeros(GAMES, np.float32), []
        while going.any():
            logits, values, memory = network(observations, np.array(env.action_masks()), memory)
            policy = torch.distributions.Categorical(logits=logits)
            actions = policy.sample()
            steps.append((policy.log_prob(actions), policy.entropy(), values, torch.tensor(going)))
            observations, rewards, ended, _ = env.step(actions.numpy())
            results += going * rewards
            going = going & ~ended
        log_chances, entropies, values, counts = map(torch.stack, zip(*steps, strict=True))
        errors = torch.from_numpy(results) - values
        losses = errors.square() - log_chances * errors.detach() - 0.02 * entropies
        optimiser.zero_grad()
        losses[counts].mean().backward()
        optimiser.step()

    @torch.no_grad()
    def step(observations, masks, memory):
        logits, _, memory = network(observations, masks, memory)
        return logits.argmax(dim=1), memory

    return dicefort.RecurrentAgent(step, game, MEMORY)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--updates", type=int, default=300)
    game = dicefort.make_task("fortress-loaded").game
    agent = train(game, parser.parse_args().updates)
    for against in ("random", "heuristic"):
        print(f"scores {dicefort.evaluate(agent, game, against).score:.1%} against {against}")


if __name__ == "__main__":
    main()
