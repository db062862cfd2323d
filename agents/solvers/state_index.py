"""Numbering states in the order in which they are met."""

import json

import numpy as np

from dicefort.envs.core.game import Game
from dicefort.envs.engine.compile import kernel
from dicefort.envs.engine.dice import branch
from dicefort.envs.engine.rules import copy_state, same_state
from dicefort.envs.engine.tree_kernels import EMPTY
from dicefort.support.arrays import Ints
from dicefort.support.errors import InputError


class StateIndex:
    """A hash table from sealed states to their numbers."""

    def __init__(self, game: Game) -> None:
        self.game, self._count = game, 0
        self._known = np.empty((0, game.state_size), np.int64)
        self._slots = np.full(1, EMPTY)

    def __len__(self) -> int:
        return self._count

    @property
    def rows(self) -> Ints:
        """The states, by number."""
        return self._known[: self._count]

    def add(self, states: Ints) -> Ints:
        """The states' numbers. Those not met before get the next ones."""
        if (needed := self._count + len(states)) > len(self._known):
            known, room = self.rows, 2 << needed.bit_length()
            self._known = np.empty((room, self.game.state_size), np.int64)
            self._slots, self._count = np.full(2 * room, EMPTY), 0
            self.add(known)
        numbers = np.empty(len(states), np.int64)
        self._count = _number(states, self._known, self._slots, self._count, True, numbers)
        return numbers

    def find(self, states: Ints) -> Ints:
        numbers = np.empty(len(states), np.int64)
        _number(states, self._known, self._slots, self._count, False, numbers)
        if (numbers == EMPTY).any():
            raise unreachable(self.game, states[numbers.argmin()])
        return numbers


def unreachable(game: Game, state: Ints) -> InputError:
    position = json.dumps(game.write_position(state))
    return InputError(f"no game reaches the position {position}, so it was not solved")


@kernel
def _number(states: Ints, known: Ints, slots: Ints, count: int, adds: bool, numbers: Ints) -> int:
    for index in range(len(states)):
        state = states[index]
        slot = branch(state[-1], 0) & (len(slots) - 1)
        while slots[slot] != EMPTY and not same_state(known[slots[slot]], state):
            slot = (slot + 1) & (len(slots) - 1)
        if adds and slots[slot] == EMPTY:
            copy_state(state, known[count])
            slots[slot] = count
            count += 1
        numbers[index] = slots[slot]
    return count
