"""Torch modules as users would bring them."""

from torch import nn


class ActorCritic(nn.Module):
    def __init__(self, game, values=1):
        super().__init__()
        self.trunk = nn.Sequential(
            nn.Linear(game.observation_size, 32), nn.Tanh(), nn.Dropout(0.05)
        )
        self.policy, self.value = nn.Linear(32, game.num_actions), nn.Linear(32, values)
        self.unused = nn.Linear(2, 2)

    def forward(self, observations):
        hidden = self.trunk(observations)
        return self.policy(hidden), self.value(hidden).squeeze(-1)


def every_seat(game):
    return ActorCritic(game, game.num_players)


def logits_only(game):
    return nn.Linear(game.observation_size, game.num_actions)


def too_few_logits(game):
    return nn.Linear(game.observation_size, 1)
