"""The agent that plays a network."""

import numpy as np
import torch

from dicefort.agents.base import ScoringAgent
from dicefort.agents.networks.base import Network, to_numpy
from dicefort.agents.networks.mlp import Mlp
from dicefort.agents.networks.shapes import NetworkShape
from dicefort.agents.networks.walk import WalkNetwork
from dicefort.agents.values import in_chunks
from dicefort.envs.core.game import Game
from dicefort.envs.core.opponents import AgentError
from dicefort.support.arrays import Doubles, Ints


def make_network(shape: NetworkShape, game: Game, values_every_seat: bool) -> Network:
    """A network with fresh weights, from torch's global generator."""
    if shape.kind == "walk":
        return WalkNetwork(shape, game)
    if shape.any_board:
        raise ValueError('any_board needs a network of kind "walk"')
    return Mlp(shape, game, values_every_seat)


class NetworkAgent(ScoringAgent):
    """Plays the likeliest move; at temperature 1, each move with the network's probability."""

    def __init__(self, network: Network, seed: int | None = 0, temperature: float = 0.0) -> None:
        super().__init__(network.game, seed, temperature)
        self.network = network
        self.evaluator = network.evaluator()

    def scores(self, states: Ints) -> Doubles:
        return in_chunks(self._logits, self.game, states, self.network.moves_at_once)

    def for_game(self, game: Game) -> "NetworkAgent":
        """This agent on another board or seating, if its network is not tied to one."""
        if game == self.game:
            return self
        if not isinstance(self.network, WalkNetwork):
            raise ValueError(f"agent {self.name!r} plays {self.game}, not {game}")
        return NetworkAgent(self.network.for_game(game), temperature=self.temperature)

    def _logits(self, states: Ints) -> Doubles:
        network, masks = self.network, self.game.masks(states).view(np.bool_)
        with torch.inference_mode():
            logits = network(network.tensor(self.game.observations(states)), network.tensor(masks))
            if not logits.sum().isfinite():
                raise AgentError(f"the network of agent {self.name!r} gave NaN or infinite scores")
        return to_numpy(logits)
