"""A training recipe: everything that decides a run, as validated data."""

import os
import re
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from dicefort.agents.networks.shapes import NetworkShape
from dicefort.envs.core.game import Game
from dicefort.envs.core.registry import game_taking, game_with, make_game, named_game
from dicefort.support.checks import check_format_version
from dicefort.support.errors import InputError

FORMAT_VERSION = 2
"""Version 2 adds `[optimiser]`."""

Share = Annotated[float, Field(ge=0, le=1)]
Count = Annotated[int, Field(ge=1, le=1 << 20)]
Rollout = Annotated[int, Field(ge=1, le=4096)]
Minibatch = Annotated[int, Field(ge=2)]
Epochs = Annotated[int, Field(ge=1, le=100)]
LearningRate = Annotated[float, Field(gt=0, le=1)]
Schedule = Literal["linear", "cosine", "constant"]

ALGORITHMS = {"ppo": "ppo", "td": "td", "maskable-ppo": "ppo"}
"""Each one's table of settings."""
SECTIONS = ("network", "ppo", "td", "optimiser", "evaluation")
"""The tables with fixed keys."""

_RUNS_CODE = re.compile(r"\bpy:|trust=true")


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False)


class LearnerSettings(Section):
    games: Count
    """Games played side by side."""
    rollout: Rollout
    """Steps in each game between updates."""
    minibatch: Minibatch
    epochs: Epochs
    learning_rate: LearningRate
    """At the start. Unless its schedule is constant, it falls to 0 at the last step."""
    learning_rate_schedule: Schedule = "linear"
    max_grad_norm: Annotated[float, Field(gt=0)] | None = None
    gamma: Share = 1.0
    max_turns: Count = 1000

    @model_validator(mode="after")
    def _fits_in_memory(self) -> Self:
        if not 2 <= self.games * self.rollout <= 1 << 22:
            raise InputError("games times rollout must be from 2 to 4,194,304")
        return self


class PpoSettings(LearnerSettings):
    games: Count = 1024
    rollout: Rollout = 16
    minibatch: Minibatch = 1024
    epochs: Epochs = 2
    learning_rate: LearningRate = 2e-3
    gae_lambda: Share = 0.7
    clip_range: Annotated[float, Field(gt=0)] = 0.2
    entropy: Annotated[float, Field(ge=0)] = 0.02
    entropy_schedule: Schedule = "linear"
    value_coefficient: Annotated[float, Field(ge=0)] = 0.5
    normalise_advantages: bool = True

    @model_validator(mode="after")
    def _can_normalise_advantages(self) -> Self:
        if self.games * self.rollout % self.minibatch == 1:
            raise InputError("games times rollout would leave a last minibatch of one step")
        return self


class TdSettings(LearnerSettings):
    games: Count = 256
    rollout: Rollout = 16
    minibatch: Minibatch = 512
    epochs: Epochs = 1
    learning_rate: LearningRate = 3e-3
    exploration: Share = 0.05
    """The share of moves made at random."""
    trace: Share = 0.7
    """The lambda of TD(lambda)."""
    boards: Annotated[list[Any], Field(max_length=1024)] = []
    """For an `any_board` network: boards to train on instead of the game's own."""
    generated_boards: Annotated[int, Field(ge=0, le=1024)] = 0
    """For an `any_board` network: how many generated maps to train on as well."""
    generated_styles: Annotated[list[str], Field(min_length=1)] = ["open"]
    """The styles that those maps take in turn."""
    seatings: list[dict[str, int]] = []
    """For an `any_board` network: `num_players` and `teams`, which its boards take in turn."""

    @field_validator("boards")
    @classmethod
    def _spell_out(cls, boards: list[Any]) -> list[Any]:
        name = game_taking(["board"])
        return [make_game(name, board=board).options["board"] for board in boards]


class OptimiserSettings(Section):
    """Adam's. These defaults are a compiled network's."""

    beta_1: Annotated[float, Field(ge=0, lt=1)] = 0.9
    beta_2: Annotated[float, Field(ge=0, lt=1)] = 0.99
    epsilon: Annotated[float, Field(gt=0)] = 1e-8
    later_layers_rate: Annotated[float, Field(gt=0)] = 0.15
    """The share of the learning rate for all but the first layer. These layers have many inputs of
    one sign, and at the full rate most of their units die."""


