"""Playing random opponents and teammates in compiled code, up to each learner's next decision.

A destroyed learner can wait hundreds of turns for its team's result. Asking an agent for each of
them would hold up the whole batch.
"""

import functools
from collections.abc import Callable

import numpy as np

from dicefort.envs.core.batch import Batch
from dicefort.envs.engine.batch_rules import STEP_AND_WAIT, BatchArrays, batch_rules
from dicefort.envs.engine.compile import kernel
from dicefort.envs.engine.rules import NOBODY, OUT, Rules
from dicefort.envs.engine.stepping import (
    random_action,
)
from dicefort.support.arrays import Flags, Floats, Ints

_MOST_MOVES = 1000  # In one call, which Ctrl-C cannot interrupt.


def play_randomly(batch: Batch, rows: Ints, seats: Ints) -> tuple[Floats, Flags, Flags]:
    """As `batch.step` without restarts, but on until `seats[row]` is to move or its side is out."""
    game, arrays, count = batch.game, batch.arrays, len(rows)
    rewards = np.zeros((count, game.num_players), np.float32)
    _kernel(game.rules)(arrays, rows, seats, batch.max_turns, game.new_scratch(), rewards)
    return rewards, arrays.terminated[:count].copy(), arrays.truncated[:count].copy()


@functools.cache
def _kernel(rules: Rules) -> Callable[..., None]:
    advance, show = batch_rules(rules)

    @kernel
    def play_others_randomly(
        batch: BatchArrays, rows: Ints, seats: Ints, max_turns: int, scratch: Ints, rewards: Floats
    ) -> None:
        for entry, row in enumerate(rows):
            state, learner = batch.states[row], seats[row]
            for _ in range(_MOST_MOVES):
                batch.actions[entry] = random_action(batch.config, state, batch.clocks[row], 0)
                advance(STEP_AND_WAIT, max_turns, batch, entry, row, scratch)
                for seat in range(rewards.shape[1]):
                    rewards[entry, seat] += batch.rewards[entry, seat]
                mover = batch.to_move[row]
                if mover == NOBODY or mover == learner or state[OUT] >> learner & 1:  # noqa: SIM109
                    break
            show(batch, row)

    return play_others_randomly
