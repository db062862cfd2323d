"""The games inside JAX, with Pgx's interface. XLA calls the compiled rules, on the CPU."""

from __future__ import annotations

import dataclasses
import functools
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from dicefort.envs.core.batch_base import check_limits
from dicefort.envs.core.game import Game
from dicefort.envs.core.state import Rows, State
from dicefort.envs.drawing.output import svg_grid
from dicefort.envs.engine.compile import c_function, fingerprint
from dicefort.envs.engine.rules import MOVER, Rules
from dicefort.envs.engine.xla_ffi import check_header
from dicefort.envs.engine.xla_handler import (
    BEGIN,
    STEP,
    STEP_AND_RESET,
    VIEW,
    Progress,
    View,
    xla_handler,
)
from dicefort.support.arrays import Ints
from dicefort.support.checks import import_extra, true_or_false
from dicefort.support.errors import InputError
from dicefort.support.outputs import Output

if TYPE_CHECKING:
    import jax
else:
    jax = import_extra("jax", "jax")

_ONE_GAME = "Use jax.vmap for many games"
_NO_KEY = np.zeros(1, np.uint32)


@dataclasses.dataclass(frozen=True)
class JaxState:
    """One game as a pytree, with Pgx's fields. Under `vmap`, each has a leading axis of games.

    - `current_player` is the mover's seat, or 0 once the game is over.
    - `observation` is what that seat sees, as float32 of shape (observation_size,).
    - `rewards` is what the last step paid each seat, of shape (num_players,).
    - `terminated` says that the game is over, and `truncated` that it reached the turn limit.
    - `legal_action_mask` is boolean, of shape (num_actions,). It is all true once the game has
      terminated.
    """

    current_player: jax.Array
    observation: jax.Array
    rewards: jax.Array
    terminated: jax.Array
    truncated: jax.Array
    legal_action_mask: jax.Array
    _step_count: jax.Array
    _turns: jax.Array
    _words: jax.Array
    _game: Game = dataclasses.field(metadata={"static": True})

    def replace(self, **changes: Any) -> JaxState:
        """Return a copy with the `changes`, which give new values by field name."""
        return dataclasses.replace(self, **changes)

    @property
    def env_id(self) -> str:
        """The name of the game."""
        return self._game.name

    @property
    def states(self) -> Ints:
        """Each game's state row, for agents, solvers and simulators. Use it outside `jit`."""
        words = np.array(self._words, order="C").view(np.int64)
        return self._game.hide(self._game.as_rows(words.reshape(-1, words.shape[-1])))

    @property
    def game_state(self) -> State:
        """The `State` of a single game. Use it outside `jit`."""
        if self._words.ndim != 1:
            raise InputError("game_state is for one game; `states` has a row for each of many")
        return State(self._game, self.states[0])

    def to_svg(self) -> str:
        """Return a picture of the game, or of all the games side by side, as SVG text."""
        return svg_grid([State(self._game, row) for row in self.states])

    def save_svg(self, filename: str | os.PathLike[str], *, force: bool = False) -> None:
        """Write the picture that `to_svg` gives to `filename`.

        Without `force`, it replaces only a file that it wrote itself and that is unchanged.
        """
        Output("save_svg", force).write({Path(filename): self.to_svg().encode()})


jax.tree_util.register_dataclass(JaxState)


