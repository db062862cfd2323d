"""What the tables of a recipe are built from."""

from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from dicefort.support.errors import InputError

Fraction = Annotated[float, Field(ge=0, le=1)]
Count = Annotated[int, Field(ge=1, le=1 << 20)]
RolloutLength = Annotated[int, Field(ge=1, le=4096)]
Minibatch = Annotated[int, Field(ge=2)]
Epochs = Annotated[int, Field(ge=1, le=100)]
LearningRate = Annotated[float, Field(gt=0, le=1)]
Schedule = Literal["linear", "cosine", "constant"]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False)


class LearnerSettings(Section):
    games: Count
    """Games played side by side."""
    rollout: RolloutLength
    """Steps in each game between updates."""
    minibatch: Minibatch
    epochs: Epochs
    learning_rate: LearningRate
    """At the start. Unless its schedule is constant, it falls to 0 at the last step."""
    learning_rate_schedule: Schedule = "linear"
    max_grad_norm: Annotated[float, Field(gt=0)] | None = None
    gamma: Fraction = 1.0
    max_turns: Count = 1000

    @model_validator(mode="after")
    def _fits_in_memory(self) -> Self:
        if not 2 <= self.games * self.rollout <= 1 << 22:
            raise InputError("games times rollout must be from 2 to 4,194,304")
        return self
