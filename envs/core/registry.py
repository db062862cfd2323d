"""The games that can be made by name."""

import inspect
import json
import os
from collections.abc import Callable, Collection, Iterator, Mapping
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from dicefort.envs.core.built_in import BUILT_IN
from dicefort.envs.core.game import Game
from dicefort.envs.core.hooks import FileOption, Hooks
from dicefort.envs.engine.fingerprints import take_fingerprint
from dicefort.support.checks import list_of, one_of, unknown
from dicefort.support.errors import InputError, refusing_input

_FACTORIES: dict[str, Callable[..., Game] | str] = dict(BUILT_IN)
_checked: set[tuple[type[Game], str]] = set()


class _Variants(Mapping[str, tuple[str, Mapping[str, Any]]]):
    """The game and options of each name in the registered games' `variants` hooks."""

    def __getitem__(self, name: str) -> tuple[str, Mapping[str, Any]]:
        for game in _FACTORIES:
            if name in (variants := hooks_of(game).variants):
                return game, variants[name]
        raise KeyError(name)

    def __iter__(self) -> Iterator[str]:
        return iter({name: None for game in _FACTORIES for name in hooks_of(game).variants})

    def __len__(self) -> int:
        return sum(1 for _ in self)


VARIANTS = _Variants()


def register_game(name: str, factory: Callable[..., Game]) -> None:
    """Register a game of your own, so that its `name` works wherever a game is named.

    `factory` is your subclass of `Game`, or a function that returns an instance of one.
    `make_game(name, **options)` then calls `factory(**options)`.
    """
    if not isinstance(name, str) or not name:
        raise InputError(f"a game's name must be text, not {name!r}")
    if not callable(factory):
        raise TypeError(f"the factory of {name!r} must be callable")
    known = _factory(name) if name in _FACTORIES else factory
    # Running a notebook's cell again makes a new class with the same full name.
    is_redefined = isinstance(known, type) and repr(known) == repr(factory)
    if known is not factory and not is_redefined:
        raise InputError(f"another game is already registered as {name!r}")
    _FACTORIES[name] = factory


def game_names() -> list[str]:
    return list(_FACTORIES)


def _factory(name: str) -> Callable[..., Game]:
    factory = _FACTORIES[one_of("game", name, _FACTORIES)]
    return resolve_name(factory) if isinstance(factory, str) else factory


def hooks_of(name: str) -> Hooks:
    """The hooks of a registered class. A factory that is a function has none."""
    hooks = getattr(_factory(name), "hooks", None)
    return hooks if isinstance(hooks, Hooks) else Hooks()


def file_options() -> dict[str, FileOption]:
    """Those of every game, since one game may pass its options on to another."""
    declared = (hooks_of(name).file_options for name in reversed(_FACTORIES))
    return {key: option for options in declared for key, option in options.items()}


def game_taking(options: Collection[str]) -> str:
    """The first built-in game of those that take the most of these options."""
    return min(
        BUILT_IN, key=lambda name: len({*options} - {*inspect.signature(_factory(name)).parameters})
    )


