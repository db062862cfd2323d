"""The function that XLA calls to begin, step or view many games, for `make_jax_env`.

Its operands are `keys`, `choices` and, unless it begins games, a `Progress`. Its results are a
`Progress` and a `View`. `vmap` gives them all the same leading dimensions, which are read as one.
The caller checks the other dimensions and the dtypes; any values are safe.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numba import carray

from dicefort.envs.engine.checksums import UNSEALED, checksum
from dicefort.envs.engine.compile import routine, rule
from dicefort.envs.engine.rules import (
    ACTIONS,
    LEGAL_AT,
    LEGAL_WORDS,
    MOVER,
    NOBODY,
    OBSERVATION_SIZE,
    PLAYERS,
    Rules,
    copy_state,
)
from dicefort.envs.engine.stepping import (
    CLOCK_SIZE,
    DECISIONS,
    EPISODE,
    EPISODE_KEY,
    STREAM_KEY,
    TRUNCATED,
    TURNS,
    stepping,
    write_mask,
)
from dicefort.envs.engine.xla_ffi import (
    CALL_FRAME,
    SUCCESS,
    answer_if_asked_for_metadata,
    array_attribute,
    at,
    new_error,
    pointer_to,
    shape_as_rows,
)
from dicefort.support.arrays import Floats, Ints

# Jobs, each with the meaning of a game's choice.
BEGIN = 0
STEP = 1  # Its action.
STEP_AND_RESET = 2  # Its action. A game that ends gives way to a new one.
VIEW = 3  # The seat that looks.

KEY_RADIX = (1 << 32) + 15  # It is odd, so that no word of a long key is shifted out.

_FAILURE = np.frombuffer(
    b"a rule of the game raised an error; play the game outside JAX to see it\0", np.uint8
)


class Progress(NamedTuple):
    """What a step reads. JAX has no int64 by default, so it holds each word as two uint32."""

    words: Any
    step_count: Any
    turns: Any
    terminated: Any
    truncated: Any


class View(NamedTuple):
    current_player: Any
    observation: Any
    rewards: Any
    legal_action_mask: Any


@rule
def _matches(config: Ints, constants: Ints, before: Progress, after: Progress, view: View) -> bool:
    """After this check, LLVM treats these config fields and the arrays' widths as constants."""
    for row in range(len(constants)):
        if config[constants[row, 0]] != constants[row, 1]:
            return False
    state_size = config[LEGAL_AT] + config[LEGAL_WORDS] + 1
    widths_fit: bool = (
        before.words.shape[1] == state_size
        and after.words.shape[1] == state_size
        and view.observation.shape[1] == config[OBSERVATION_SIZE]
        and view.rewards.shape[1] == config[PLAYERS]
        and view.legal_action_mask.shape[1] == config[ACTIONS]
    )
    return widths_fit


@rule
def _key_of(words: Any) -> int:
    """One of our keys, from the words of one of JAX's. `branch` mixes it before any use."""
    key = 0
    for word in range(len(words)):
        key = key * KEY_RADIX + words[word]
    return key


@rule
def _fill(out: Any, value: float) -> None:
    for index in range(len(out)):
        out[index] = value


@rule
def _made_up_value(state: Ints) -> float:
    """What a state shows if no rule made it. Zeros are padding, and the rest are mistakes."""
    bits = 0
    for word in range(len(state)):
        bits |= state[word]
    return np.nan if bits else 0.0


