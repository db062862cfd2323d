"""PPO in one file, in CleanRL's manner.

By default it learns against `random` on the native vector env. With `--self-play`, or on any
`--device` but the CPU, it plays every seat of `game.batch`, and nothing leaves the device.
"""

import argparse

import gymnasium
import torch
from torch import nn
from torch.distributions import Categorical

import dicefort

GAME = dicefort.make_game("fortify", num_players=3, board="grid3x3")
ROLLOUT, EPOCHS, MINIBATCHES = 16, 2, 4
LEARNING_RATE, GAE_LAMBDA, CLIP, ENTROPY_WEIGHT = 3e-3, 0.9, 0.2, 0.01


class AgainstRandom:
    """One learner a game. Its rewards are the only column, so it is always player 0."""

    players = 1

    def __init__(self, num_envs, seed):
        self.envs = gymnasium.make_vec(
            "dicefort.envs:dicefort/Game-v0",
            num_envs,
            game=GAME,
            on_illegal="raise",
            autoreset_mode="SameStep",  # As in the batch, so that every step is a move.
        )
        self.observations, self.info = self.envs.reset(seed=seed)

    def view(self):
        masks = torch.as_tensor(self.info["action_mask"]).bool()
        return torch.as_tensor(self.observations), masks, torch.zeros(len(masks), dtype=torch.long)

    def step(self, actions):
        self.observations, rewards, terminated, truncated, self.info = self.envs.step(
            actions.numpy()
        )
        return torch.as_tensor(rewards)[:, None], torch.as_tensor(terminated | truncated)


class SelfPlay:
    """Every seat of a batch, which takes and gives tensors when it is on a GPU."""

    players = GAME.num_players

    def __init__(self, num_envs, seed, device):
        self.batch = GAME.batch(num_envs, seed=seed, device=device)

    def view(self):
        # The batch overwrites these at its next step.
        arrays = self.batch.observations, self.batch.masks, self.batch.to_move
        observations, masks, movers = (torch.as_tensor(array).clone() for array in arrays)
        return observations, masks.bool(), movers.long()

    def step(self, actions):
        rewards, terminated, truncated = self.batch.step(actions)
        return torch.as_tensor(rewards), torch.as_tensor(terminated | truncated)


class Network(nn.Module):
    """The mover's policy, and a value for each player, from the mover to the right."""

    def __init__(self, players, width=128):
        super().__init__()
        self.body = nn.Sequential(
            nn.Linear(GAME.observation_size, width), nn.ReLU(), nn.Linear(width, width), nn.ReLU()
        )
        self.actor, self.critic = nn.Linear(width, GAME.num_actions), nn.Linear(width, players)

    def forward(self, observations, masks, movers):
        """The policy, and the values by seat."""
        features = self.body(observations)
        logits, values = self.actor(features).masked_fill(~masks, -1e9), self.critic(features)
        seats = torch.arange(values.shape[1], device=values.device)
        by_seat = values.gather(1, (seats - movers[:, None]) % len(seats))
        return Categorical(logits=logits, validate_args=False), by_seat


@torch.no_grad()
def collect(games, network):
    """A rollout with each player's advantage. The rare turn limit counts as an ending."""
    steps = []
    for _ in range(ROLLOUT):
        view = games.view()
        policy, values = network(*view)
        actions = policy.sample()
        steps.append((view, actions, policy.log_prob(actions), values, *games.step(actions)))
    rows, advantages, next_values = [], 0.0, network(*games.view())[1]
    for view, actions, log_probs, values, rewards, ended in reversed(steps):
        future = ~ended[:, None] * (next_values + GAE_LAMBDA * advantages)
        advantages, next_values = rewards + future - values, values
        movers_advantage = advantages.gather(1, view[2][:, None]).squeeze(1)
        rows.append((*view, actions, log_probs, movers_advantage, advantages + values))
    return [torch.cat(column) for column in zip(*rows, strict=True)]


def train(steps=50_000, seed=0, num_envs=128, device="cpu", self_play=False):
    torch.manual_seed(seed)
    if self_play or device != "cpu":
        games = SelfPlay(num_envs, seed, device)
    else:
        games = AgainstRandom(num_envs, seed)
    network = Network(games.players).to(device)
    optimizer = torch.optim.Adam(network.parameters(), LEARNING_RATE)
    for _ in range(0, steps, num_envs * ROLLOUT):
        rollout = collect(games, network)
        for _ in range(EPOCHS):
            for chosen in torch.randperm(num_envs * ROLLOUT, device=device).chunk(MINIBATCHES):
                *view, actions, old_log_probs, advantages, returns = (x[chosen] for x in rollout)
                policy, values = network(*view)
                advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
                ratio = (policy.log_prob(actions) - old_log_probs).exp()
                gain = torch.min(ratio * advantages, ratio.clamp(1 - CLIP, 1 + CLIP) * advantages)
                gain += ENTROPY_WEIGHT * policy.entropy()
                loss = 0.5 * nn.functional.mse_loss(values, returns) - gain.mean()
                optimizer.zero_grad()
                loss.backward()
                nn.utils.clip_grad_norm_(network.parameters(), 0.5)
                optimizer.step()
    network.cpu()

    @torch.no_grad()
    def single_file_ppo(observations, masks):
        logits = network.actor(network.body(torch.as_tensor(observations)))
        return logits.masked_fill(torch.as_tensor(masks == 0), -torch.inf).argmax(1).numpy()

    return single_file_ppo


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, argument_default=argparse.SUPPRESS)
    for flag in ("--steps", "--seed", "--num-envs"):
        parser.add_argument(flag, type=int)
    parser.add_argument("--device", help="cpu or cuda")
    parser.add_argument("--self-play", action="store_true")
    print(dicefort.evaluate(train(**vars(parser.parse_args())), GAME, against="random"))
