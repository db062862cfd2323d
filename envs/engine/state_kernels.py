"""Kernels behind `Game` and `State`: single moves and dice, and views of many states."""

import functools
from collections.abc import Callable
from typing import NamedTuple

from dicefort.envs.engine.compile import kernel
from dicefort.envs.engine.dice import branch
from dicefort.envs.engine.rules import Rules, random_legal
from dicefort.envs.engine.stepping import DICE_BRANCH, HIDDEN_BRANCH, stepping, write_mask
from dicefort.support.arrays import Doubles, Floats, Ints, Masks


class StateKernels(NamedTuple):
    start: Callable[[Ints, Ints, int], None]
    play: Callable[[Ints, Ints, int, int], int]
    draw: Callable[[Ints, Ints, int, int], int]
    land: Callable[[Ints, Ints, int, Ints], None]
    forfeit: Callable[[Ints, Ints], None]
    payoffs: Callable[[Ints, Ints, Doubles], None]
    observe: Callable[[Ints, Ints, Ints, Floats], None]


@functools.cache
def state_kernels(rules: Rules) -> StateKernels:
    """Each takes a decision's key and branches it as `stepping` does, so replays match a batch."""
    start, play, land, forfeit, payoff, _, draw = rules
    write_observation = stepping(rules).write_observation

    @kernel
    def start_one(config: Ints, state: Ints, key: int) -> None:
        start(config, state, branch(key, HIDDEN_BRANCH))

    @kernel
    def play_one(config: Ints, state: Ints, action: int, key: int) -> int:
        return play(config, state, action, branch(key, HIDDEN_BRANCH))

    @kernel
    def draw_one(config: Ints, state: Ints, key: int, rolled: int) -> int:
        return draw(config, state, branch(branch(key, DICE_BRANCH), rolled))

    @kernel
    def land_one(config: Ints, state: Ints, face: int, scratch: Ints) -> None:
        land(config, state, face, scratch)

    @kernel
    def forfeit_one(config: Ints, state: Ints) -> None:
        forfeit(config, state)

    @kernel
    def write_payoffs(config: Ints, states: Ints, out: Doubles) -> None:
        for index in range(len(states)):
            for seat in range(out.shape[1]):
                out[index, seat] = payoff(config, states[index], seat)

    @kernel
    def write_observations(config: Ints, states: Ints, seats: Ints, out: Floats) -> None:
        for index in range(len(states)):
            write_observation(config, states[index], seats[index], out[index])

    return StateKernels(
        start_one, play_one, draw_one, land_one, forfeit_one, write_payoffs, write_observations
    )


@kernel
def write_masks(config: Ints, states: Ints, out: Masks) -> None:
    for index in range(len(states)):
        write_mask(config, states[index], out[index])


@kernel
def pick_legal(config: Ints, states: Ints, keys: Ints, actions: Ints) -> None:
    for index in range(len(states)):
        actions[index] = random_legal(config, states[index], keys[index])
