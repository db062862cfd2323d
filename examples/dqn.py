"""DQN (Mnih et al., 2015) and double DQN (van Hasselt et al., 2016), as an algorithm of the suite.

In a sweep it is "dqn:train", and `double = true` makes it double DQN. Nothing is discounted, so
its values estimate the reward of the game, and the tasks of `exact` can measure their bias.
"""

import copy

import numpy as np
import torch
from torch import nn

import dicefort


def train(
    task,
    steps,
    seed,
    double=False,
    num_envs=64,
    width=128,
    minibatch=256,
    learning_rate=3e-3,
    target_every=10,
    final_epsilon=0.1,
):
    """One gradient step for each step of `num_envs` games. The replay buffer forgets nothing."""
    game, rng = task.game, np.random.default_rng(seed)
    network = nn.Sequential(
        nn.Linear(game.observation_size, width),
        nn.ReLU(),
        nn.Linear(width, width),
        nn.ReLU(),
        nn.Linear(width, game.num_actions),
    )
    target, agent = copy.deepcopy(network), dicefort.QAgent(network, game)
    optimiser = torch.optim.Adam(network.parameters(), learning_rate, fused=True)
    buffer = ReplayBuffer(steps + num_envs)
    envs = task.vector_env(num_envs)
    observations, info = envs.reset()
    restarts, updates = np.zeros(num_envs, bool), 0

    while (spent := task.spent) < 1:
        # Act: epsilon-greedy among the legal actions, with epsilon falling over a fifth of the run.
        with torch.no_grad():
            values = network(torch.from_numpy(observations)).numpy()
        explores = rng.random((num_envs, 1)) < max(1 - 5 * spent, final_epsilon)
        values = np.where(explores, rng.random(values.shape), values)
        actions = np.where(info["action_mask"], values, -np.inf).argmax(axis=1)
        following, rewards, terminated, truncated, info = envs.step(actions)

        # Remember. The step after an ending only restarts its game, and is no transition.
        step = observations, actions, rewards, ~terminated, following, info["action_mask"] == 1
        buffer.add([column[~restarts] for column in step])
        observations, restarts = following, terminated | truncated

        # Learn.
        loss = td_loss(network, target, buffer.sample(minibatch), double)
        optimiser.param_groups[0]["lr"] = learning_rate * (1 - spent)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        if (updates := updates + 1) % target_every == 0:
            target.load_state_dict(network.state_dict())
            task.report(agent)
    return agent


def td_loss(network, target, minibatch, double):
    """DQN lets the target network both choose the next action and value it, which favours values
    that are too high. Double DQN lets the online network choose. In our baselines, both still end
    below the optimal values.
    """
    observations, actions, rewards, goes_on, following, masks = minibatch
    with torch.no_grad():
        next_values = target(following)
        preferences = network(following) if double else next_values
        best = preferences.masked_fill(~masks, -torch.inf).argmax(1, keepdim=True)
        targets = rewards + goes_on * next_values.gather(1, best).squeeze(1)
    values = network(observations).gather(1, actions[:, None]).squeeze(1)
    return nn.functional.mse_loss(values, targets)


class ReplayBuffer:
    def __init__(self, capacity):
        self.capacity, self.size, self.columns = capacity, 0, []

    def add(self, columns):
        columns = [torch.from_numpy(column) for column in columns]
        if not self.columns:
            self.columns = [new.new_empty(self.capacity, *new.shape[1:]) for new in columns]
        for stored, new in zip(self.columns, columns, strict=True):
            stored[self.size : self.size + len(new)] = new
        self.size += len(columns[0])

    def sample(self, count):
        rows = torch.randint(self.size, (count,))
        return [column.index_select(0, rows) for column in self.columns]


if __name__ == "__main__":
    for double in False, True:
        task = dicefort.make_task("exact-prism")
        found = task.measure(train(task, task.steps, 0, double))
        print(f"{double=}: regret {found.regret:.3f}, bias {found.bias:+.3f}")
