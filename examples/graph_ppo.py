"""A graph network learns Fortify by PPO on many maps, and then plays maps that it has never seen.

`layout="graph"` shows each game's lines beside its pieces. No weight belongs to a node, so the
network also plays maps that are larger than any it trained on.
"""

import argparse

import gymnasium
import torch
from torch import nn
from torch.distributions import Categorical

import dicefort
from dicefort.envs.boards import generate_boards

SUDDEN_DEATH = 10  # So that every game ends, and soon.
GAMES, ROLLOUT, EPOCHS, MINIBATCHES = 256, 16, 2, 8
LEARNING_RATE, GAE_LAMBDA, CLIP, ENTROPY_WEIGHT = 3e-3, 0.8, 0.2, 0.01


class GraphNetwork(nn.Module):
    """Each layer mixes a node with the sum of its neighbours, and with the mean of the map."""

    def __init__(self, space, width=32, depth=3):
        super().__init__()
        self.embed_nodes = nn.Linear(space["nodes"].shape[-1], width)
        self.embed_globals = nn.Linear(space["globals"].shape[-1], width)
        self.layers = nn.ModuleList(nn.Linear(2 * width, width) for _ in range(depth))
        self.mean_layers = nn.ModuleList(nn.Linear(width, width) for _ in range(depth))
        self.node_actions = nn.Linear(width, 2)  # Go to the node, or neutralise it.
        self.fortify = nn.Linear(width, 1)
        self.critic = nn.Sequential(nn.Linear(width, width), nn.ReLU(), nn.Linear(width, 1))

    def forward(self, graph):
        """The policy and the value, from a dict of tensors."""
        exists = graph["node_mask"].float()[:, None]
        averaging = exists / exists.sum(2, keepdim=True)  # It leaves out the padding.
        hidden = self.embed_nodes(graph["nodes"]) + self.embed_globals(graph["globals"])[:, None]
        hidden = hidden.relu()
        for layer, mean_layer in zip(self.layers, self.mean_layers, strict=True):
            neighbours = graph["adjacency"] @ hidden / 4  # About a node's degree.
            mixed = layer(torch.cat([hidden, neighbours], 2)) + mean_layer(averaging @ hidden)
            hidden = hidden + mixed.relu()
        mean = (averaging @ hidden).squeeze(1)
        # Actions are numbered: go to each node, neutralise each node, fortify.
        logits = torch.cat([self.node_actions(hidden).mT.flatten(1), self.fortify(mean)], 1)
        logits = logits.masked_fill(graph["action_mask"] == 0, -1e9)
        return Categorical(logits=logits, validate_args=False), self.critic(mean).squeeze(1)


def tensors(graph):
    return {key: torch.as_tensor(part) for key, part in graph.items()}


@torch.no_grad()
def collect(envs, network, graph):
    """A rollout from `graph` on, as a dict of tensors, and the graph that follows it."""
    steps = []
    for _ in range(ROLLOUT):
        policy, values = network(graph)
        actions = policy.sample()
        following, rewards, terminated, truncated, _ = envs.step(actions.numpy())
        step = {"actions": actions, "log_probs": policy.log_prob(actions), "values": values}
        steps.append(graph | step | tensors({"rewards": rewards, "ended": terminated | truncated}))
        graph = tensors(following)
    advantages, next_values = 0.0, network(graph)[1]
    for step in reversed(steps):
        future = ~step["ended"] * (next_values + GAE_LAMBDA * advantages)
        advantages, next_values = step["rewards"] + future - step["values"], step["values"]
        step["advantages"] = advantages
    return {key: torch.cat([step[key] for step in steps]) for key in steps[0]}, graph


def ppo_loss(network, sample):
    policy, values = network(sample)
    advantages, returns = sample["advantages"], sample["advantages"] + sample["values"]
    advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
    ratio = (policy.log_prob(sample["actions"]) - sample["log_probs"]).exp()
    gain = torch.min(ratio * advantages, ratio.clamp(1 - CLIP, 1 + CLIP) * advantages)
    gain = gain + ENTROPY_WEIGHT * policy.entropy()
    return 0.5 * nn.functional.mse_loss(values, returns) - gain.mean()


def train(boards, steps=400_000, seed=0):
    """A network that has played `steps` moves against `random`, on a new board in each game."""
    torch.manual_seed(seed)
    envs = gymnasium.make_vec(
        "dicefort.envs:dicefort/Fortify-v0",
        GAMES,
        boards=boards,
        sudden_death=SUDDEN_DEATH,
        layout="graph",
        on_illegal="raise",
        autoreset_mode="SameStep",  # So that every step is a move.
    )
    network, graph = GraphNetwork(envs.single_observation_space), tensors(envs.reset(seed=seed)[0])
    optimizer = torch.optim.Adam(network.parameters())
    for done in range(0, steps, GAMES * ROLLOUT):
        optimizer.param_groups[0]["lr"] = LEARNING_RATE * (1 - done / steps)
        rollout, graph = collect(envs, network, graph)
        for _ in range(EPOCHS):
            for chosen in torch.randperm(GAMES * ROLLOUT).chunk(MINIBATCHES):
                optimizer.zero_grad()
                ppo_loss(network, {key: part[chosen] for key, part in rollout.items()}).backward()
                nn.utils.clip_grad_norm_(network.parameters(), 0.5)
                optimizer.step()
    return network


def examine(network, boards, games=4000):
    """A match of the network's most likely moves against `random`."""
    game = dicefort.make_game("fortify", boards=boards, sudden_death=SUDDEN_DEATH)

    @torch.no_grad()
    def graph_ppo(observations, masks):
        return network(tensors(game.as_graph(observations)))[0].mode.numpy()

    return dicefort.evaluate(graph_ppo, game, against="random", games=games, luck=False)


def main(**settings):
    boards = generate_boards(256, nodes=(12, 20), seed=0)
    network = train(boards, **settings)
    for fewest, most in (12, 20), (30, 40):
        unseen = generate_boards(64, nodes=(fewest, most), seed=1, exclude=boards)
        result = examine(network, unseen)
        print(f"{result.score:.1%} against random, on unseen maps of {fewest} to {most} nodes")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, argument_default=argparse.SUPPRESS)
    for flag in ("--steps", "--seed"):
        parser.add_argument(flag, type=int)
    main(**vars(parser.parse_args()))
