"""The game tree for many states at once: what search, solvers and luck adjustment build on.

States are rows of an integer array, as `State.array` and `Batch.states` give them. Dice count
as fair here, so callers that promise exact chances must call `Game.require_fair_dice` first.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from dicefort.envs.engine.rules import MOVER
from dicefort.envs.engine.tree_kernels import (
    EMPTY,
    OUT_OF_ROOM,
    count_moves,
    find_copies,
    list_moves,
    tree_kernels,
)
from dicefort.support.arrays import Doubles, Ints
from dicefort.support.errors import InputError

if TYPE_CHECKING:
    from dicefort.envs.core.game import Game

_STACK_SIZE = 256
_USUAL_OUTCOMES = 10
_MOST_OUTCOMES = 10_000


class Moves:
    """Every legal action of `states`. Those of state `i` are `starts[i]:starts[i + 1]`."""

    def __init__(self, game: Game, states: Ints) -> None:
        self.game = game
        self.states = game.as_rows(states)
        self.starts: Ints = np.empty(len(states) + 1, np.int64)
        count_moves(game.config, self.states, self.starts)
        self.parents: Ints = np.empty(self.starts[-1], np.int64)
        self.actions: Ints = np.empty_like(self.parents)
        list_moves(game.config, self.states, self.starts, self.parents, self.actions)

    def __len__(self) -> int:
        return len(self.actions)

    @property
    def movers(self) -> Ints:
        """The seat that makes each move."""
        movers: Ints = self.states[self.parents, MOVER]
        return movers

    @cached_property
    def afterstates(self) -> Ints:
        """The state after each move, before any die lands."""
        return _play(self.game, self.states[self.parents], self.actions)

    def best(self, scores: Doubles) -> Ints:
        """The index of each state's first move with the highest score. None may be over."""
        highest = np.maximum.reduceat(scores, self.starts[:-1])
        candidates = np.where(scores == highest[self.parents], np.arange(len(self)), len(self))
        return np.minimum.reduceat(candidates, self.starts[:-1])

    def by_action(self, scores: Doubles, illegal: float) -> Doubles:
        """Spread one number a move into a (states, actions) table."""
        table = np.full((len(self.states), self.game.num_actions), illegal)
        table[self.parents, self.actions] = scores
        return table


@dataclass(frozen=True)
class Outcomes:
    """The ways dice can fall: parent `i` leads to `states[children[k]]` with `chances[k]`,
    for `k` in `starts[i]:starts[i + 1]`. `states` are distinct; a parent may list one twice.
    """

    states: Ints
    starts: Ints
    children: Ints
    chances: Doubles

    def expectation(self, values: Doubles) -> Doubles:
        """Average (states, seats) values into (parents, seats)."""
        weighted = values[self.children] * self.chances[:, None]
        return np.add.reduceat(weighted, self.starts[:-1], axis=0)


def afterstates(game: Game, states: Ints, actions: Ints) -> Ints:
    """Copies of `states` with one legal action played in each, before any die lands."""
    return _play(game, game.as_rows(states).copy(), np.ascontiguousarray(actions, np.int64))


def _play(game: Game, states: Ints, actions: Ints) -> Ints:
    tree_kernels(game.rules).play(game.config, states, actions)
    return game.seal(states)


def distinct_rows(rows: Ints) -> tuple[Ints, Ints]:
    """`firsts`, `copies`: `rows[firsts]` are distinct, and `rows[firsts][copies]` is `rows`."""
    firsts, copies = np.empty((2, len(rows)), np.int64)
    slots = np.full(2 << len(rows).bit_length(), EMPTY)
    return firsts[: find_copies(rows, slots, firsts, copies)], copies


def roll_every_way(game: Game, rolling: Ints) -> Outcomes:
    """The decisions and endings that afterstates lead to."""
    rolling = game.as_rows(rolling)
    stack = np.empty((_STACK_SIZE, game.state_size), np.int64)
    starts = np.empty(len(rolling) + 1, np.int64)
    room = _USUAL_OUTCOMES * (len(rolling) + 4)
    while room <= _MOST_OUTCOMES * (len(rolling) + 4):
        slots = np.full(2 << room.bit_length(), EMPTY)
        settled = np.empty((room, game.state_size), np.int64)
        children, chances = np.empty(room, np.int64), np.empty(room)
        distinct = tree_kernels(game.rules).roll(
            game.config,
            rolling,
            stack,
            np.empty(_STACK_SIZE),
            game.new_scratch(),
            slots,
            settled,
            starts,
            children,
            chances,
        )
        if distinct != OUT_OF_ROOM:
            listed, states = starts[-1], game.seal(settled[:distinct])
            return Outcomes(states, starts, children[:listed], chances[:listed])
        room *= 4
    raise InputError(f"the dice of {game} can fall in too many ways to list")
