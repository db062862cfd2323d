"""A batched model of a game, for planners and learners that look ahead."""

from __future__ import annotations

import functools
import zlib
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from dicefort.envs.core.batch_base import MAX_GAMES, as_array, integers
from dicefort.envs.core.state import State
from dicefort.envs.core.tree import afterstates, roll_every_way
from dicefort.envs.engine.batch_kernels import count_illegal
from dicefort.envs.engine.compile import kernel, rule
from dicefort.envs.engine.dice import branch, draw_keys
from dicefort.envs.engine.rules import MOVER, NOBODY, Rules, copy_state
from dicefort.envs.engine.stepping import HIDDEN_BRANCH, stepping
from dicefort.support.arrays import Doubles, Flags, Floats, Ints, Masks
from dicefort.support.checks import IllegalActionError, whole_number
from dicefort.support.errors import InputError

if TYPE_CHECKING:
    from dicefort.envs.core.game import Game

_MOVES_AT_ONCE = 1024  # Their outcomes stay in the processor's cache.
_ALL_SOUND = -1


class Simulator:
    """Functions of many states at once. It keeps nothing between calls, and has no turn limit.

    States are the rows of an integer array: index, join, repeat and store them freely. Each ends
    with a checksum, since the rules check no bounds and an altered state could crash them.
    Nothing in a row is hidden from the players: `step` deals loaded dice afresh.
    """

    def __init__(self, game: Game) -> None:
        self.game = game
        self._salt = zlib.crc32(game.name_and_options.encode())

    def new(self, count: int, rng: np.random.Generator) -> Ints:
        """The first decisions of `count` new games."""
        game = self.game
        keys = draw_keys(rng, whole_number("the number of states", count, 0, MAX_GAMES))
        arrays = np.zeros((len(keys), game.state_size), np.int64)
        _kernels(game.rules)[0](game.config, arrays, keys, game.new_scratch())
        return self.pack(arrays)

    def stack(self, states: Iterable[State]) -> Ints:
        arrays = [self.game.check_state(state).array for state in states]
        return self.pack(np.array(arrays, np.int64).reshape(len(arrays), self.game.state_size))

    def state(self, row: ArrayLike) -> State:
        if (array := as_array("a state", row)).ndim != 1:
            raise InputError(f"state takes one row, such as states[0], not shape {array.shape}")
        return State(self.game, self.unpack(array[None])[0])

    def observations(self, states: Ints, seats: ArrayLike | None = None) -> Floats:
        """What `seats` see; by default the movers, and seat 0 where the game is over."""
        arrays = self.unpack(states)
        viewers = None if seats is None else integers("seats", seats, len(arrays))
        return self.game.observations(arrays, viewers)

    def masks(self, states: Ints) -> Masks:
        return self.game.masks(self.unpack(states))

    def to_move(self, states: Ints) -> Ints:
        """Each state's mover, or -1 where the game is over."""
        return self.unpack(states)[:, MOVER].copy()

    def returns(self, states: Ints) -> Doubles:
        """Each seat's reward so far."""
        return self.game.returns(self.unpack(states))

    def step(
        self, states: Ints, actions: ArrayLike, rng: np.random.Generator
    ) -> tuple[Ints, Doubles, Flags]:
        """Play a move in each state and roll: the new states, each seat's reward, which ended."""
        game = self.game
        arrays, actions = self._check_moves(states, actions)
        keys, before = draw_keys(rng, len(arrays)), game.returns(arrays)
        self.count(len(arrays))
        if game.hidden_fields is not None:
            game.deal(arrays, draw_keys(rng, len(arrays)))
        _kernels(game.rules)[1](game.config, arrays, actions, keys, game.new_scratch())
        return self.pack(arrays), game.returns(arrays) - before, arrays[:, MOVER] == NOBODY

    def outcomes(self, states: Ints, actions: ArrayLike) -> tuple[Ints, Doubles, Ints]:
        """Each distinct result of each move: its parent's index, its chance, and the state."""
        self.game.require_fair_dice("listing outcomes")
        rolling = afterstates(self.game, *self._check_moves(states, actions))
        pieces = []
        for first in range(0, max(len(rolling), 1), _MOVES_AT_ONCE):
            found = roll_every_way(self.game, rolling[first : first + _MOVES_AT_ONCE])
            parents, places = np.empty_like(found.children), np.full(len(found.states), -1)
            kept = _merge(found.starts, found.children, found.chances, places, parents)
            after = self.pack(found.states).take(found.children[:kept], axis=0)
            pieces.append((first + parents[:kept], found.chances[:kept], after))
        parents, chances, after = map(np.concatenate, zip(*pieces, strict=True))
        self.count(len(after))
        return parents, chances, after

    def count(self, calls: int) -> None:
        """Told of every successor made, by `search` too. A subclass can meter them."""

    def pack(self, arrays: Ints) -> Ints:
        """Rows, from the engine's arrays: `Batch.states`, or what `Agent.actions` is given."""
        arrays = self.game.hide(self.game.as_rows(arrays))
        rows = np.empty((len(arrays), self.game.state_size + 1), np.int64)
        _seal(arrays, self._salt, rows)
        return rows

    def unpack(self, states: ArrayLike) -> Ints:
        """The engine's arrays, as a new copy, if these are rows that a simulator made."""
        width, rows = self.game.state_size + 1, as_array("states", states)
        if rows.shape[1:] != (width,) or rows.dtype != np.int64:
            raise InputError(
                f"the states of {self.game} are int64 rows of shape (count, {width}), from new, "
                f"stack, step or outcomes; not {rows.dtype} of shape {rows.shape}"
            )
        arrays = np.empty((len(rows), width - 1), np.int64)
        unsound = _unseal(np.require(rows, requirements=["C", "A", "W"]), self._salt, arrays)
        if unsound != _ALL_SOUND:
            raise InputError(f"state {unsound} was altered, or is not a state of this {self.game}")
        return arrays

    def _check_moves(self, states: Ints, given: ArrayLike) -> tuple[Ints, Ints]:
        game, arrays = self.game, self.unpack(states)
        actions, rows = integers("actions", given, len(arrays)), np.arange(len(arrays))
        if count_illegal(game.config, arrays, game.num_actions, rows, actions):
            for action in (actions.min(), actions.max()):
                game.check_action(int(action))
            row = int(game.masks(arrays)[rows, actions].argmin())
            if arrays[row, MOVER] == NOBODY:
                raise IllegalActionError(f"state {row}: the game is over, so no action is legal")
            raise IllegalActionError(f"state {row}: {game.why_illegal(arrays[row], actions[row])}")
        return arrays, actions


