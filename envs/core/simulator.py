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
    """A model of a game that steps many states at once. `Game.simulator` makes one.

    It keeps nothing between calls, and has no turn limit. It gives states as the rows of an int64
    array, as a batch does. You may index, join and copy rows, but not edit them. Its methods take
    such rows, or a list of `State`s.

    Loaded dice are dealt afresh in every state that it gives, so it does not reveal where they lie.
    """

    def __init__(self, game: Game) -> None:
        self.game = game

    def new(self, count: int, rng: np.random.Generator) -> Ints:
        """Return the state rows of `count` new games, rolled with the NumPy generator `rng`."""
        game = self.game
        keys = draw_keys(rng, whole_number("the number of states", count, 0, MAX_GAMES))
        states = np.zeros((len(keys), game.state_size), np.int64)
        _kernels(game.rules)[0](game.config, states, keys, game.new_scratch())
        return game.hide(game.seal(states))

    def stack(self, states: Iterable[State]) -> Ints:
        """Return the rows of `states`, an iterable of `State`s."""
        return self.pack([self.game.check_state(state) for state in states])

    def state(self, row: ArrayLike) -> State:
        """Return the `State` of a single `row`, such as `states[0]`."""
        return State(self.game, self.pack([State(self.game, row)])[0])

    def observations(self, states: Rows, seats: ArrayLike | None = None) -> Floats:
        """Return what is seen in `states`, as a float32 array of shape (states, observation_size).

        `seats` has the observer's seat for each state. By default that is the mover, or seat 0
        where the game is over.
        """
        return self.game.observations(states, seats)

    def masks(self, states: Rows) -> Masks:
        """Return the legal actions of `states`, as an int8 array of shape (states, num_actions)."""
        return self.game.masks(states)

    def to_move(self, states: Rows) -> Ints:
        """Return the mover's seat in each of `states`, or -1 where the game is over."""
        return self.game.as_rows(states)[:, MOVER].copy()

    def returns(self, states: Rows) -> Doubles:
        """Return each seat's reward so far in `states`, with shape (states, num_players)."""
        return self.game.returns(states)

    def step(
        self, states: Rows, actions: ArrayLike, rng: np.random.Generator
    ) -> tuple[Ints, Doubles, Flags]:
        """Play one of `actions` in each of `states`, and roll with the NumPy generator `rng`.

        Return `(after, rewards, ended)`. `after` has the new state rows. `rewards` has shape
        (states, num_players), with what the step paid each seat. `ended` has a boolean for each
        state. An illegal action raises an `InputError`.
        """
        game = self.game
        after, actions = self._check_moves(states, actions)
        keys, rewards = draw_keys(rng, len(after)), np.empty((len(after), game.num_players))
        self.count(len(after))
        if game.hidden_fields is not None:
            game.deal(after, draw_keys(rng, len(after)))
        _kernels(game.rules)[1](game.config, after, actions, keys, game.new_scratch(), rewards)
        return game.hide(game.seal(after)), rewards, after[:, MOVER] == NOBODY

    def outcomes(self, states: Rows, actions: ArrayLike) -> tuple[Ints, Doubles, Ints]:
        """List all that can follow from playing one of `actions` in each of `states`.

        Return `(parents, chances, after)`, each with an entry for every distinct outcome: the index
        of the state that it came from, its probability, and its state row. This is refused for
        loaded dice.
        """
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
        """Note that `calls` successor states were made, here or by `search`.

        It does nothing, unless a subclass keeps a tally.
        """

    def pack(self, states: Rows) -> Ints:
        """Return a checked copy of `states` as rows, with loaded dice dealt afresh."""
        return self.game.hide(self.unpack(states))

    def unpack(self, states: Rows) -> Ints:
        """Return a checked copy of `states` as rows."""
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
