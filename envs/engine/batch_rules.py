"""What a batch does to each of its games. The CPU's loops and CUDA's threads both call these."""

import functools
from collections.abc import Callable
from typing import NamedTuple

from dicefort.envs.engine.checksums import UNSEALED
from dicefort.envs.engine.compile import rule
from dicefort.envs.engine.rules import MOVER, NOBODY, Rules, copy_state, is_legal
from dicefort.envs.engine.stepping import RUNNING, TERMINATED, TRUNCATED, stepping, write_mask
from dicefort.support.arrays import Flags, Floats, Ints, Masks

# A batch's jobs, each with the meaning of its integer parameter.
PICK = 0  # Choose random actions. The number of picks since the last step.
CHECK = 1  # Count the actions that are not legal. The size of the action space.
STEP = 2  # Play the actions, and restart the games that end. The turn limit.
STEP_AND_WAIT = 3  # The same, leaving ended games as they are.
BEGIN = 4  # Start new episodes.
OBSERVE = 5  # Only write observations and masks.


class BatchArrays(NamedTuple):
    """A batch's arrays."""

    config: Ints
    # With a row for each game.
    states: Ints
    final_states: Ints
    clocks: Ints
    observations: Floats
    masks: Masks
    to_move: Ints
    # With an entry for each game in the current job.
    rows: Ints
    actions: Ints
    rewards: Floats
    terminated: Flags
    truncated: Flags


@rule
def is_illegal(config: Ints, state: Ints, num_actions: int, action: int) -> bool:
    return not (0 <= action < num_actions and is_legal(config, state, action))


class BatchRules(NamedTuple):
    advance: Callable[[int, int, BatchArrays, int, int, Ints], None]
    write_outputs: Callable[[BatchArrays, int], None]


@functools.cache
def batch_rules(rules: Rules) -> BatchRules:
    _, begin, step, write_observation = stepping(rules)

    @rule
    def advance(
        job: int, max_turns: int, batch: BatchArrays, entry: int, game: int, scratch: Ints
    ) -> None:
        config, state, clock = batch.config, batch.states[game], batch.clocks[game]
        state[len(state) - 1] = UNSEALED  # Most states are never read, so sealing can wait.
        status = RUNNING
        if job != BEGIN:
            action, rewards = batch.actions[entry], batch.rewards[entry]
            status = step(config, state, clock, action, max_turns, rewards, scratch)
            batch.terminated[entry] = status == TERMINATED
            batch.truncated[entry] = status == TRUNCATED
            if status != RUNNING:
                copy_state(state, batch.final_states[game])
        if job == BEGIN or (job == STEP and status != RUNNING):
            begin(config, state, clock, scratch)
            status = RUNNING
        batch.to_move[game] = state[MOVER] if status == RUNNING else NOBODY

    @rule
    def write_outputs(batch: BatchArrays, game: int) -> None:
        config, state = batch.config, batch.states[game]
        write_observation(config, state, max(state[MOVER], 0), batch.observations[game])
        write_mask(config, state, batch.masks[game])

    return BatchRules(advance, write_outputs)
