"""What a sweep file may say."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, field_validator, model_validator

from dicefort.suite.own_tasks import Games, Steps, TaskEntry, Text
from dicefort.suite.tasks import DEFINITIONS, SUITE_VERSION, check_suite_version
from dicefort.suite.trial import DEFAULT_CURVE_POINTS
from dicefort.support.checks import check_format_version, one_of, whole_number
from dicefort.support.errors import InputError

FORMAT_VERSION = 1
MAX_SEEDS = 1000


def _named(entry: object) -> object:
    """A bare name is short for a table that has only a name."""
    return {"name": entry} if isinstance(entry, str) or callable(entry) else entry


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


class AlgorithmEntry(_Table):
    name: Any
    """One of ours, a built-in agent, or `module:function`; from Python, also a function."""
    label: Text | None = None
    settings: dict[str, Any] = {}
    grid: dict[str, Annotated[list[Any], Field(min_length=1)]] = {}
    """Settings with several values each; every combination runs."""
    most_seeds: Annotated[int, Field(ge=1)] | None = None
    """For a slow algorithm: it gets only so many of the sweep's seeds."""
    cannot_play: dict[str, Text] = {}
    """Tasks to leave out, each with the reason."""

    @field_validator("name")
    @classmethod
    def _is_name_or_function(cls, name: object) -> str | Callable[..., object]:
        if not (callable(name) or (isinstance(name, str) and name.strip())):
            raise InputError(f"must be an algorithm's name or module:function, not {name!r}")
        return name

    @model_validator(mode="after")
    def _sets_nothing_twice(self) -> Self:
        for key in self.grid.keys() & self.settings.keys():
            raise InputError(f"{key!r} is in both settings and grid")
        for key in {"task", "steps", "seed"} & {*self.grid, *self.settings}:
            raise InputError(f"{key!r} is not a setting: the sweep gives it to the algorithm")
        return self


class Sweep(_Table):
    format_version: int = FORMAT_VERSION
    suite_version: int = SUITE_VERSION
    title: Text | None = None
    algorithms: list[Annotated[AlgorithmEntry, BeforeValidator(_named)]] = Field(min_length=1)
    tasks: list[Annotated[TaskEntry, BeforeValidator(_named)]] = Field([], min_length=1)
    """If left out, the default set."""
    seeds: list[Annotated[int, Field(ge=0, lt=1 << 32)]] = Field(
        [0, 1, 2], min_length=1, max_length=MAX_SEEDS
    )
    budget: float | None = Field(None, gt=0, le=1000)
    """The share of each task's step budget that runs get."""
    steps: Steps | None = None
    games: Games | None = None
    curve_points: int = Field(DEFAULT_CURVE_POINTS, ge=1, le=1000)
    exam: bool = True
    """False gives the final results on validation dice too, for tuning."""
    files: list[Text] = []
    """Data that the user's code opens."""
    imports: list[Text] = []
    """Modules that register games."""

    @model_validator(mode="before")
    @classmethod
    def _is_readable(cls, data: object) -> object:
        """Before any other check, since a newer file would fail those less clearly."""
        if isinstance(data, dict):
            check_format_version("this sweep", data.get("format_version", 1), FORMAT_VERSION)
            check_suite_version(data.get("suite_version", SUITE_VERSION))
        return data

    @field_validator("seeds", mode="before")
    @classmethod
    def _count_from_zero(cls, seeds: object) -> object:
        if isinstance(seeds, int):
            return list(range(whole_number("the number of seeds", seeds, 1, MAX_SEEDS)))
        return list(seeds) if isinstance(seeds, range | tuple) else seeds

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.steps is not None and self.budget is not None:
            raise InputError("give steps or budget, not both")
        refuse_repeats("seed", self.seeds)
        entries = self.tasks or [TaskEntry(name="default")]
        self.tasks = [task for entry in entries for task in entry.expanded()]
        names = [task.name for task in self.tasks]
        refuse_repeats("task", names)
        for name in (name for each in self.algorithms for name in each.cannot_play):
            one_of("task in cannot_play:", name, {*names, *DEFINITIONS})
        return self


def refuse_repeats(what: str, names: Sequence[object], advice: str = "") -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise InputError(f"the {what} {name!r} is listed twice{advice}")
