"""Playing random opponents and teammates in compiled code, up to each learner's next decision.

A destroyed learner can wait hundreds of turns for its team's result. Asking an agent for each of
them would hold up the whole batch.
"""

import functools
from collections.abc import Callable

import numpy as np

from dicefort.envs.core.batch import Batch
from dicefort.envs.engine.compile import kernel
from dicefort.envs.engine.rules import MOVER, NOBODY, OUT, Rules, copy_state
from dicefort.envs.engine.stepping import (
    RUNNING,
    TERMINATED,
    TRUNCATED,
    random_action,
    stepping,
    write_mask,
)
from dicefort.support.arrays import Flags, Floats, Ints, Masks

_MOST_MOVES = 1000  # In one call, which Ctrl-C cannot interrupt.


def play_randomly(batch: Batch, rows: Ints, seats: Ints) -> tuple[Floats, Flags, Flags]:
    """As `batch.step` without restarts, but on until `seats[row]` is to move or its side is out."""
    game = batch.game
    rewards = np.zeros((len(rows), game.num_players), np.float32)
    statuses = np.empty(len(rows), np.int64)
    _kernel(game.rules)(
        game.config,
        rows,
        seats,
        batch.max_turns,
        game.new_scratch(),
        np.empty(game.num_players, np.float32),
        rewards,
        statuses,
        **batch.memory(),
    )
    return rewards, statuses == TERMINATED, statuses == TRUNCATED


@functools.cache
def _kernel(rules: Rules) -> Callable[..., None]:
    steps = stepping(rules)
    step, write_observation = steps.step, steps.write_observation

    @kernel
    def play_others_randomly(
        config: Ints,
        rows: Ints,
        seats: Ints,
        max_turns: int,
        scratch: Ints,
        paid: Floats,
        rewards: Floats,
        statuses: Ints,
        states: Ints,
        final_states: Ints,
        clocks: Ints,
        observations: Floats,
        masks: Masks,
        to_move: Ints,
    ) -> None:
        for index in range(len(rows)):
            row, status = rows[index], RUNNING
            state, clock, learner = states[row], clocks[row], seats[row]
            for _ in range(_MOST_MOVES):
                action = random_action(config, state, clock, 0)
                status = step(config, state, clock, action, max_turns, paid, scratch)
                for seat in range(len(paid)):
                    rewards[index, seat] += paid[seat]
                if status != RUNNING or state[MOVER] == learner or state[OUT] >> learner & 1:
                    break
            statuses[index] = status
            to_move[row] = state[MOVER] if status == RUNNING else NOBODY
            if status != RUNNING:
                copy_state(state, final_states[row])
            write_observation(config, state, max(state[MOVER], 0), observations[row])
            write_mask(config, state, masks[row])

    return play_others_randomly
