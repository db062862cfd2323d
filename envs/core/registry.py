"""The games that can be made by name."""

import inspect
import json
from collections.abc import Callable, Mapping
from typing import Any

from dicefort.envs.core.game import Game
from dicefort.envs.fortify.boards import Board, builtin_names, generate_board
from dicefort.envs.fortify.game import Fortify
from dicefort.envs.fortress.game import Fortress
from dicefort.support.checks import one_of, unknown

_FACTORIES: dict[str, Callable[..., Game]] = {"fortress": Fortress, "fortify": Fortify}
_BUILT_IN = tuple(_FACTORIES.values())
_checked: set[tuple[type[Game], str, bytes]] = set()

UNSEEN_TRAINING_SEEDS = range(9000, 9016)


def unseen_board(seed: int) -> Board:
    """A board of `fortify-unseen`; a citadel, since on open maps good players stall."""
    return generate_board(24, seed, "citadel")


# As a game, the task stands for a training board, so that `train` never sees a test board.
_FIRST_UNSEEN_BOARD = unseen_board(UNSEEN_TRAINING_SEEDS[0])

VARIANTS: dict[str, tuple[str, dict[str, Any]]] = {
    "fortress": ("fortress", {}),
    "fortress-3p": ("fortress", {"num_players": 3}),
    "fortress-money": ("fortress", {"gambling": True}),
    "fortress-3p-money": ("fortress", {"num_players": 3, "gambling": True}),
    "fortress-loaded": ("fortress", {"dice_weights": [[1, 1, 1, 1, 1, 5], [5, 1, 1, 1, 1, 1]]}),
    "fortify": ("fortify", {}),
    "fortify-petersen": ("fortify", {"board": "petersen"}),
    "fortify-4p": ("fortify", {"num_players": 4}),
    "fortify-teams": ("fortify", {"num_players": 4, "teams": 2}),
    "fortify-realm": ("fortify", {"board": "realm"}),
    "fortify-unseen": ("fortify", {"board": _FIRST_UNSEEN_BOARD.to_json()}),
}
"""The games of the built-in tasks."""


def register_game(name: str, factory: Callable[..., Game]) -> None:
    """Let `make_game(name, **options)` call `factory(**options)`."""
    if not isinstance(name, str) or not name:
        raise ValueError(f"a game's name must be text, not {name!r}")
    if not callable(factory):
        raise TypeError(f"the factory of {name!r} must be callable")
    known = _FACTORIES.get(name, factory)
    # Running a notebook's cell again makes a new class with the same full name.
    is_redefined = isinstance(known, type) and repr(known) == repr(factory)
    if known is not factory and not is_redefined:
        raise ValueError(f"another game is already registered as {name!r}")
    _FACTORIES[name] = factory


def game_names() -> list[str]:
    return list(_FACTORIES)


def make_game(name: str, **options: Any) -> Game:
    factory = _FACTORIES[one_of("game", name, _FACTORIES)]
    parameters = inspect.signature(factory).parameters
    if not any(each.kind is each.VAR_KEYWORD for each in parameters.values()):
        for option in options:
            one_of(f"{name} option", option, parameters)
    game = factory(**options)
    if not isinstance(game, Game):
        raise ValueError(f"the factory of {name!r} made {type(game).__name__}, not a Game")
    if type(game) not in _BUILT_IN:
        _check_new_game(game)
    return game


def _check_new_game(game: Game) -> None:
    """Once for each variant: that it can be made again from its options, and that it plays."""
    from dicefort.envs.core.rule_checks import check_game

    kind = type(game).__name__
    if (name := getattr(game, "name", None)) not in _FACTORIES:
        raise ValueError(f"{kind}.name must be the name that it is registered by, not {name!r}")
    wrong_options = f"the options of {kind} must be its constructor's arguments, as JSON values"
    try:
        variant = type(game), json.dumps(game.options), game.config.tobytes()
        if variant in _checked:
            return
        again = _FACTORIES[name](**json.loads(variant[1]))
    except TypeError as error:
        raise ValueError(f"{wrong_options}: {error}") from error
    if (again.config.tobytes(), again.num_actions) != (variant[2], game.num_actions):
        raise ValueError(f"{wrong_options}: {game.options} makes another game")
    check_game(game)
    _checked.add(variant)


def stored_game(name: object, options: object) -> Game:
    """The game that a file describes. Its board is built in or inline: no path is ever opened."""
    if not isinstance(options, Mapping) or not all(isinstance(key, str) for key in options):
        raise ValueError("the game's options must map names to values")
    if "board" in options and not isinstance(options["board"], Mapping):
        one_of("built-in board", options["board"], builtin_names())
    if not isinstance(name, str) or name not in _FACTORIES:
        raise ValueError(
            f"{unknown('game', name, _FACTORIES)}. "
            "For a game of your own, import the module that registers it (--import)"
        )
    try:
        return make_game(name, **options)
    except TypeError as error:
        raise ValueError(f"these are not options of {name}: {error}") from None


def named_game(name: str) -> Game:
    """The default variant of a game, or the game of a built-in task."""
    if one_of("game", name, {*_FACTORIES, *VARIANTS}) in _FACTORIES:
        return make_game(name)
    game, options = VARIANTS[name]
    return make_game(game, **options)


def game_with(game: Game | str, options: dict[str, Any]) -> Game:
    """A game, or the one that a name stands for, with `options` in place of its own."""
    if isinstance(game, str) and game in _FACTORIES:
        return make_game(game, **options)
    base = as_game(game)
    return make_game(base.name, **base.options | options) if options else base


def as_game(game: Game | str) -> Game:
    return game if isinstance(game, Game) else named_game(game)
