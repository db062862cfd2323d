"""A training recipe: everything that decides a run, as validated data."""

import os
import re
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import Field, create_model, field_validator, model_validator

from dicefort.agents.networks.shapes import NetworkShape
from dicefort.envs.core.game import Game
from dicefort.envs.core.registry import game_with, make_game, named_game
from dicefort.support.checks import check_format_version, one_of
from dicefort.support.errors import InputError
from dicefort.training.algorithms import ALGORITHMS, TABLES, learner_class
from dicefort.training.settings import LearnerSettings, Section
from dicefort.training.variants import VariantSettings

FORMAT_VERSION = 2
"""Version 2 adds `[optimiser]`, and `[variants]` with keys that were in `[td]`."""

SECTIONS = ("network", *TABLES, "variants", "optimiser", "evaluation")
"""The tables with fixed keys."""

_RUNS_CODE = re.compile(r"\bpy:|trust=true")


class OptimiserSettings(Section):
    """Adam's. These defaults are a compiled network's."""

    beta_1: Annotated[float, Field(ge=0, lt=1)] = 0.9
    beta_2: Annotated[float, Field(ge=0, lt=1)] = 0.99
    epsilon: Annotated[float, Field(gt=0)] = 1e-8
    later_layers_rate: Annotated[float, Field(gt=0)] = 0.15
    """The share of the learning rate for all but the first layer. These layers have many inputs of
    one sign, and at the full rate most of their units die."""
    muon: bool = False
    """Train a graph network's later layers by Muon, and only the rest by Adam."""


class EvaluationSettings(Section):
    every: Annotated[int, Field(ge=1)] | None = None
    """Steps between evaluations and checkpoints; by default a tenth of the run."""
    against: str = "heuristic"
    games: Annotated[int, Field(ge=1, le=10**9)] = 2000
    keep: Annotated[int, Field(ge=2)] = 12
    """How many checkpoints to keep, evenly spread, besides the best."""
    prefer: Literal["highest", "latest"] = "latest"
    """The best checkpoint: the latest not clearly below another, or that of highest mean reward."""


if TYPE_CHECKING:
    _AlgorithmTables = Section
else:
    _settings = {name: learner_class(name).Settings for name in TABLES}
    _fields = {name: (kind, kind()) for name, kind in _settings.items()}
    _AlgorithmTables = create_model("AlgorithmTables", __base__=Section, **_fields)


class Recipe(_AlgorithmTables):
    """Besides these fields, it has a table of settings for each algorithm, such as `ppo`."""

    format_version: int = FORMAT_VERSION
    game: dict[str, Any]
    """`name` (a game or a task) and any options of the game; or just the name."""
    algorithm: str = "ppo"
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
    variants: VariantSettings = VariantSettings()
    optimiser: OptimiserSettings = OptimiserSettings()
    evaluation: EvaluationSettings = EvaluationSettings()

    @model_validator(mode="before")
    @classmethod
    def _is_readable(cls, data: object) -> object:
        """Before any other check, since a newer file would fail those less clearly."""
        if not isinstance(data, dict):
            return data
        check_format_version("the recipe", data.get("format_version", 1), FORMAT_VERSION)
        return migrated(data) | {"format_version": FORMAT_VERSION}

    @model_validator(mode="before")
    @classmethod
    def _is_sparse_by_default(cls, data: object) -> object:
        if not isinstance(data, dict) or not isinstance(network := data.get("network", {}), dict):
            return data
        return data | {"network": {"kind": "sparse"} | network}

    @field_validator("algorithm")
    @classmethod
    def _is_known(cls, algorithm: str) -> str:
        return one_of("algorithm", algorithm, ALGORITHMS)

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
        found: LearnerSettings = getattr(self, ALGORITHMS[self.algorithm].table)
        return found

    def specs_that_run_code(self) -> set[str]:
        specs = {self.network.kind, self.init or "", *self.opponents, self.evaluation.against}
        return set(filter(_RUNS_CODE.search, specs))

    def make_game(self) -> Game:
        options = dict(self.game)
        return make_game(options.pop("name"), **options)

    def to_table(self) -> dict[str, Any]:
        """The recipe as TOML or JSON values, without other algorithms' settings."""
        unused = {*TABLES} - {ALGORITHMS[self.algorithm].table}
        table = self.model_dump(mode="json", exclude=unused, exclude_none=True)
        sections = {name: table.pop(name) for name in SECTIONS if name in table}
        return table | sections


def migrated(table: dict[str, Any]) -> dict[str, Any]:
    """A recipe with the keys that version 1 had in `[td]` under `[variants]`."""
    td, variants = table.get("td"), table.get("variants", {})
    if not (isinstance(td, dict) and isinstance(variants, dict)):
        return table
    moved = {key: td[key] for key in VariantSettings.model_fields if key in td}
    kept = {key: value for key, value in td.items() if key not in moved}
    return table | {"td": kept, "variants": variants | moved} if moved else table


def game_table(game: Game) -> dict[str, Any]:
    options = {key: value for key, value in game.options.items() if value is not None}
    return {"name": game.name, **options}