class EvaluationSettings(Section):
    every: Annotated[int, Field(ge=1)] | None = None
    """Steps between evaluations and checkpoints; by default a tenth of the run."""
    against: str = "heuristic"
    games: Annotated[int, Field(ge=1, le=10**9)] = 2000
    keep: Annotated[int, Field(ge=2)] = 12
    """How many checkpoints to keep, evenly spread, besides the best."""
    prefer: Literal["highest", "latest"] = "latest"
    """The best checkpoint: the latest not clearly below another, or that of highest mean reward."""


class Recipe(Section):
    format_version: int = FORMAT_VERSION
    game: dict[str, Any]
    """`name` (a game or a task) and any options of the game; or just the name."""
    algorithm: Literal["ppo", "td", "maskable-ppo"] = "ppo"
    steps: Annotated[int, Field(ge=1, le=10**13)] = 1_000_000
    """The learner's decisions, rounded up to a whole update."""
    seed: Annotated[int, Field(ge=0, lt=1 << 63)] = 0
    device: str = "cpu"
    threads: Annotated[int, Field(ge=1, le=256)] = 1
    """The weights that a seed gives depend on this, and not on how many cores are free."""
    init: str | None = None
    """An agent to start from."""
    init_steps: Annotated[int, Field(ge=0, le=10**13)] = 1_000_000
    """How long to imitate it first, if its weights cannot be copied."""
    opponents: dict[str, Annotated[float, Field(ge=0)]] = {"self": 1.0}
    """`self`, `past` and agent specs, each with its share of the games."""
    network: NetworkShape
    ppo: PpoSettings = PpoSettings()
    td: TdSettings = TdSettings()
    optimiser: OptimiserSettings = OptimiserSettings()
    evaluation: EvaluationSettings = EvaluationSettings()

    @model_validator(mode="before")
    @classmethod
    def _is_readable(cls, data: object) -> object:
        """Before any other check, since a newer file would fail those less clearly."""
        if not isinstance(data, dict):
            return data
        check_format_version("the recipe", data.get("format_version", 1), FORMAT_VERSION)
        return data | {"format_version": FORMAT_VERSION}

    @model_validator(mode="before")
    @classmethod
    def _is_sparse_by_default(cls, data: object) -> object:
        if not isinstance(data, dict) or not isinstance(network := data.get("network", {}), dict):
            return data
        return data | {"network": {"kind": "sparse"} | network}

    @field_validator("init", mode="before")
    @classmethod
    def _as_text(cls, spec: object) -> object:
        return os.fspath(spec) if isinstance(spec, os.PathLike) else spec

    @field_validator("opponents")
    @classmethod
    def _has_someone(cls, weights: dict[str, float]) -> dict[str, float]:
        if not any(weights.values()):
            raise InputError("at least one must have a share above 0")
        return weights

    @field_validator("game", mode="before")
    @classmethod
    def _resolve_game(cls, given: object) -> dict[str, Any]:
        """Spell the game out in full, so that the recipe no longer depends on a board file."""
        table = {"name": given} if isinstance(given, str) else given
        if not isinstance(table, dict) or "name" not in table:
            raise InputError('give the game\'s name, as in [game] name = "fortress"')
        base = named_game(table["name"])
        options = {str(key): value for key, value in table.items() if key != "name"}
        return game_table(game_with(base, options))

    @property
    def settings(self) -> LearnerSettings:
        return self.td if self.algorithm == "td" else self.ppo

    def specs_that_run_code(self) -> set[str]:
        specs = {self.network.kind, self.init or "", *self.opponents, self.evaluation.against}
        return set(filter(_RUNS_CODE.search, specs))

    def make_game(self) -> Game:
        options = dict(self.game)
        return make_game(options.pop("name"), **options)

    def to_table(self) -> dict[str, Any]:
        """The recipe as TOML or JSON values, without the other algorithm's settings."""
        unused = {"ppo", "td"} - {ALGORITHMS[self.algorithm]}
        return self.model_dump(mode="json", exclude=unused, exclude_none=True)


def game_table(game: Game) -> dict[str, Any]:
    options = {key: value for key, value in game.options.items() if value is not None}
    return {"name": game.name, **options}
