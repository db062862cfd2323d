"""A game's heuristic, compiled: its value for any state, even one with dice in the air."""

import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from dicefort.envs.core.game import Game
from dicefort.envs.core.hooks import Heuristic, Score
from dicefort.envs.core.outcomes import TOO_MANY, DiceStack, new_stack, settling
from dicefort.envs.engine.compile import kernel, rule
from dicefort.envs.engine.rules import MOVER, NOBODY, Rules, copy_state
from dicefort.support.arrays import Doubles, Ints
from dicefort.support.errors import InputError

_MAX_OUTCOMES = 20_000
_LANES = 8


class Workspace(NamedTuple):
    scratch: Ints
    stack: DiceStack
    values: Doubles
    terms: Doubles


def new_workspace(game: Game, memory_size: int = 0) -> Workspace:
    return Workspace(
        np.zeros(game.scratch_size + memory_size, np.int64),
        new_stack(game.state_size),
        np.empty(game.num_players),
        np.empty((game.num_players, _MAX_OUTCOMES)),
    )


@functools.cache
def scoring(rules: Rules, heuristic: Heuristic) -> Score:
    """The heuristic's rule, extended to finished games."""
    payoff, score = rules.payoff, heuristic.score

    @rule
    def score_any(config: Ints, state: Ints, scratch: Ints, values: Doubles) -> None:
        for seat in range(len(values)):
            values[seat] = payoff(config, state, seat)
        if state[MOVER] != NOBODY:
            score(config, state, scratch, values)

    return score_any


@rule
def _add_up(terms: Doubles, count: int) -> float:
    """The order is frozen, since rounding decides between moves that are equally good."""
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
def estimating(rules: Rules, heuristic: Heuristic) -> Callable[[Ints, Workspace, int, int], bool]:
    """A rule that writes `work.values[first:last]` for the state at the bottom of `work.stack`.

    It returns False if that state's dice can fall in too many ways.
    """
    settle_top, score = settling(rules), scoring(rules, heuristic)

    @rule
    def value_now(config: Ints, work: Workspace, first: int, last: int) -> bool:
        score(config, work.stack.states[0], work.scratch, work.values)
        return True

    @rule
    def mean_over_dice(config: Ints, work: Workspace, first: int, last: int) -> bool:
        top, outcomes = 0, 0
        work.stack.chances[top] = 1.0
        while top >= 0:
            top = settle_top(config, work.stack, top, work.scratch)
            if top == TOO_MANY or outcomes == _MAX_OUTCOMES:
                return False
            score(config, work.stack.states[top], work.scratch, work.values)
            for seat in range(first, last):
                work.terms[seat, outcomes] = work.values[seat] * work.stack.chances[top]
            outcomes, top = outcomes + 1, top - 1
        for seat in range(first, last):
            work.values[seat] = _add_up(work.terms[seat], outcomes)
        return True

    return value_now if heuristic.before_roll else mean_over_dice


@functools.cache
def _score_kernel(rules: Rules, heuristic: Heuristic) -> Callable[..., bool]:
    estimate = estimating(rules, heuristic)

    @kernel
    def score_rows(config: Ints, states: Ints, work: Workspace, values: Doubles) -> bool:
        for index in range(len(states)):
            copy_state(states[index], work.stack.states[0])
            if not estimate(config, work, 0, len(work.values)):
                return False
            for seat in range(len(work.values)):
                values[index, seat] = work.values[seat]
        return True

    return score_rows


def score_states(game: Game, heuristic: Heuristic, states: Ints) -> Doubles:
    values = np.empty((len(states), game.num_players))
    score_rows = _score_kernel(game.rules, heuristic)
    if not score_rows(game.config, game.as_rows(states), new_workspace(game), values):
        raise InputError(f"the dice of {game} can fall in too many ways to list")
    return values
