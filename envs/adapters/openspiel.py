"""The games in OpenSpiel, with a chance node for each die. Importing this registers them."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import quote, unquote

import numpy as np

from dicefort.envs.core.batch import DEFAULT_MAX_TURNS
from dicefort.envs.core.built_in import BUILT_IN, DEFAULT_GAME
from dicefort.envs.core.game import Game
from dicefort.envs.core.registry import as_game, hooks_of, make_game
from dicefort.envs.core.rule_checks import MAX_FACES
from dicefort.envs.core.state import State
from dicefort.envs.engine.rules import DIE, MOVER, NOBODY, OUT
from dicefort.support.arrays import Ints
from dicefort.support.checks import IllegalActionError, import_extra, list_of, whole_number
from dicefort.support.errors import InputError

if TYPE_CHECKING:
    import pyspiel
else:
    pyspiel = import_extra("pyspiel", "openspiel")

_CHANCE, _TERMINAL = int(pyspiel.PlayerId.CHANCE), int(pyspiel.PlayerId.TERMINAL)
_REMEDY = "Seats rotate, so give BotPlayer a list with a bot for each"
_LONGEST = 10**8  # OpenSpiel counts moves in 32 bits.
# OpenSpiel asserts a bound on a game's length, dice included. Only tied openings could pass this.
_NODES_PER_TURN, _NODES_BEFORE_TURNS = 8, 2000

# Each registered name's parameters and their defaults. `dicefort` is any game, from `load`.
_PARAMETERS: dict[str, dict[str, Any]] = {
    **{f"dicefort_{name}": dict(hooks_of(name).openspiel) for name in BUILT_IN},
    "dicefort": {"recipe": ""},
}


def load(
    game: Game | str, position: object = None, max_turns: int | None = DEFAULT_MAX_TURNS
) -> SpielGame:
    """Return `game`, a `Game` or a name, as an OpenSpiel game. Its dice must be fair.

    Games begin at `position`, a dict such as `State.position` gives, or by default with the opening
    roll. They end after `max_turns` turns, or never if that is None.
    """
    game = as_game(game)
    start = None if position is None else game.from_position(position).position()
    recipe = _quoted([game.name, game.options, start])
    limit = _LONGEST if max_turns is None else max_turns
    return SpielGame("dicefort", {"recipe": recipe, "max_turns": limit})


class SpielGame(pyspiel.Game):  # type: ignore[misc]
    """A game as OpenSpiel takes it, from `load` or `pyspiel.load_game`. `game` is our `Game`.

    All reward comes at the end, and reaching the turn limit is an ending too.
    """

    def __init__(self, name: str, params: dict[str, Any] | None = None) -> None:
        params = _defaults(name) | (params or {})
        game, position = _game_and_position(name, params)
        game.require_fair_dice("OpenSpiel")
        # A file is written out: its path may not fit in a game string, and the file may change.
        for key in params.keys() & game.options.keys():
            if isinstance(game.options[key], Mapping | list):
                params[key] = _quoted(game.options[key])
        max_turns = whole_number("max_turns", params["max_turns"], 1, _LONGEST)
        start = game.started() if position is None else game.from_position(position).array
        longest = _NODES_PER_TURN * max_turns + _NODES_BEFORE_TURNS
        self.game, self.setting = game, _Setting(game, start, max_turns, longest)
        # With more sides, those that are out when a game is truncated have paid nobody.
        is_zero_sum = game.num_sides == 2
        lowest, highest = (-1.0, 1.0) if position is None else _utility_bounds(game, start)
        info = pyspiel.GameInfo(
            num_distinct_actions=game.num_actions,
            max_chance_outcomes=max(game.most_faces, 0 if game.name in BUILT_IN else MAX_FACES),
            num_players=game.num_players,
            min_utility=lowest,
            max_utility=highest,
            utility_sum=0.0 if is_zero_sum else None,
            max_game_length=longest,
        )
        super().__init__(_game_type(name, is_zero_sum), info, params)

    def new_initial_state(self) -> SpielState:
        """Return the `SpielState` in which a game begins."""
        return SpielState(self, self.setting.start)

    def state_at(self, state: State) -> SpielState:
        """Return our `state` as a `SpielState`, which has no history."""
        made = SpielState(self, self.game.check_state(state).array)
        made.origin = str(made)
        return made

    def make_py_observer(self, iig_obs_type: Any = None, params: Any = None) -> _Observer:
        """Return OpenSpiel's observer of the type `iig_obs_type`. It takes no `params`."""
        if params:
            raise InputError(f"observations take no parameters, but were given {params}")
        return _Observer(self.game, bool(iig_obs_type and iig_obs_type.perfect_recall))

    def __reduce__(self) -> tuple[Any, ...]:
        """OpenSpiel's own pickling drops a Python game's attributes."""
        return SpielGame, (self.get_type().short_name, self.get_parameters())


