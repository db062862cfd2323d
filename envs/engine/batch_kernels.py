"""The CPU loops that run `batch_rules` over many games."""

import functools
from collections.abc import Callable

import numpy as np

from dicefort.envs.engine.batch_rules import (
    CHECK,
    OBSERVE,
    PICK,
    BatchArrays,
    batch_rules,
    is_illegal,
)
from dicefort.envs.engine.bits import unsigned
from dicefort.envs.engine.compile import kernel, routine, rule
from dicefort.envs.engine.rules import (
    ACTIONS,
    LEGAL_AT,
    LEGAL_WORDS,
    OBSERVATION_SIZE,
    PLAYERS,
    Rules,
)
from dicefort.envs.engine.stepping import CLOCK_SIZE, random_action
from dicefort.envs.engine.worker_pool import pool_kernel
from dicefort.support.arrays import Ints


@rule
def _matches(batch: BatchArrays, constants: Ints) -> bool:
    """After this check, LLVM treats these config fields and the arrays' widths as constants."""
    config = batch.config
    for row in range(len(constants)):
        if config[constants[row, 0]] != constants[row, 1]:
            return False
    state_size = config[LEGAL_AT] + config[LEGAL_WORDS] + 1
    widths_fit: bool = (
        batch.states.shape[1] == state_size
        and batch.final_states.shape[1] == state_size
        and batch.clocks.shape[1] == CLOCK_SIZE
        and batch.observations.shape[1] == config[OBSERVATION_SIZE]
        and batch.masks.shape[1] == config[ACTIONS]
        and batch.rewards.shape[1] == config[PLAYERS]
    )
    return widths_fit


@functools.cache
def batch_kernel(rules: Rules, known: tuple[tuple[int, int], ...]) -> Callable[..., int]:
    """All of a batch's jobs in one kernel, so that workers stay in compiled code between jobs.

    It is only for configs that have the `known` (field, value) pairs, which become constants.
    """
    advance, write_outputs = batch_rules(rules)
    constants = np.array(known, np.int64).reshape(-1, 2)

    @routine
    def work(
        job: int, parameter: int, first: int, last: int, scratch: Ints, batch: BatchArrays
    ) -> int:
        config, states, actions = batch.config, batch.states, batch.actions
        if not _matches(batch, constants):
            raise ValueError("this kernel was compiled for another config")
        entries = range(unsigned(first), unsigned(last))
        illegal = 0
        if job == PICK:
            for game in entries:
                actions[game] = random_action(config, states[game], batch.clocks[game], parameter)
        elif job == CHECK:
            for entry in entries:
                state = states[unsigned(batch.rows[entry])]
                illegal += is_illegal(config, state, parameter, actions[entry])
        else:
            for entry in entries:
                game = unsigned(batch.rows[entry])
                if job != OBSERVE:
                    advance(job, parameter, batch, entry, game, scratch)
                write_outputs(batch, game)
        return illegal

    return pool_kernel(work)


@kernel
def count_illegal(config: Ints, states: Ints, num_actions: int, rows: Ints, actions: Ints) -> int:
    """How many actions are masked out or outside the action space."""
    illegal = 0
    for entry in range(len(rows)):
        illegal += is_illegal(config, states[rows[entry]], num_actions, actions[entry])
    return illegal
