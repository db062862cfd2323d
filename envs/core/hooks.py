"""What a game may give the rest of the product, beyond its rules. All of it is optional."""

from collections.abc import Callable
from pkgutil import resolve_name
from typing import Any, Generic, NamedTuple, TypeVar

from dicefort.support.arrays import Doubles, Ints

Value = TypeVar("Value")
Score = Callable[[Ints, Ints, Ints, Doubles], None]


class Heuristic(NamedTuple):
    """A compiled estimate of who is winning."""

    score: Score
    """The rule `(config, state, scratch, values)`: write each seat's expected total reward."""
    before_roll: bool = False
    """Whether it looks at the state right after a move, or at the next decision."""


class _Hook(Generic[Value]):
    """An attribute that may be given as "module:name", and is then imported when it is read."""

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, hooks: "Hooks", owner: type) -> Value | None:
        given = hooks.given.get(self.name)
        value: Value | None = resolve_name(given) if isinstance(given, str) else given
        return value


class Hooks:
    heuristic = _Hook[Heuristic]()

    def __init__(self, **given: Any) -> None:
        self.given = given
