"""What a game may give the rest of the product, beyond its rules. All of it is optional."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, TypeAlias, TypeVar

from numpy.typing import NDArray

from dicefort.envs.core.table_view import TableView
from dicefort.envs.core.words import Words
from dicefort.support.arrays import Doubles, Ints
from dicefort.support.checks import one_of
from dicefort.support.errors import InputError

if TYPE_CHECKING:
    from dicefort.envs.core.state import State

Value = TypeVar("Value")
Graph: TypeAlias = dict[str, NDArray[Any]]
Picture: TypeAlias = Callable[["State"], Any]
Score = Callable[[Ints, Ints, Ints, Doubles], object]


class Heuristic(NamedTuple):
    """A compiled estimate of who is winning."""

    score: Score
    """The rule `(config, state, scratch, values)`: write each seat's expected total reward."""
    before_roll: bool = False
    """Whether it looks at the state right after a move, or at the next decision."""
    memory_size: int = 0
    """Words that may follow the game's in `scratch`. They begin at 0, and last between calls."""


class Help(NamedTuple):
    """The game in one line, and its rules by topic."""

    summary: str
    rules: Mapping[str, str]


class FileOption(NamedTuple):
    """An option that takes a built-in name, a file's path, or the file's content as JSON."""

    names: Callable[[], Collection[str]]
    read: Callable[..., dict[str, Any]]
    """`(content, filename, form, columns, encoding)`: the option's JSON value."""
    preview: Callable[[bytes, str, str | None], list[list[str]]] | None = None
    """`(content, filename, encoding)`: a table's first rows, from which to choose `columns`."""
    plural: str | None = None
    """An option that takes this one's place, with a list of such values or a folder's path."""


class AmbiguousFileError(InputError):
    """A file that may be read once its form, columns or encoding is chosen.

    `reason` suits any interface, and the message adds `advice` for the command line. `suggestion`
    is a choice that gives a board, if one is known, as the reader's keyword arguments.
    """

    def __init__(
        self, reason: str, advice: str = "", suggestion: Mapping[str, Any] | None = None
    ) -> None:
        super().__init__(f"{reason}\n{advice}".rstrip())
        self.reason, self.suggestion = reason, dict(suggestion or {})
        self.readings: dict[str, str] = {}


class _Hook(Generic[Value]):
    """An attribute that may be given as "module:name", and is then imported when it is read."""

    def __init__(self, default: Any = None) -> None:
        self.default = default

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, hooks: Hooks, owner: type) -> Value:
        given = hooks.given.get(self.name, self.default)
        try:
            value: Value = resolve_name(given) if isinstance(given, str) else given
        except (ImportError, AttributeError, ValueError) as error:
            raise InputError(f"cannot load the {self.name} hook {given!r}: {error}") from error
        return value


class Hooks:
    """A game's class sets `hooks = Hooks(heuristic=..., picture="module:name")`."""

    heuristic = _Hook[Heuristic | None]()
    """Drives the `heuristic` agent, the leaves of search, hints and luck adjustment."""
    features = _Hook[Callable[[Any, bool], Any] | None]()
    """`(game, any_variant)`: the `Features` that a sparse network reads."""
    training_variant = _Hook[Callable[[int, str, list[int]], dict[str, Any]] | None]()
    """`(index, style, sizes)`: the options of a generated variant, for a network that plays any."""
    graph = _Hook[Callable[..., Graph] | None]()
    """`(game, observations, masks or None)`: a batch of flat observations as graphs."""
    pretrained = _Hook[Callable[[Any], str] | None]()
    """`(game)`: the name of the shipped network that plays this variant."""
    horizon = _Hook[Callable[[Any], float] | None]()
    """`(game)`: about how many turns decide a game. Levels err less often in a long one."""
    solver = _Hook[type[Any] | None]()
    """A subclass of `dicefort.agents.solvers.Solution`."""
    picture = _Hook[Picture | None]()
    """Draws a state as a `Scene`, leaving room for the heading."""
    words = _Hook[Words](Words())
    """Writes a state as text."""
    help = _Hook[Help](Help("Your own game.", {"Rules": "The game gives none: ask its maker."}))
    """The rules in brief, for the table."""
    variants = _Hook[Mapping[str, Mapping[str, Any]]]({})
    """Names that stand for the game with certain options, as in `{"pig-100": {"goal": 100}}`."""
    table = _Hook[TableView](TableView())
    """What the page needs for the scene that it has of a built-in game."""
    file_options = _Hook[Mapping[str, FileOption]]({})
    """The options that may be paths, which a stored file or a request must never give."""
    openspiel = _Hook[Mapping[str, Any]]({})
    """A built-in game's parameters in OpenSpiel, with their defaults."""

    def __init__(self, **given: Any) -> None:
        names = [name for name, each in vars(Hooks).items() if isinstance(each, _Hook)]
        for name in given:
            one_of("hook", name, names)
        self.given = {name: value for name, value in given.items() if value is not None}

    def only(self, *names: str) -> Hooks:
        return Hooks(**{name: self.given.get(name) for name in names})
