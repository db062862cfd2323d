"""Kernels that grow the game tree by one layer: all moves, or all ways the dice can fall."""

import functools
from collections.abc import Callable
from typing import NamedTuple

from dicefort.envs.engine.checksums import UNSEALED
from dicefort.envs.engine.compile import kernel, rule
from dicefort.envs.engine.dice import branch
from dicefort.envs.engine.rules import DIE, Rules, copy_state, count_legal, nth_legal, same_state
from dicefort.support.arrays import Doubles, Ints

EMPTY = -1
OUT_OF_ROOM = -1


@rule
def _slot_for(state: Ints, known: Ints, slots: Ints) -> int:
    """The hash slot that points at `state` among `known`, or the empty one where it belongs."""
    digest = 0
    for word in range(len(state)):
        digest ^= branch(state[word], word)
    slot = digest & (len(slots) - 1)
    while slots[slot] != EMPTY and not same_state(known[slots[slot]], state):
        slot = (slot + 1) & (len(slots) - 1)
    return slot


@kernel
def find_copies(rows: Ints, slots: Ints, firsts: Ints, copies: Ints) -> int:
    """Fill in the result of `distinct_rows`; return how many rows are distinct."""
    distinct = 0
    for index in range(len(rows)):
        slot = _slot_for(rows[index], rows, slots)
        if slots[slot] == EMPTY:
            slots[slot] = firsts[distinct] = index
            copies[index] = distinct
            distinct += 1
        else:
            copies[index] = copies[slots[slot]]
    return distinct


@kernel
def count_moves(config: Ints, states: Ints, starts: Ints) -> None:
    starts[0] = 0
    for index in range(len(states)):
        starts[index + 1] = starts[index] + count_legal(config, states[index])


@kernel
def list_moves(config: Ints, states: Ints, starts: Ints, parents: Ints, actions: Ints) -> None:
    for index in range(len(states)):
        for move in range(starts[index], starts[index + 1]):
            parents[move] = index
            actions[move] = nth_legal(config, states[index], move - starts[index])


class TreeKernels(NamedTuple):
    play: Callable[[Ints, Ints, Ints], None]
    roll: Callable[..., int]


@functools.cache
def tree_kernels(rules: Rules) -> TreeKernels:
    play, land = rules.play, rules.land

    @kernel
    def play_moves(config: Ints, states: Ints, actions: Ints) -> None:
        for index in range(len(states)):
            play(config, states[index], actions[index], 0)

    @kernel
    def roll_every_way(
        config: Ints,
        rolling: Ints,
        stack: Ints,
        stack_chances: Doubles,
        scratch: Ints,
        slots: Ints,
        settled: Ints,
        starts: Ints,
        children: Ints,
        chances: Doubles,
    ) -> int:
        """Fill in `Outcomes` depth first; return how many distinct states there are."""
        distinct = listed = 0
        for parent in range(len(rolling)):
            starts[parent] = listed
            copy_state(rolling[parent], stack[0])
            stack[0, -1] = UNSEALED  # Or equal outcomes of two parents would differ.
            stack_chances[0] = 1.0
            top = 0
            while top >= 0:
                faces = stack[top, DIE]
                if top + faces > len(stack) or listed == len(children):
                    return OUT_OF_ROOM
                if faces:
                    for above in range(faces - 1, -1, -1):
                        copy_state(stack[top], stack[top + above])
                        stack_chances[top + above] = stack_chances[top] / faces
                        land(config, stack[top + above], faces - above, scratch)
                    top += faces - 1
                    continue
                slot = _slot_for(stack[top], settled, slots)
                if slots[slot] == EMPTY:
                    slots[slot] = distinct
                    copy_state(stack[top], settled[distinct])
                    distinct += 1
                children[listed] = slots[slot]
                chances[listed] = stack_chances[top]
                listed += 1
                top -= 1
        starts[len(rolling)] = listed
        return distinct

    return TreeKernels(play_moves, roll_every_way)
