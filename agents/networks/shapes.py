"""The sizes that define a network, as recipes and checkpoints state them."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

Width = Annotated[int, Field(ge=1, le=8192)]
Layers = Annotated[list[Width], Field(max_length=16)]
Activation = Literal["relu", "tanh", "elu", "gelu", "silu", "leaky_relu"]


class NetworkShape(BaseModel):
    """`mlp` suits any game, `dice` is an mlp for Fortress, and `walk` is for Fortify."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    kind: Literal["mlp", "dice", "walk"] = "mlp"
    hidden: Layers = [128, 128]
    """mlp: the policy's layers. walk: the layers that judge a seat."""
    value_hidden: Layers | None = None
    """mlp: the value function's layers, if they differ from the policy's."""
    activation: Activation = "relu"
    channels: Annotated[int, Field(ge=1, le=512)] = 16
    """walk: the features learnt for each node."""
    any_board: bool = False
    """walk: learn nothing about particular nodes, so as to play any board with any players."""
