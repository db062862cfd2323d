"""Reset, step and observe one game of a batch. The CPU and CUDA both run these."""

import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from dicefort.envs.engine.bits import write_flags
from dicefort.envs.engine.compile import rule
from dicefort.envs.engine.dice import branch
from dicefort.envs.engine.rules import (
    DIE,
    LEGAL_AT,
    MOVER,
    NOBODY,
    PLAYERS,
    Rules,
    is_legal,
    random_legal,
)
from dicefort.support.arrays import Floats, Ints, Masks

# A game's clock: its random keys and counters. It is not in the state, so agents cannot see dice.
STREAM_KEY = 0
EPISODE = 1  # How many episodes have begun.
EPISODE_KEY = 2
DECISIONS = 3
TURNS = 4
CLOCK_SIZE = 5

# Branches of a decision's key. The opening counts as decision 0.
HIDDEN_BRANCH = 0
DICE_BRANCH = 1
RANDOM_PLAY_BRANCH = 2

# A game's status after a step.
RUNNING = 0
TERMINATED = 1
TRUNCATED = 2


@rule
def decision_key(clock: Ints) -> int:
    return branch(clock[EPISODE_KEY], clock[DECISIONS])


@rule
def begin_episode(clock: Ints) -> None:
    clock[EPISODE_KEY] = branch(clock[STREAM_KEY], clock[EPISODE])
    clock[EPISODE] += 1
    clock[DECISIONS] = 0
    clock[TURNS] = 0


@rule
def random_action(config: Ints, state: Ints, clock: Ints, attempt: int) -> int:
    return random_legal(config, state, branch(decision_key(clock), RANDOM_PLAY_BRANCH + attempt))


@rule
def write_mask(config: Ints, state: Ints, mask: Masks) -> None:
    write_flags(state, config[LEGAL_AT], mask)


class Stepping(NamedTuple):
    settle: Callable[[Ints, Ints, int, Ints], None]
    begin: Callable[[Ints, Ints, Ints, Ints], None]
    step: Callable[[Ints, Ints, Ints, int, int, Floats, Ints], int]
    write_observation: Callable[[Ints, Ints, int, Floats], None]


@functools.cache
def stepping(rules: Rules) -> Stepping:
    start, play, land, forfeit, payoff, observe, draw = rules

    @rule
    def settle(config: Ints, state: Ints, key: int, scratch: Ints) -> None:
        """Roll dice until the game is at a decision or over."""
        dice_key = branch(key, DICE_BRANCH)
        rolled = 0
        while state[DIE]:
            land(config, state, draw(config, state, branch(dice_key, rolled)), scratch)
            rolled += 1

    @rule
    def begin(config: Ints, state: Ints, clock: Ints, scratch: Ints) -> None:
        begin_episode(clock)
        for word in range(len(state)):
            state[word] = 0
        key = decision_key(clock)
        start(config, state, branch(key, HIDDEN_BRANCH))
        settle(config, state, key, scratch)

    @rule
    def step(
        config: Ints,
        state: Ints,
        clock: Ints,
        action: int,
        max_turns: int,
        rewards: Floats,
        scratch: Ints,
    ) -> int:
        """Play `action`, or forfeit if it is masked out; return the game's status."""
        for seat in range(config[PLAYERS]):
            rewards[seat] = payoff(config, state, seat)
        clock[DECISIONS] += 1
        key = decision_key(clock)
        if is_legal(config, state, action):
            clock[TURNS] += play(config, state, action, branch(key, HIDDEN_BRANCH))
        else:
            forfeit(config, state)
        settle(config, state, key, scratch)
        for seat in range(config[PLAYERS]):
            rewards[seat] = np.float32(payoff(config, state, seat)) - rewards[seat]
        if state[MOVER] == NOBODY:
            return TERMINATED
        return TRUNCATED if clock[TURNS] >= max_turns else RUNNING

    @rule
    def write_observation(config: Ints, state: Ints, seat: int, out: Floats) -> None:
        for index in range(len(out)):
            out[index] = 0
        observe(config, state, seat, out)

    return Stepping(settle, begin, step, write_observation)
