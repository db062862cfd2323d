"""A batched model of a game, for planners and learners that look ahead."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from dicefort.envs.core.batch_base import MAX_GAMES, integers
from dicefort.envs.core.state import Rows, State
from dicefort.envs.core.tree import afterstates, roll_every_way
from dicefort.envs.engine.batch_kernels import count_illegal
from dicefort.envs.engine.compile import kernel
from dicefort.envs.engine.dice import branch, draw_keys
from dicefort.envs.engine.rules import MOVER, NOBODY, Rules
from dicefort.envs.engine.stepping import HIDDEN_BRANCH, stepping
from dicefort.support.arrays import Doubles, Flags, Floats, Ints, Masks
from dicefort.support.checks import IllegalActionError, whole_number

if TYPE_CHECKING:
    from dicefort.envs.core.game import Game

_MOVES_AT_ONCE = 1024  # Their outcomes stay in the processor's cache.


class Simulator:
    """Functions of many states at once. It keeps nothing between calls, and has no turn limit.

    States are the rows of an integer array, the same as a batch's: index, join, repeat and store
    them freely. Loaded dice are dealt again in all that it gives, so it tells nothing of them.
    """

    def __init__(self, game: Game) -> None:
        self.game = game

    def new(self, count: int, rng: np.random.Generator) -> Ints:
        """The first decisions of `count` new games."""
        game = self.game
        keys = draw_keys(rng, whole_number("the number of states", count, 0, MAX_GAMES))
        states = np.zeros((len(keys), game.state_size), np.int64)
        _kernels(game.rules)[0](game.config, states, keys, game.new_scratch())
        return game.hide(game.seal(states))

    def stack(self, states: Iterable[State]) -> Ints:
        return self.pack([self.game.check_state(state) for state in states])

    def state(self, row: ArrayLike) -> State:
        return State(self.game, self.pack([State(self.game, row)])[0])

    def observations(self, states: Rows, seats: ArrayLike | None = None) -> Floats:
        """What `seats` see; by default the movers, and seat 0 where the game is over."""
        return self.game.observations(states, seats)

    def masks(self, states: Rows) -> Masks:
        return self.game.masks(states)

    def to_move(self, states: Rows) -> Ints:
        """Each state's mover, or -1 where the game is over."""
        return self.game.as_rows(states)[:, MOVER].copy()

    def returns(self, states: Rows) -> Doubles:
        """Each seat's reward so far."""
        return self.game.returns(states)

    def step(
        self, states: Rows, actions: ArrayLike, rng: np.random.Generator
    ) -> tuple[Ints, Doubles, Flags]:
        """Play a move in each state and roll: the new states, each seat's reward, which ended."""
        game = self.game
        after, actions = self._check_moves(states, actions)
        keys, rewards = draw_keys(rng, len(after)), np.empty((len(after), game.num_players))
        self.count(len(after))
        if game.hidden_fields is not None:
            game.deal(after, draw_keys(rng, len(after)))
        _kernels(game.rules)[1](game.config, after, actions, keys, game.new_scratch(), rewards)
        return game.hide(game.seal(after)), rewards, after[:, MOVER] == NOBODY

    def outcomes(self, states: Rows, actions: ArrayLike) -> tuple[Ints, Doubles, Ints]:
        """Each distinct result of each move: its parent's index, its chance, and the state."""
        self.game.require_fair_dice("listing outcomes")
        rolling = afterstates(self.game, *self._check_moves(states, actions))
        pieces = []
        for first in range(0, max(len(rolling), 1), _MOVES_AT_ONCE):
            found = roll_every_way(self.game, rolling[first : first + _MOVES_AT_ONCE])
            parents, places = np.empty_like(found.children), np.full(len(found.states), -1)
            kept = _merge(found.starts, found.children, found.chances, places, parents)
            after = self.game.hide(found.states).take(found.children[:kept], axis=0)
            pieces.append((first + parents[:kept], found.chances[:kept], after))
        parents, chances, after = map(np.concatenate, zip(*pieces, strict=True))
        self.count(len(after))
        return parents, chances, after

    def count(self, calls: int) -> None:
        """Told of every successor made, by `search` too. A subclass can meter them."""

    def pack(self, states: Rows) -> Ints:
        """A checked copy, with loaded dice dealt again."""
        return self.game.hide(self.unpack(states))

    def unpack(self, states: Rows) -> Ints:
        """A checked copy."""
        return self.game.as_rows(states).copy()

    def _check_moves(self, states: Rows, given: ArrayLike) -> tuple[Ints, Ints]:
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
    start, play, payoff, settle = rules.start, rules.play, rules.payoff, stepping(rules).settle

    @kernel
    def open_games(config: Ints, arrays: Ints, keys: Ints, scratch: Ints) -> None:
        for index in range(len(arrays)):
            start(config, arrays[index], branch(keys[index], HIDDEN_BRANCH))
            settle(config, arrays[index], keys[index], scratch)

    @kernel
    def step_games(
        config: Ints, arrays: Ints, actions: Ints, keys: Ints, scratch: Ints, rewards: Doubles
    ) -> None:
        for index in range(len(arrays)):
            state, paid = arrays[index], rewards[index]
            for seat in range(len(paid)):
                paid[seat] = payoff(config, state, seat)
            play(config, state, actions[index], branch(keys[index], HIDDEN_BRANCH))
            settle(config, state, keys[index], scratch)
            for seat in range(len(paid)):
                paid[seat] = payoff(config, state, seat) - paid[seat]

    return open_games, step_games
