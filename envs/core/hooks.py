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
    """A compiled estimate of who is winning, for a game's `heuristic` hook.

    - `score(config, state, scratch, values)` is a rule that writes each seat's expected total
      reward into `values`, which arrives holding the reward so far.
    - With `before_roll`, it is given the state right after a move, and not the next decision.
    - `memory_size` asks for that many more integers in `scratch`, after the game's own. They begin
      at 0, and last between calls. The rule must work without them too.
    """

    score: Score
    before_roll: bool = False
    memory_size: int = 0


class Help(NamedTuple):
    """What the table tells players about a game, for its `help` hook.

    `summary` is the game in one line, and `rules` maps each topic to its text.
    """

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
    """The optional parts of a game. Its class sets `hooks = Hooks(heuristic=..., picture=...)`.

    Each hook is `given` by keyword, as an object or as a "module:name" to import at first use:

    - `heuristic` is a `Heuristic`. It drives the agent of that name, the leaves of search, hints
      and luck adjustment.
    - `features(game, any_variant)` returns the `Features` that a sparse network reads. With
      `any_variant`, their tables must be the same for every variant.
    - `horizon(game)` returns about how many turns decide a game. The easier levels of an agent err
      less often in a long one.
    - `solver` is a subclass of `dicefort.agents.solvers.Solution`.
    - `picture(state)` returns a drawing of a `State`, begun with `new_scene`.
    - `words` is an instance of `Words`, which writes a state as text.
    - `help` is a `Help`, with the rules in brief.
    - `variants` names sets of options, as in `{"pig-100": {"goal": 100}}`.

    The other hooks serve the built-in games.
    """

    heuristic = _Hook[Heuristic | None]()
    features = _Hook[Callable[[Any, bool], Any] | None]()
    training_variant = _Hook[Callable[[int, str, list[int]], dict[str, Any]] | None]()
    """`(index, style, sizes)`: the options of a generated variant, for a network that plays any."""
    graph = _Hook[Callable[..., Graph] | None]()
    """`(game, observations, masks or None)`: a batch of flat observations as graphs."""
    pretrained = _Hook[Callable[[Any], str] | None]()
    """`(game)`: the name of the shipped network that plays this variant."""
    horizon = _Hook[Callable[[Any], float] | None]()
    solver = _Hook[type[Any] | None]()
    picture = _Hook[Picture | None]()
    words = _Hook[Words](Words())
    help = _Hook[Help](Help("Your own game.", {"Rules": "The game gives none: ask its maker."}))
    variants = _Hook[Mapping[str, Mapping[str, Any]]]({})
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
        """Return a copy that has just the hooks with these `names`."""
        return Hooks(**{name: self.given.get(name) for name in names})
