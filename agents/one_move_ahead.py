"""The `heuristic` agent's choice as one compiled rule, which environments run in their kernels."""

import functools
import math
import os
import threading
from typing import NamedTuple

import numpy as np

from dicefort.envs.core.game import Game
from dicefort.envs.core.hooks import Heuristic
from dicefort.envs.core.policies import UNDECIDED, Choose, CompiledPolicy
from dicefort.envs.core.scoring import Workspace, estimating, new_workspace
from dicefort.envs.engine.compile import routine, rule
from dicefort.envs.engine.dice import below, branch
from dicefort.envs.engine.rules import (
    LEGAL_AT,
    LEGAL_WORDS,
    MOVER,
    Rules,
    copy_state,
    count_legal,
    nth_legal,
    same_state,
)
from dicefort.support.arrays import Ints

_REMEMBERED_WORDS = 1 << 16


class _Memory(NamedTuple):
    work: Workspace
    # Earlier decisions, by hash. Openings have the most moves, and recur in every game.
    seen: Ints
    chosen: Ints


def greedy_policy(game: Game, heuristic: Heuristic) -> CompiledPolicy:
    choose = _choosing(game.rules, heuristic, game.known_config)
    return CompiledPolicy(
        choose, lambda: _memory(game, heuristic, os.getpid(), threading.get_ident())
    )


@functools.lru_cache(maxsize=32)
def _memory(game: Game, heuristic: Heuristic, process: int, thread: int) -> _Memory:
    """Kept between requests, since the choices that it remembers stay right."""
    slots = max(_REMEMBERED_WORDS // game.state_size, 1)
    return _Memory(
        new_workspace(game, heuristic.memory_size),
        np.zeros((slots, game.state_size), np.int64),
        np.full(slots, UNDECIDED, np.int64),
    )


@rule
def _slot_for(state: Ints, slots: int) -> int:
    digest = 0
    for word in range(len(state)):
        digest = branch(digest, state[word])
    return below(digest, slots)


@functools.cache
def _choosing(rules: Rules, heuristic: Heuristic, known: tuple[tuple[int, int], ...]) -> Choose:
    """For configs that have the `known` (field, value) pairs, as in `batch_kernel`."""
    constants = np.array(known, np.int64).reshape(-1, 2)
    play, estimate = rules.play, estimating(rules, heuristic)

    @routine
    def choose(config: Ints, state: Ints, memory: _Memory) -> int:
        work, mover = memory.work, state[MOVER]
        # After these checks, LLVM treats the fields and the states' length as constants.
        for row in range(len(constants)):
            if config[constants[row, 0]] != constants[row, 1]:
                return UNDECIDED
        state_size = config[LEGAL_AT] + config[LEGAL_WORDS] + 1
        if not len(state) == work.stack.states.shape[1] == state_size:
            return UNDECIDED
        moves, best, highest = count_legal(config, state), UNDECIDED, -math.inf
        if moves == 1:
            return nth_legal(config, state, 0)
        slot = _slot_for(state, len(memory.seen))
        if same_state(state, memory.seen[slot]):
            return int(memory.chosen[slot])
        for rank in range(moves):
            action = nth_legal(config, state, rank)
            copy_state(state, work.stack.states[0])
            play(config, work.stack.states[0], action, 0)
            if not estimate(config, work, mover, mover + 1) or math.isnan(work.values[mover]):
                return UNDECIDED
            if work.values[mover] > highest:
                best, highest = action, work.values[mover]
        copy_state(state, memory.seen[slot])
        memory.chosen[slot] = best
        return best

    return choose
