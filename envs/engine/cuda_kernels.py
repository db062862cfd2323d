"""The CUDA kernels of a batch: the CPU's `batch_rules`, with a thread for each game.

They are plain functions with signatures, so that they can also be compiled where no GPU is.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

from numba import cuda, types

from dicefort.envs.engine.batch_rules import BatchArrays, batch_rules, is_illegal
from dicefort.envs.engine.rules import PLAYERS, Rules
from dicefort.envs.engine.stepping import random_action, stepping
from dicefort.support.arrays import Floats, Ints

# Tables are stored column by column, so that neighbouring threads touch neighbouring memory.
_INT, _INTS, _FLAGS = types.int64, types.int64[::1], types.boolean[::1]
_INT_TABLE, _FLOAT_TABLE = types.int64[::1, :], types.float32[::1, :]
_BATCH = types.NamedTuple(
    BatchArrays(
        config=_INTS,
        states=_INT_TABLE,
        final_states=_INT_TABLE,
        clocks=_INT_TABLE,
        observations=_FLOAT_TABLE,
        masks=types.int8[::1, :],
        to_move=_INTS,
        rows=_INTS,
        actions=_INTS,
        rewards=_FLOAT_TABLE,
        terminated=_FLAGS,
        truncated=_FLAGS,
    ),
    BatchArrays,
)


class CudaKernel(NamedTuple):
    function: Callable[..., None]
    signature: tuple[Any, ...]


class CudaKernels(NamedTuple):
    pick: CudaKernel
    check: CudaKernel
    advance: CudaKernel
    observe: CudaKernel


def pick_actions(config: Ints, states: Ints, clocks: Ints, attempt: int, actions: Ints) -> None:
    for game in range(cuda.grid(1), len(actions), cuda.gridsize(1)):
        actions[game] = random_action(config, states[game], clocks[game], attempt)


def check_actions(
    config: Ints, states: Ints, num_actions: int, actions: Ints, skip_step: Ints, bad_input: Ints
) -> None:
    """Flag an illegal action: `bad_input` is in host memory, and `skip_step` on the device."""
    for game in range(cuda.grid(1), len(actions), cuda.gridsize(1)):
        if is_illegal(config, states[game], num_actions, actions[game]):
            skip_step[0] = bad_input[0] = 1


@functools.cache
def cuda_kernels(rules: Rules) -> CudaKernels:
    advance, write_outputs = batch_rules(rules)
    write_observation = stepping(rules).write_observation

    def advance_games(
        job: int, max_turns: int, batch: BatchArrays, scratch: Ints, skip_step: Ints
    ) -> None:
        if skip_step[0]:
            return
        thread = cuda.grid(1)
        for game in range(thread, len(batch.actions), cuda.gridsize(1)):
            advance(job, max_turns, batch, game, game, scratch[thread])
            write_outputs(batch, game)

    def observe_states(
        config: Ints, states: Ints, seats: Ints, out: Floats, bad_input: Ints
    ) -> None:
        for game in range(cuda.grid(1), len(seats), cuda.gridsize(1)):
            if 0 <= seats[game] < config[PLAYERS]:
                write_observation(config, states[game], seats[game], out[game])
            else:
                bad_input[0] = 1

    return CudaKernels(
        CudaKernel(pick_actions, (_INTS, _INT_TABLE, _INT_TABLE, _INT, _INTS)),
        CudaKernel(check_actions, (_INTS, _INT_TABLE, _INT, _INTS, _INTS, _INTS)),
        CudaKernel(advance_games, (_INT, _INT, _BATCH, _INT_TABLE, _INTS)),
        CudaKernel(observe_states, (_INTS, _INT_TABLE, _INTS, _FLOAT_TABLE, _INTS)),
    )