class _Setting(NamedTuple):
    game: Game
    start: Ints
    max_turns: int
    longest: int

    def __deepcopy__(self, memo: object) -> _Setting:
        """OpenSpiel clones a state by copying all its attributes."""
        return self


class SpielState(pyspiel.State):  # type: ignore[misc]
    """A state for OpenSpiel. Its actions are ours, and chance outcome `i` is the face `i + 1`."""

    origin = ""
    """The position at which the history begins, unless that is the game's own start."""

    def __init__(self, game: SpielGame, array: Ints) -> None:
        super().__init__(game)
        self._setting, self._turns, self._nodes = game.setting, 0, 0
        self._move_to(array)

    @property
    def game_state(self) -> State:
        """Our `State`. A chance node has none."""
        if self._array[DIE]:
            raise InputError("a die must land first: this is a chance node")
        return State(self._setting.game, self._array)

    @property
    def _array(self) -> Ints:
        return np.frombuffer(self._bytes, np.int64)

    def _move_to(self, array: Ints) -> None:
        setting = self._setting
        self._bytes, self._player = array.tobytes(), _CHANCE if array[DIE] else int(array[MOVER])
        is_done = not array[DIE] and (array[MOVER] == NOBODY or self._turns >= setting.max_turns)
        if is_done or self._nodes >= setting.longest:
            self._player = _TERMINAL

    def current_player(self) -> int:
        """Return the mover's seat, or OpenSpiel's id for chance or for a terminal state."""
        return self._player

    def is_terminal(self) -> bool:
        """Return whether the game is over, or has reached the turn limit."""
        return self._player == _TERMINAL

    def chance_outcomes(self) -> list[tuple[int, float]]:
        """Return an (outcome, probability) pair for each face of the waiting die."""
        faces = int(self._array[DIE])
        return [(face, 1 / faces) for face in range(faces)]

    def returns(self) -> list[float]:
        """Return each seat's reward since the game began. All are 0 until it has ended."""
        game, start = self._setting[:2]
        if not self.is_terminal():
            return [0.0] * game.num_players
        now, before = game.returns(np.array([self._array, start]))
        returns: list[float] = (now - before).tolist()
        return returns

    def _legal_actions(self, player: int) -> list[int]:
        return self.game_state.legal_actions()

    def _apply_action(self, action: int) -> None:
        game, array = self._setting.game, self._array.copy()
        if self.is_terminal():
            raise IllegalActionError("the game is over, so no action is legal")
        if array[DIE]:
            face = 1 + whole_number("a chance outcome", action, 0, int(array[DIE]) - 1)
            game.kernels.land(game.config, array, face, game.new_scratch())
        elif game.masks(array[None])[0, game.check_action(action)]:
            self._turns += game.kernels.play(game.config, array, action, 0)
        else:
            raise IllegalActionError(game.why_illegal(array, action))
        self._nodes += 1
        self._move_to(game.seal(array))

    def _action_to_string(self, player: int, action: int) -> str:
        if player == _CHANCE:
            return f"roll {action + 1}"
        return self._setting.game.describe_in(self._array, action)

    def __reduce__(self) -> tuple[Any, ...]:
        return _read_state, (self.get_game(), self.serialize())

    def __str__(self) -> str:
        """The position alone, so that algorithms keyed by text merge transpositions."""
        if self._array[DIE]:
            return f"rolling {self._array[:-1].tolist()}"
        return json.dumps(self.game_state.position())


class _Observer:
    """OpenSpiel's `PyObserver`. With perfect recall a view is the whole history, as text."""

    def __init__(self, game: Game, recalls: bool) -> None:
        self._game, self._recalls = game, recalls
        self.tensor = None if recalls else np.zeros(game.observation_size, np.float32)
        self.dict = {} if recalls else {"observation": self.tensor}

    def set_from(self, state: SpielState, player: int) -> None:
        if self.tensor is not None:
            self.tensor[:] = self._game.observations(state._array[None], np.array([player]))[0]

    def string_from(self, state: SpielState, player: int) -> str:
        return state.origin + str(state.history_str()) if self._recalls else str(state)


class BotPlayer:
    """An agent that plays OpenSpiel's bots, wherever one of our agents can play.

    `spiel_game` is the OpenSpiel game that the bots were made for. `bot` is a list or dict with a
    bot for each seat, a function from a seat to its bot, or one bot that can play any seat. The
    bots are shown no history.
    """

    def __init__(self, bot: Any, spiel_game: SpielGame) -> None:
        self.bot, self.spiel_game, self.game = bot, spiel_game, spiel_game.game
        seats = range(self.game.num_players)
        if isinstance(bot, Sequence):
            self._bots = dict(enumerate(list_of("a list of bots", list(bot), len(seats))))
        elif isinstance(bot, Mapping) and bot:
            self._bots = {self.game.check_seat(seat): each for seat, each in bot.items()}
        else:
            makes_bots = callable(bot) and not hasattr(bot, "step")
            self._bots = {seat: bot(seat) if makes_bots else bot for seat in seats}
        for each in self._bots.values():
            _check_bot(each)
        self.name = type(next(iter(self._bots.values()))).__name__

    def choose(self, state: State) -> int:
        """Return the action that the mover's bot plays in `state`."""
        seat, theirs = int(state.array[MOVER]), self.spiel_game.state_at(state)
        if (bot := self._bots.get(seat)) is None:
            raise InputError(f"seat {seat} has no bot. {_REMEDY}")
        _restart(bot, theirs)
        if not _plays_mover(bot, theirs):
            raise InputError(f"seat {seat} was given a bot that plays another seat. {_REMEDY}")
        return int(bot.step(theirs))


