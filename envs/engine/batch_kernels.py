"""The CPU loops that run `stepping` over many games."""

import functools
from collections.abc import Callable
from typing import NamedTuple

from dicefort.envs.arrays import Flags, Floats, Ints, Masks
from dicefort.envs.engine.compile import kernel, rule
from dicefort.envs.engine.dice import branch
from dicefort.envs.engine.rules import MOVER, NOBODY, Rules, copy_state, is_legal
from dicefort.envs.engine.stepping import (
    RUNNING,
    STREAM_KEY,
    TERMINATED,
    TRUNCATED,
    random_action,
    stepping,
    write_mask,
)


class BatchArrays(NamedTuple):
    """A batch's memory. The first axis of each array is the game."""

    states: Ints
    final_states: Ints
    clocks: Ints
    observations: Floats
    masks: Masks
    to_move: Ints


class BatchKernels(NamedTuple):
    begin: Callable[..., None]
    step: Callable[..., None]
    show: Callable[..., None]


@functools.cache
def batch_kernels(rules: Rules) -> BatchKernels:
    _, begin, step, write_observation = stepping(rules)

    @rule
    def show(config: Ints, arrays: BatchArrays, game: int) -> None:
        state = arrays.states[game]
        arrays.to_move[game] = state[MOVER]
        write_observation(config, state, max(state[MOVER], 0), arrays.observations[game])
        write_mask(config, state, arrays.masks[game])

    @kernel
    def show_games(config: Ints, arrays: BatchArrays, rows: Ints) -> None:
        for game in rows:
            show(config, arrays, game)

    @kernel
    def begin_games(config: Ints, arrays: BatchArrays, rows: Ints, scratch: Ints) -> None:
        for game in rows:
            begin(config, arrays.states[game], arrays.clocks[game], scratch)
            show(config, arrays, game)

    @kernel
    def step_games(
        first: int,
        last: int,
        scratch: Ints,
        config: Ints,
        arrays: BatchArrays,
        rows: Ints,
        actions: Ints,
        max_turns: int,
        restart: bool,
        rewards: Floats,
        terminated: Flags,
        truncated: Flags,
    ) -> None:
        for index in range(first, last):
            game = rows[index]
            state, clock = arrays.states[game], arrays.clocks[game]
            status = step(config, state, clock, actions[index], max_turns, rewards[index], scratch)
            terminated[index] = status == TERMINATED
            truncated[index] = status == TRUNCATED
            if status != RUNNING:
                copy_state(state, arrays.final_states[game])
                if restart:
                    begin(config, state, clock, scratch)
            show(config, arrays, game)
            if status != RUNNING and not restart:
                arrays.to_move[game] = NOBODY

    return BatchKernels(begin_games, step_games, show_games)


@kernel
def key_streams(root_key: int, streams: Ints, clocks: Ints) -> None:
    for game in range(len(streams)):
        clocks[game, STREAM_KEY] = branch(root_key, streams[game])


@kernel
def count_illegal(config: Ints, states: Ints, num_actions: int, rows: Ints, actions: Ints) -> int:
    """How many actions are masked out, or -1 if any is outside the action space."""
    illegal = 0
    for index in range(len(rows)):
        if not 0 <= actions[index] < num_actions:
            return -1
        illegal += not is_legal(config, states[rows[index]], actions[index])
    return illegal


@kernel
def random_actions(config: Ints, states: Ints, clocks: Ints, attempt: int, actions: Ints) -> None:
    for game in range(len(actions)):
        actions[game] = random_action(config, states[game], clocks[game], attempt)
