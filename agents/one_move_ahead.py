"""The `heuristic` agent's choice as one compiled rule.

Its values equal `HeuristicEvaluator`'s to the last bit, since rounding decides between moves that
are equally good. So it lists dice as `roll_every_way` does, and adds them up as NumPy does.
"""

import functools
import math
import os
import threading
from typing import NamedTuple

import numpy as np

from dicefort.envs.core.game import Game
from dicefort.envs.core.hooks import Heuristic
from dicefort.envs.core.outcomes import TOO_MANY, DiceStack, new_stack, settling
from dicefort.envs.core.policies import UNDECIDED, Choose, CompiledPolicy
from dicefort.envs.core.scoring import scoring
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
from dicefort.support.arrays import Doubles, Ints

_LANES = 8
_MOST_OUTCOMES = 128  # NumPy splits longer sums, so they are left to it.
_REMEMBERED_WORDS = 1 << 16


class _Workspace(NamedTuple):
    scratch: Ints
    values: Doubles
    stack: DiceStack
    terms: Doubles
    # Earlier decisions, by hash. Openings have the most moves, and recur in every game.
    seen: Ints
    chosen: Ints


def greedy_policy(game: Game, heuristic: Heuristic) -> CompiledPolicy:
    choose = _choosing(game.rules, heuristic, game.known_config)
    scratch = game.scratch_size + heuristic.memory_size
    return CompiledPolicy(
        choose, lambda: _workspace(game, choose, scratch, os.getpid(), threading.get_ident())
    )


@functools.lru_cache(maxsize=32)
def _workspace(game: Game, choose: Choose, scratch: int, process: int, thread: int) -> _Workspace:
    """Kept between requests, since the choices that it remembers stay right."""
    slots = max(_REMEMBERED_WORDS // game.state_size, 1)
    return _Workspace(
        np.zeros(scratch, np.int64),
        np.empty(game.num_players),
        new_stack(game.state_size),
        np.empty(_MOST_OUTCOMES),
        np.zeros((slots, game.state_size), np.int64),
        np.full(slots, UNDECIDED, np.int64),
    )


@rule
def _slot_for(state: Ints, slots: int) -> int:
    digest = 0
    for word in range(len(state)):
        digest = branch(digest, state[word])
    return below(digest, slots)


@rule
def _add_up(terms: Doubles, count: int) -> float:
    """In the order of `np.add.reduceat`: the first term, plus a pairwise sum of the rest."""
    rest, in_lanes = 0.0, (count - 1) // _LANES * _LANES
    if in_lanes:
        for index in range(_LANES, in_lanes):
            terms[1 + index % _LANES] += terms[1 + index]
        rest = (terms[1] + terms[2]) + (terms[3] + terms[4])
        rest += (terms[5] + terms[6]) + (terms[7] + terms[8])
    for index in range(1 + in_lanes, count):
        rest += terms[index]
    total: float = terms[0] + rest
    return total


@functools.cache
def _choosing(rules: Rules, heuristic: Heuristic, known: tuple[tuple[int, int], ...]) -> Choose:
    """For configs that have the `known` (field, value) pairs, as in `batch_kernel`."""
    constants = np.array(known, np.int64).reshape(-1, 2)
    play, settle_top, score = rules.play, settling(rules), scoring(rules, heuristic)

    @rule
    def value_now(config: Ints, top: int, seat: int, work: _Workspace) -> float:
        score(config, work.stack.states[top], work.scratch, work.values)
        value: float = work.values[seat]
        return value

    @rule
    def mean_over_dice(config: Ints, top: int, seat: int, work: _Workspace) -> float:
        """NaN if there are too many outcomes."""
        chances, outcomes = work.stack.chances, 0
        chances[top] = 1.0
        while top >= 0:
            top = settle_top(config, work.stack, top, work.scratch)
            if top == TOO_MANY or outcomes == _MOST_OUTCOMES:
                return math.nan
            work.terms[outcomes] = value_now(config, top, seat, work) * chances[top]
            outcomes, top = outcomes + 1, top - 1
        return _add_up(work.terms, outcomes)

    value_after_move = value_now if heuristic.before_roll else mean_over_dice

    @routine
    def choose(config: Ints, state: Ints, work: _Workspace) -> int:
        # After these checks, LLVM treats the fields and the states' length as constants.
        for row in range(len(constants)):
            if config[constants[row, 0]] != constants[row, 1]:
                return UNDECIDED
        if not len(state) == work.stack.states.shape[1] == config[LEGAL_AT] + config[LEGAL_WORDS]:
            return UNDECIDED
        moves, best, highest = count_legal(config, state), UNDECIDED, -math.inf
        if moves == 1:
            return nth_legal(config, state, 0)
        slot = _slot_for(state, len(work.seen))
        if same_state(state, work.seen[slot]):
            return int(work.chosen[slot])
        for rank in range(moves):
            action = nth_legal(config, state, rank)
            copy_state(state, work.stack.states[0])
            play(config, work.stack.states[0], action, 0)
            value = value_after_move(config, 0, state[MOVER], work)
            if math.isnan(value):
                return UNDECIDED
            if value > highest:
                best, highest = action, value
        copy_state(state, work.seen[slot])
        work.chosen[slot] = best
        return best

    return choose