def with_files_beside(options: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    """The options, with the path in `folder` for each file or folder they name that is there."""

    def located(value: object, built_in: Collection[str] = ()) -> object:
        is_path = isinstance(value, str) and value and value not in built_in
        # Path.exists raises on names that are too long.
        return folder / str(value) if is_path and os.path.exists(folder / str(value)) else value  # noqa: PTH110

    found = dict(options)
    for key, option in file_options().items():
        if key in found:
            found[key] = located(found[key], option.names())
        if (plural := option.plural) and isinstance(many := found.get(plural), list):
            found[plural] = [located(each, option.names()) for each in many]
        elif plural in found:
            found[plural] = located(found[plural])
    return found


class UnknownOptionError(InputError, TypeError):
    """Libraries probe a constructor with keywords, and expect Python's own error and words."""


def _unknown_option(game: str, option: str, known: Collection[str]) -> UnknownOptionError:
    problem = str(unknown(f"{game} option", option, known))
    if option in ("max_episode_steps", "max_cycles", "max_steps"):
        problem = f"unknown {game} option {option!r}: limit a game's length with max_turns"
    elif option == "seed":
        problem = f"unknown {game} option 'seed': an environment takes its seed in reset"
    elif option == "autoreset_mode":
        problem = "give autoreset_mode to make_vec; for sync or async, in its vector_kwargs"
    return UnknownOptionError(f"{problem} (unexpected keyword argument {option!r})")


def _check_options(game: str, options: Collection[str], also_known: Collection[str] = ()) -> None:
    parameters = inspect.signature(_factory(game)).parameters
    if not any(each.kind is each.VAR_KEYWORD for each in parameters.values()):
        for option in options:
            if option not in parameters:
                raise _unknown_option(game, option, {*parameters, *also_known})


def make_game(name: str, **options: Any) -> Game:
    """Return the `Game` called `name`: "fortress", "fortify", or one that you have registered.

    Both built-in games take `num_players`, from 2 to 6. Their other `options` are:

    - For Fortress, `gambling`, `stake_unit`, `dice_weights` and `bag`.
    - For Fortify, `teams`, `board`, `boards` and `sudden_death`.

    `help(make_game(name))` explains each of them. The first time that a variant of your own game is
    made, its rules are tested with `check_game`.
    """
    _check_options(name, options)
    with refusing_input():
        game = _factory(name)(**options)
    if not isinstance(game, Game):
        raise InputError(f"the factory of {name!r} made {type(game).__name__}, not a Game")
    if f"{type(game).__module__}:{type(game).__name__}" not in BUILT_IN.values():
        _check_new_game(game)
    return game


def _check_new_game(game: Game) -> None:
    """Once for each variant: that it can be made again from its options, and that it plays."""
    from dicefort.envs.core.rule_checks import check_game, check_rules

    kind = type(game).__name__
    if (name := getattr(game, "name", None)) not in _FACTORIES:
        raise InputError(f"{kind}.name must be the name that it is registered by, not {name!r}")
    wrong_options = f"the options of {kind} must be its constructor's arguments, as JSON values"
    check_rules(game)
    try:
        variant = type(game), game.identity
        if variant in _checked:
            return
        again = _factory(name)(**json.loads(json.dumps(game.options)))
    except TypeError as error:
        raise InputError(f"{wrong_options}: {error}") from error
    if _substance(again) != _substance(game):
        raise InputError(f"{wrong_options}: {game.options} makes another game")
    check_game(game)
    _checked.add(variant)


def _substance(game: Game) -> str:
    return take_fingerprint((game.rules, game.config)).digest


class UnknownGameError(InputError):
    """`reason` suits any interface, and the message adds the remedy for a programmer."""

    def __init__(self, reason: str) -> None:
        super().__init__(
            f"{reason}. For a game of your own, import the module that registers it (--import)"
        )
        self.reason = reason


def stored_game(name: object, options: object) -> Game:
    """The game that a file describes. No option of it is ever opened as a path."""
    if not isinstance(options, Mapping) or not all(isinstance(key, str) for key in options):
        raise InputError("the game's options must map names to values")
    for key, option in file_options().items():
        values = [options[key]] if key in options else []
        if option.plural and options.get(option.plural) is not None:
            values += list_of(option.plural, options[option.plural])
        for value in values:
            if not isinstance(value, Mapping):
                one_of(f"built-in {key}", value, option.names())
    if not isinstance(name, str) or name not in _FACTORIES:
        raise UnknownGameError(str(unknown("game", name, _FACTORIES)))
    try:
        return make_game(name, **options)
    except UnknownOptionError:
        raise
    except TypeError as error:
        raise InputError(f"these are not options of {name}: {error}") from None


def named_game(name: str) -> Game:
    """The default variant of a game, or a named one."""
    if isinstance(name, str) and name in _FACTORIES:
        return make_game(name)
    game, options = VARIANTS[one_of("game", name, {*_FACTORIES, *VARIANTS})]
    return make_game(game, **options)


def game_with(game: Game | str, options: dict[str, Any], env_options: Collection[str] = ()) -> Game:
    """A game, or the one that a name stands for, with `options` in place of its own.

    An environment names its `env_options`, since a misspelt one arrives among the game's.
    """
    if isinstance(game, str) and game in _FACTORIES:
        name = game
    else:
        base = as_game(game)
        if not options:
            return base
        name, options = base.name, changed_options(base.options, options)
    _check_options(name, options, env_options)
    return make_game(name, **options)


def changed_options(options: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """`board` and `boards`, and any such pair, take each other's place."""
    pairs = [{key, each.plural} for key, each in file_options().items() if each.plural]
    replaced = {key for pair in pairs if pair & changes.keys() for key in pair}
    return {key: value for key, value in options.items() if key not in replaced} | dict(changes)


def as_game(game: Game | str) -> Game:
    if not isinstance(game, Game | str):
        raise InputError(
            f"game must be a Game or a name, not {type(game).__name__}. "
            "An environment has its Game in env.unwrapped.game"
        )
    return game if isinstance(game, Game) else named_game(game)