def _check_bot(bot: Any) -> None:
    if not hasattr(bot, "step"):
        raise InputError(f"an OpenSpiel bot has a step method, which {type(bot).__name__} lacks")
    if isinstance(bot, pyspiel.MCTSBot | pyspiel.ISMCTSBot):
        raise InputError(
            "OpenSpiel's C++ search crashes on a game written in Python: "
            "use open_spiel.python.algorithms.mcts.MCTSBot"
        )


def _restart(bot: Any, state: SpielState) -> None:
    """A bot that follows the game must be told of the jump, if it has a way to be."""
    inherited = pyspiel.Bot.restart_at
    if type(bot) is pyspiel.Bot or getattr(type(bot), "restart_at", inherited) is not inherited:
        with suppress(pyspiel.SpielError, NotImplementedError):
            bot.restart_at(state)


def _plays_mover(bot: Any, state: SpielState) -> bool:
    """A C++ bot does not say its seat. In another its policy is empty, and `step` would crash."""
    if type(bot) is pyspiel.Bot and bot.provides_policy():
        try:
            return bool(bot.get_policy(state))
        except pyspiel.SpielError:
            return False
    seat = bot.player_id() if callable(getattr(bot, "player_id", None)) else NOBODY
    return bool(seat < 0 or seat == state.current_player())


def _utility_bounds(game: Game, start: Ints) -> tuple[float, float]:
    """A position may stake more than an opening does. Nobody wins more than the rest can lose."""
    seats = np.arange(game.num_players)
    defeats = np.tile(start, (len(seats), 1))
    defeats[:, MOVER], defeats[:, OUT] = NOBODY, 1 << seats
    losses, before = -game.returns(game.seal(defeats)).diagonal(), game.returns(start[None])[0]
    highest = losses.sum() - losses.min() if losses.max() > 1 else 1.0
    return float(-max(losses.max(), 1) - before.max()), float(highest - before.min())


def _read_state(game: SpielGame, text: str) -> Any:
    return game.deserialize_state(text)


def _quoted(value: object) -> str:
    """JSON without the commas, brackets and equals signs that part OpenSpiel's game strings."""
    return quote(json.dumps(value), safe="")


def _defaults(name: str) -> dict[str, Any]:
    return _PARAMETERS[name] | {"max_turns": DEFAULT_MAX_TURNS}


def _game_and_position(name: str, params: dict[str, Any]) -> tuple[Game, object]:
    if name == "dicefort":
        recipe = unquote(params["recipe"])
        game, options, position = json.loads(recipe) if recipe else (DEFAULT_GAME, {}, None)
        return make_game(game, **options), position
    options = {
        "num_players" if key == "players" else key: params[key]
        for key, default in _PARAMETERS[name].items()
        if params[key] != default
    }
    for key, value in options.items():
        if isinstance(value, str) and value.startswith((quote('{"'), quote("["))):
            options[key] = json.loads(unquote(value))
    return make_game(name.removeprefix("dicefort_"), **options), None


def _game_type(name: str, is_zero_sum: bool = True) -> Any:
    kinds = pyspiel.GameType
    return kinds(
        short_name=name,
        long_name=name.replace("_", " ").title(),
        dynamics=kinds.Dynamics.SEQUENTIAL,
        chance_mode=kinds.ChanceMode.EXPLICIT_STOCHASTIC,
        information=kinds.Information.PERFECT_INFORMATION,
        utility=kinds.Utility.ZERO_SUM if is_zero_sum else kinds.Utility.GENERAL_SUM,
        reward_model=kinds.RewardModel.TERMINAL,
        max_num_players=6,
        min_num_players=2,
        provides_information_state_string=True,
        provides_information_state_tensor=False,
        provides_observation_string=True,
        provides_observation_tensor=True,
        parameter_specification=_defaults(name),
    )


def _register(name: str) -> None:
    # OpenSpiel drops its factories after Python has shut down, which only a class survives.
    class Registered(SpielGame):
        def __init__(self, params: dict[str, Any] | None = None) -> None:
            super().__init__(name, params)

    pyspiel.register_game(_game_type(name), Registered)


for _name in _PARAMETERS:
    _register(_name)
