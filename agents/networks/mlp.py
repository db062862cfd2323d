"""A policy and a value function, each a plain stack of layers."""

import torch
from torch import Tensor, nn

from dicefort.agents.networks.base import ILLEGAL_LOGIT, Network, layers
from dicefort.agents.networks.fortress.dice_inputs import DiceComparisons
from dicefort.agents.networks.shapes import NetworkShape
from dicefort.envs.core.game import Game


class Mlp(Network):
    def __init__(self, shape: NetworkShape, game: Game, values_every_seat: bool) -> None:
        super().__init__(shape, game)
        self.values_every_seat = values_every_seat
        self.inputs = DiceComparisons(game) if shape.kind == "dice" else nn.Identity()
        inputs = (
            self.inputs.size if isinstance(self.inputs, DiceComparisons) else game.observation_size
        )
        seats = game.num_players if values_every_seat else 1
        value_hidden = shape.hidden if shape.value_hidden is None else shape.value_hidden
        self.policy = layers([inputs, *shape.hidden, game.num_actions], shape.activation)
        self.value = layers([inputs, *value_hidden, seats], shape.activation)

    def forward(self, observations: Tensor, masks: Tensor) -> Tensor:
        return torch.where(masks, self.policy(self.inputs(observations)), ILLEGAL_LOGIT)

    def values(self, observations: Tensor) -> Tensor:
        to_go: Tensor = self.value(self.inputs(observations))
        return to_go
