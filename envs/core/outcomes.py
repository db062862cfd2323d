"""Listing the ways that dice can fall inside a kernel, depth first, on a stack of states."""

import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from dicefort.envs.engine.compile import rule
from dicefort.envs.engine.rules import DIE, Rules, copy_state
from dicefort.support.arrays import Doubles, Ints

TOO_MANY = -2

_STACK_SIZE = 256
_LEAST_CHANCE = 1e-12  # Dice that are rolled again and again would never run out.


class DiceStack(NamedTuple):
    states: Ints
    chances: Doubles


def new_stack(state_size: int) -> DiceStack:
    return DiceStack(np.empty((_STACK_SIZE, state_size), np.int64), np.empty(_STACK_SIZE))


@functools.cache
def settling(rules: Rules) -> Callable[[Ints, DiceStack, int, Ints], int]:
    land = rules.land

    @rule
    def settle_top(config: Ints, stack: DiceStack, top: int, scratch: Ints) -> int:
        """Replace the top state by its die's faces until it has none: the new top, or TOO_MANY."""
        while stack.states[top, DIE]:
            faces = stack.states[top, DIE]
            chance = stack.chances[top] / faces
            if top + faces > len(stack.states) or chance < _LEAST_CHANCE:
                return TOO_MANY
            for above in range(faces - 1, -1, -1):
                copy_state(stack.states[top], stack.states[top + above])
                land(config, stack.states[top + above], faces - above, scratch)
                stack.chances[top + above] = chance
            top += faces - 1
        return top

    return settle_top