def checksums(arrays: Ints) -> Ints:
    """A key for each state."""
    rows = np.empty((len(arrays), arrays.shape[1] + 1), np.int64)
    _seal(arrays, 0, rows)
    return rows[:, -1].copy()


@rule
def checksum(array: Ints, salt: int) -> int:
    digest = 0
    for word in range(len(array)):
        digest ^= branch(array[word], salt + word)
    return digest


@kernel
def _seal(arrays: Ints, salt: int, rows: Ints) -> None:
    for index in range(len(arrays)):
        copy_state(arrays[index], rows[index])
        rows[index, -1] = checksum(arrays[index], salt)


@kernel
def _unseal(rows: Ints, salt: int, arrays: Ints) -> int:
    """Return the first row whose checksum is wrong."""
    for index in range(len(rows)):
        copy_state(rows[index, :-1], arrays[index])
        if rows[index, -1] != checksum(arrays[index], salt):
            return index
    return _ALL_SOUND


@kernel
def _merge(starts: Ints, children: Ints, chances: Doubles, places: Ints, parents: Ints) -> int:
    """Close up the lists so that no parent has a child twice; return their new length."""
    kept = 0
    for parent in range(len(starts) - 1):
        first = kept
        for entry in range(starts[parent], starts[parent + 1]):
            child = children[entry]
            if places[child] >= first:
                chances[places[child]] += chances[entry]
            else:
                children[kept], chances[kept], parents[kept] = child, chances[entry], parent
                places[child] = kept
                kept += 1
    return kept


@functools.cache
def _kernels(rules: Rules) -> tuple[Callable[..., None], Callable[..., None]]:
    start, play, settle = rules.start, rules.play, stepping(rules).settle

    @kernel
    def open_games(config: Ints, arrays: Ints, keys: Ints, scratch: Ints) -> None:
        for index in range(len(arrays)):
            start(config, arrays[index], branch(keys[index], HIDDEN_BRANCH))
            settle(config, arrays[index], keys[index], scratch)

    @kernel
    def step_games(config: Ints, arrays: Ints, actions: Ints, keys: Ints, scratch: Ints) -> None:
        for index in range(len(arrays)):
            play(config, arrays[index], actions[index], branch(keys[index], HIDDEN_BRANCH))
            settle(config, arrays[index], keys[index], scratch)

    return open_games, step_games