class JaxEnv:
    """A game as pure functions, for `jit`, `vmap` and `scan`. `make_jax_env` makes one.

    Each method is for one game, so use `jax.vmap` for many. As in Pgx, the env has `id`, `version`,
    `num_players`, `num_actions` and `observation_shape`.
    """

    def __init__(self, game: Game, max_turns: int | None, auto_reset: bool) -> None:
        self._game, self._max_turns = game, max_turns
        self._auto_reset = true_or_false("auto_reset", auto_reset)
        self._turn_limit = check_limits(max_turns, "forfeit")[0]
        self._target = _register(game.rules, game.known_config)[0]
        self._run = jax.jit(self._call, static_argnums=0)  # So that eager calls are traced once.
        self.id, self.version = game.name, f"v{game.observation_version}"
        self.num_players, self.num_actions = game.num_players, game.num_actions
        self.observation_shape = (game.observation_size,)

    @property
    def game(self) -> Game:
        """The `Game` that this env plays."""
        return self._game

    @property
    def max_turns(self) -> int | None:
        """The number of turns after which a game is truncated, or None if there is no limit."""
        return self._max_turns

    def init(self, key: jax.Array) -> JaxState:
        """Return the `JaxState` of a new game, whose opening dice come from the JAX `key`."""
        state: JaxState = self._run(BEGIN, _key_words(key), np.int32(0), ())
        return state

    def step(self, state: JaxState, action: Any, key: jax.Array | None = None) -> JaxState:
        """Play `action` in `state`, and return the `JaxState` of the next decision or the ending.

        The dice come from the JAX `key`, which is required. An action that is masked out, or
        outside the space, forfeits. A game that has terminated or been truncated stays as it is,
        with no reward. With `auto_reset`, a step that ends a game gives a new one instead, with the
        old one's rewards and flags.
        """
        operands = _key_words(key), _choice("action", action), self._progress(state)
        after: JaxState = self._run(STEP_AND_RESET if self._auto_reset else STEP, *operands)
        return after

    def observe(self, state: JaxState, player_id: Any = None) -> jax.Array:
        """Return what the seat `player_id` sees in `state`. By default, that is the mover."""
        progress = self._progress(state)
        if isinstance(player_id, int | np.integer):
            self._game.check_seat(player_id)
        seat = _choice("player_id", state.current_player if player_id is None else player_id)
        return self._run(VIEW, _NO_KEY, seat, progress).observation

    def state_at(self, states: State | Rows) -> JaxState:
        """Return the `JaxState` at `states`, with no turn yet counted towards the limit.

        One `State` gives one game. State rows, or a list of `State`s, give a batch.
        """
        if isinstance(states, State):
            one: JaxState = jax.tree.map(lambda field: field[0], self.state_at([states]))
            return one
        rows = self._game.as_rows(states)
        counts, flags = np.zeros(len(rows), np.int32), np.zeros(len(rows), np.bool_)
        progress = Progress(rows.view(np.uint32).copy(), counts, counts, flags, flags)
        movers = np.maximum(rows[:, MOVER], 0).astype(np.int32)
        many: JaxState = jax.vmap(functools.partial(self._run, VIEW, _NO_KEY))(movers, progress)
        return many

    def __reduce__(self) -> tuple[Any, ...]:
        return JaxEnv, (self._game, self._max_turns, self._auto_reset)

    def _results(self) -> tuple[Progress, View]:
        game, spec = self._game, jax.ShapeDtypeStruct
        count, flag = spec((), np.int32), spec((), np.bool_)
        return (
            Progress(spec((2 * game.state_size,), np.uint32), count, count, flag, flag),
            View(
                current_player=count,
                observation=spec((game.observation_size,), np.float32),
                rewards=spec((game.num_players,), np.float32),
                legal_action_mask=spec((game.num_actions,), np.bool_),
            ),
        )

    def _progress(self, state: JaxState) -> Progress:
        """The handler checks no shapes, so each field must be as the env made it."""
        if not isinstance(state, JaxState):
            raise InputError(
                f"expected a state from init, step or state_at, not {type(state).__name__}"
            )
        if state._game != self._game:
            raise InputError(f"this state is of another variant of {state._game} than the env's")
        fields = state._words, state._step_count, state._turns, state.terminated, state.truncated
        progress = Progress(*map(jax.numpy.asarray, fields))
        for name, field, spec in zip(Progress._fields, progress, self._results()[0], strict=True):
            if field.shape != spec.shape:
                raise InputError(
                    f"the state's {name} has shape {field.shape}, not {spec.shape}. {_ONE_GAME}"
                )
            if field.dtype != spec.dtype:
                raise InputError(f"the state's {name} must be {spec.dtype}, not {field.dtype}")
        return progress

    def _call(self, job: int, key: jax.Array, choice: jax.Array, before: Progress) -> JaxState:
        game, operands, (progress, view) = self._game, (key, choice, *before), self._results()
        results = [*progress, *view]
        if jax.sharding.get_abstract_mesh().manual_axes:
            # Under `shard_map`, a type says over which devices a value varies. So each result is
            # described by an array made from the operands, which is never computed.
            mixed: Any = sum(each.any() for each in operands)
            results = [jax.numpy.full(each.shape, mixed, each.dtype) for each in results]
        call = jax.ffi.ffi_call(self._target, results, vmap_method="broadcast_all")
        settings = np.array([job, self._turn_limit, game.scratch_size], np.int64)
        words, step_count, turns, terminated, truncated, *seen = call(
            *operands, checksum_keys=game.checksum_keys, config=game.config, settings=settings
        )
        return JaxState(
            **View(*seen)._asdict(),
            terminated=terminated,
            truncated=truncated,
            _step_count=step_count,
            _turns=turns,
            _words=words,
            _game=game,
        )


@functools.cache
def _register(rules: Rules, known: tuple[tuple[int, int], ...]) -> tuple[str, object]:
    """The handler's name in XLA, and its machine code, which this cache keeps alive."""
    check_header(Path(jax.ffi.include_dir(), "xla/ffi/api/c_api.h").read_text("utf-8"))
    handler = xla_handler(rules, known)
    compiled = c_function(handler)
    # On another device, XLA's error shows this name.
    name = f"dicefort_runs_only_on_the_cpu_{fingerprint(handler)}"
    jax.ffi.register_ffi_target(name, jax.ffi.pycapsule(compiled.address), platform="cpu")
    return name, compiled


def _key_words(key: jax.Array | None) -> jax.Array:
    if key is None:
        raise InputError("the dice come from a key: call init(key) and step(state, action, key)")
    try:
        words = jax.random.key_data(key)
    except TypeError as error:
        raise InputError(f"key must be a JAX key, such as jax.random.key(0): {error}") from None
    if words.ndim != 1:
        raise InputError(f"expected one key, not keys of shape {words.shape[:-1]}. {_ONE_GAME}")
    return words


def _choice(what: str, given: Any) -> jax.Array:
    """An int32, which is -1 if `given` does not fit in one."""
    if isinstance(given, int | np.integer) and not -(2**31) <= given < 2**31:
        given = -1  # Without x64, JAX would keep its low bits.
    number = jax.numpy.asarray(given)
    if number.dtype.kind not in "iu":
        raise InputError(f"{what} must be an integer, not {number.dtype}")
    if number.shape:
        raise InputError(f"{what} must be one integer, not of shape {number.shape}. {_ONE_GAME}")
    narrow = number.astype(np.int32)
    return narrow if number.dtype.itemsize <= 4 else jax.numpy.where(narrow == number, narrow, -1)