@functools.cache
def xla_handler(rules: Rules, known: tuple[tuple[int, int], ...]) -> Callable[[int], int]:
    """For `c_function`. Its attributes are `checksum_keys`, `config` and `settings`.

    It is only for configs that have the `known` (field, value) pairs, which become constants.
    """
    _, begin, step, write_observation = stepping(rules)
    constants = np.array(known, np.int64).reshape(-1, 2)

    @rule
    def play(
        config: Ints,
        state: Ints,
        clock: Ints,
        choice: int,
        max_turns: int,
        rewards: Floats,
        scratch: Ints,
    ) -> int:
        # A choice outside the space becomes the one just past it. That is never legal, since its
        # bit is either padding or the lowest of the checksum.
        state[-1] = UNSEALED
        action = choice if 0 <= choice < config[ACTIONS] else config[ACTIONS]
        return step(config, state, clock, action, max_turns, rewards, scratch)

    @routine
    def work(
        job: int,
        max_turns: int,
        config: Ints,
        checksum_keys: Ints,
        keys: Any,
        choices: Any,
        before: Progress,
        after: Progress,
        view: View,
        clock: Ints,
        scratch: Ints,
    ) -> None:
        if not _matches(config, constants, before, after, view):
            raise ValueError("this handler was compiled for another config")
        for game in range(len(keys)):
            state, rewards, choice = after.words[game], view.rewards[game], choices[game]
            observation, mask = view.observation[game], view.legal_action_mask[game]
            is_sound, terminated, truncated = True, False, False
            _fill(rewards, 0.0)
            if job != BEGIN:
                copy_state(before.words[game], state)
                clock[DECISIONS], clock[TURNS] = before.step_count[game], before.turns[game]
                is_sound = state[-1] == checksum(checksum_keys, state)
                if job != STEP_AND_RESET:  # There, the flags are those of the previous game.
                    terminated = before.terminated[game] != 0
                    truncated = before.truncated[game] != 0
                if not is_sound:
                    _fill(rewards, _made_up_value(state))
                elif job != VIEW and not (terminated or truncated or state[MOVER] == NOBODY):
                    clock[EPISODE_KEY] = _key_of(keys[game])
                    status = play(config, state, clock, choice, max_turns, rewards, scratch)
                    truncated = status == TRUNCATED
                terminated = terminated or not is_sound or state[MOVER] == NOBODY

            is_over = terminated
            if job == BEGIN or (job == STEP_AND_RESET and (terminated or truncated)):
                clock[STREAM_KEY], clock[EPISODE] = _key_of(keys[game]), 0
                begin(config, state, clock, scratch)
                is_sound, is_over = True, state[MOVER] == NOBODY

            mover = max(state[MOVER], 0) if is_sound else 0
            seat = choice if job == VIEW else mover
            if is_sound and 0 <= seat < config[PLAYERS]:
                state[-1] = checksum(checksum_keys, state)
                write_observation(config, state, seat, observation)
            else:
                _fill(observation, _made_up_value(state))
            if is_over:
                _fill(mask, 1)  # As in Pgx, so that a masked softmax has no NaN.
            else:
                write_mask(config, state, mask)
            view.current_player[game] = mover
            after.terminated[game], after.truncated[game] = terminated or is_over, truncated
            after.step_count[game], after.turns[game] = clock[DECISIONS], clock[TURNS]

    def handle(address: int) -> int:
        frame = at(address, CALL_FRAME)
        if answer_if_asked_for_metadata(frame):
            return SUCCESS
        checksum_keys = carray(*array_attribute(frame, 0))
        config = carray(*array_attribute(frame, 1))
        job, max_turns, scratch_size = carray(*array_attribute(frame, 2))
        operands, results = frame.args.args, frame.rets.rets
        games, key_size = shape_as_rows(operands, 0)

        def progress(buffers: int, first: int) -> Progress:
            return Progress(
                carray(pointer_to(buffers, first, np.int64), (games, len(checksum_keys))),
                carray(pointer_to(buffers, first + 1, np.int32), games),
                carray(pointer_to(buffers, first + 2, np.int32), games),
                carray(pointer_to(buffers, first + 3, np.int8), games),
                carray(pointer_to(buffers, first + 4, np.int8), games),
            )

        keys = carray(pointer_to(operands, 0, np.uint32), (games, key_size))
        choices = carray(pointer_to(operands, 1, np.int32), games)
        after = progress(results, 0)
        before = after if job == BEGIN else progress(operands, 2)
        view = View(
            carray(pointer_to(results, 5, np.int32), games),
            carray(pointer_to(results, 6, np.float32), (games, config[OBSERVATION_SIZE])),
            carray(pointer_to(results, 7, np.float32), (games, config[PLAYERS])),
            carray(pointer_to(results, 8, np.int8), (games, config[ACTIONS])),
        )
        # XLA may make several calls at once, so each has its own working memory.
        clock, scratch = np.zeros(CLOCK_SIZE, np.int64), np.zeros(scratch_size, np.int64)
        try:
            work(
                job, max_turns, config, checksum_keys, keys, choices,
                before, after, view, clock, scratch,
            )  # fmt: skip
        except Exception:
            return new_error(frame, _FAILURE)
        return SUCCESS

    return handle
