"""The sizes that define a network, as recipes and checkpoints state them."""

from collections.abc import Callable
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    field_validator,
    model_serializer,
    model_validator,
)

from dicefort.agents.networks.kinds import KINDS
from dicefort.support.checks import one_of

Width = Annotated[int, Field(ge=1, le=8192)]
Layers = Annotated[list[Width], Field(max_length=16)]
Activation = Literal["relu", "tanh", "elu", "gelu", "silu", "leaky_relu"]


# A policy that follows values makes a move e times likelier for each so much reward.
REWARD_PER_LOGIT = 0.01


class NetworkShape(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    kind: str = "mlp"
    hidden: Layers = [128, 128]
    """The layers' widths. With `value_hidden` they are the policy's."""
    value_hidden: Layers | None = None
    """mlp: the value function's layers, if they differ from the policy's."""
    activation: Activation = "relu"
    channels: Annotated[int, Field(ge=1, le=512)] = 16
    """The features learnt for each node."""
    layers: Annotated[int, Field(ge=1, le=32)] = 4
    """graph: how many times each node hears from its neighbours."""
    any_board: bool = False
    """Learn nothing particular to one board or seating, so as to play any. A graph always does."""

    @field_validator("kind")
    @classmethod
    def _is_known(cls, kind: str) -> str:
        return kind if kind.startswith("py:") else one_of("kind", kind, KINDS)

    @model_validator(mode="before")
    @classmethod
    def _has_its_kinds_defaults(cls, data: object) -> object:
        if isinstance(data, dict) and data.get("kind") == "graph":
            return {"channels": 32} | data | {"any_board": True}
        return data

    @model_serializer(mode="wrap", when_used="json")
    def _has_only_known_keys(self, dump: Callable[[Self], dict[str, Any]]) -> dict[str, Any]:
        """Stored formats have `layers` only for a graph network."""
        keys = dump(self)
        if self.kind != "graph":
            keys.pop("layers", None)
        return keys

    @property
    def imports_code(self) -> bool:
        return self.kind.startswith("py:")
