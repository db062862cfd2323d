"""Every kind of network. Each is imported when it is first used, since some need torch."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING

from dicefort.envs.core.game import Game

if TYPE_CHECKING:
    from dicefort.agents.networks.shapes import NetworkShape
    from dicefort.agents.networks.trainable import TrainableNetwork

USERS_MODULE = "py:module:name"
KINDS = {
    "sparse": "dicefort.agents.networks.sparse:SparseNetwork",
    "graph": "dicefort.agents.networks.fortify.graph:GraphNetwork",
    "mlp": "dicefort.agents.networks.torch_networks:MlpNetwork",
    USERS_MODULE: "dicefort.agents.networks.torch_networks:UsersNetwork",
    "dice": "dicefort.agents.formats.first_networks:DiceNetwork",
    "walk": "dicefort.agents.formats.first_networks:WalkNetwork",
}


def network_class(shape: "NetworkShape", may_compile: bool) -> "type[TrainableNetwork]":
    """With `may_compile`, a plain `mlp` is a sparse network whose features are the observation."""
    is_plain = shape.kind == "mlp" and shape.activation == "relu" and shape.value_hidden is None
    kind = "sparse" if may_compile and is_plain and shape.hidden else shape.kind
    found: type[TrainableNetwork] = resolve_name(
        KINDS[USERS_MODULE if shape.imports_code else kind]
    )
    return found


def new_network(
    shape: "NetworkShape", game: Game, for_values: bool, seed: int = 0
) -> "TrainableNetwork":
    """With random weights. It is to learn the values of moves, or else a policy."""
    return network_class(shape, may_compile=not for_values).new(shape, game, for_values, seed)
