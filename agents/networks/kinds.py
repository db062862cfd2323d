"""Making a network of any kind. Only the kinds that need torch import it."""

from typing import TYPE_CHECKING, TypeAlias, Union

import numpy as np

from dicefort.agents.networks.shapes import NetworkShape
from dicefort.agents.networks.sparse import SparseNetwork
from dicefort.envs.core.game import Game
from dicefort.support.errors import InputError

if TYPE_CHECKING:
    from dicefort.agents.networks.base import Network

AnyNetwork: TypeAlias = Union[SparseNetwork, "Network"]


def is_compiled(shape: NetworkShape, algorithm: str) -> bool:
    """PPO's plain `mlp` is a sparse network whose features are the observation."""
    is_plain = shape.kind == "mlp" and shape.activation == "relu" and shape.value_hidden is None
    return shape.kind == "sparse" or (is_plain and algorithm == "ppo" and bool(shape.hidden))


def new_network(shape: NetworkShape, game: Game, algorithm: str, seed: int) -> AnyNetwork:
    """With random weights, and the outputs that the algorithm needs."""
    if is_compiled(shape, algorithm):
        if shape.any_board and algorithm != "td":
            raise InputError('a sparse network with any_board learns only by algorithm = "td"')
        network = SparseNetwork(shape, game, has_policy=algorithm != "td")
        network.randomise(np.random.default_rng(seed))
        return network
    from dicefort.agents.networks.torch_kinds import make_network

    return make_network(shape, game, algorithm == "td", needs_critic=algorithm != "td", seed=seed)
