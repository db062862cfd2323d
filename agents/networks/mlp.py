"""A policy and a value function, each a plain stack of layers."""

import numpy as np
import torch
from torch import Tensor, nn

from dicefort.agents.networks.base import ILLEGAL_LOGIT, Network, by_seat, layers, to_numpy
from dicefort.agents.networks.dice_inputs import DiceComparisons
from dicefort.agents.networks.shapes import NetworkShape
from dicefort.agents.values import Evaluator
from dicefort.envs.core.game import Game
from dicefort.envs.engine.rules import MOVER, OUT
from dicefort.support.arrays import Doubles, Ints


class Mlp(Network):
    """`critic` gives the reward still to come: the mover's alone, or every seat's from it on."""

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

    def critic(self, observations: Tensor) -> Tensor:
        to_come: Tensor = self.value(self.inputs(observations))
        return to_come

    def evaluator(self) -> Evaluator:
        return MlpEvaluator(self)


class MlpEvaluator(Evaluator):
    def __init__(self, network: Mlp) -> None:
        super().__init__(network.game)
        self.network = network

    def decision_values(self, states: Ints) -> Doubles:
        game, network, movers = self.game, self.network, states[:, MOVER]
        with torch.inference_mode():
            to_come = to_numpy(network.critic(network.tensor(game.observations(states))))
        if network.values_every_seat:
            return game.returns(states) + by_seat(to_come, movers)
        # The mover's gain is the loss, in equal shares, of the other sides still in the game.
        sides = np.array(game.sides)
        allies = sides == sides[movers, None]
        rivals = ~allies & (states[:, OUT, None] >> np.arange(game.num_players) & 1 == 0)
        share = allies.sum(axis=1, keepdims=True) / rivals.sum(axis=1, keepdims=True)
        values: Doubles = game.returns(states) + to_come * (allies - rivals * share)
        return values
