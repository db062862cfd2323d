"""Kernels that join a game's rules, its features and a sparse network.

A value network gives one number: where the viewer's final reward is expected to lie, between the
least and the most that is possible. With two sides the viewer is the mover, and the other side
gets the opposite. What the rules have settled is never estimated.
"""

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from dicefort.agents.networks.estimates import Cache, key_of, recall, remember
from dicefort.agents.networks.layers import Layers, find_hidden, find_output, list_legal
from dicefort.envs.core.features import LENGTH, FeatureList, Known
from dicefort.envs.core.outcomes import TOO_MANY, DiceStack, settling
from dicefort.envs.core.policies import UNDECIDED
from dicefort.envs.engine.compile import kernel, routine, rule
from dicefort.envs.engine.rules import (
    MOVER,
    NOBODY,
    OUT,
    PLAYERS,
    SIDES,
    Rules,
    copy_state,
    count_legal,
    nth_legal,
)
from dicefort.support.arrays import Doubles, Floats, Ints
from dicefort.support.errors import InputError

MARGIN = 1e-6
"""An estimate stays this far inside the bounds, so that a real win comes before any."""


class Estimator(NamedTuple):
    layers: Layers
    features: FeatureList
    hidden: Floats
    scratch: Ints


class Workspace(NamedTuple):
    """One thread's memory, but for a cache that may be shared."""

    estimator: Estimator
    cache: Cache
    scratch: Ints
    actions: Ints
    after: Ints
    before_move: DiceStack
    after_move: DiceStack


class Kernels(NamedTuple):
    encode: Callable[..., None]
    write_bounds: Callable[..., None]
    write_values: Callable[..., None]
    back_up: Callable[..., None]
    choose: Callable[[Ints, Ints, Workspace], int]


@rule
def _are_allies(config: Ints, seat: int, other: int) -> bool:
    """In a game of two sides."""
    return (seat ^ other) & 1 == 0


@functools.cache
def kernels(rules: Rules, write: Any, bounds: Any, before_roll: bool, known: Known) -> Kernels:
    play, payoff, settle = rules.play, rules.payoff, settling(rules)
    facts = np.array(known, np.int64).reshape(-1, 2)

    @routine
    def list_features(
        config: Ints, state: Ints, seat: int, scratch: Ints, out: FeatureList
    ) -> None:
        for fact in range(len(facts)):  # Past this test, the compiler takes them as constants.
            if config[facts[fact, 0]] != facts[fact, 1]:
                raise InputError("these features were compiled for another config")
        write(config, state, seat, scratch, out)

    @kernel
    def encode(
        config: Ints, states: Ints, seats: Ints, scratch: Ints, out: FeatureList, starts: Ints
    ) -> None:
        starts[0] = out.counts[LENGTH] = 0
        for row in range(len(states)):
            list_features(config, states[row], seats[row], scratch, out)
            starts[row + 1] = out.counts[LENGTH]

    @kernel
    def write_bounds(config: Ints, states: Ints, lows: Doubles, highs: Doubles) -> None:
        for row in range(len(states)):
            state = states[row]
            for seat in range(config[PLAYERS]):
                lows[row, seat], highs[row, seat] = bounds(config, state, seat)
                if state[MOVER] == NOBODY or state[OUT] >> seat & 1:
                    lows[row, seat] = highs[row, seat] = payoff(config, state, seat)

    @routine
    def estimate(config: Ints, state: Ints, viewer: int, estimator: Estimator) -> float:
        layers, features, hidden, scratch = estimator
        features.counts[LENGTH] = 0
        list_features(config, state, viewer, scratch, features)
        find_hidden(layers, features, 0, features.counts[LENGTH], hidden)
        share = 1 / (1 + math.exp(-find_output(layers, hidden, 0)))
        low, high = bounds(config, state, viewer)
        found: float = low + (high - low) * (MARGIN + share * (1 - 2 * MARGIN))
        return found

    @rule
    def value_of(config: Ints, state: Ints, seat: int, work: Workspace) -> float:
        if state[MOVER] == NOBODY or state[OUT] >> seat & 1:
            return payoff(config, state, seat)
        viewer = state[MOVER] if config[SIDES] == 2 else seat
        key = key_of(work.cache, state, viewer)
        is_known, found = recall(work.cache, key)
        if not is_known:
            found = estimate(config, state, viewer, work.estimator)
            remember(work.cache, key, found)
        return found if _are_allies(config, seat, viewer) else -found

    @rule
    def settle_top(config: Ints, stack: DiceStack, top: int, scratch: Ints) -> int:
        top = settle(config, stack, top, scratch)
        if top == TOO_MANY:
            raise InputError("this game's dice can fall in too many ways to list; train it by ppo")
        return top

    @rule
    def value_after_move(config: Ints, state: Ints, seat: int, work: Workspace) -> float:
        if before_roll:
            return value_of(config, state, seat, work)
        stack, top, mean = work.after_move, 0, 0.0
        copy_state(state, stack.states[0])
        stack.chances[0] = 1
        while top >= 0:
            top = settle_top(config, stack, top, work.scratch)
            mean += stack.chances[top] * value_of(config, stack.states[top], seat, work)
            top -= 1
        return mean

    @routine
    def value_of_move(config: Ints, state: Ints, action: int, seat: int, work: Workspace) -> float:
        copy_state(state, work.after)
        play(config, work.after, action, 0)
        return value_after_move(config, work.after, seat, work)

    @rule
    def best_move(config: Ints, state: Ints, work: Workspace) -> tuple[int, float]:
        best, highest = 0, -math.inf
        for rank in range(list_legal(config, state, work.actions)):
            value = value_of_move(config, state, work.actions[rank], state[MOVER], work)
            if not value <= highest:  # So that even a NaN chooses a legal move.
                best, highest = work.actions[rank], value
        return best, highest

    @routine
    def choose(config: Ints, state: Ints, work: Workspace) -> int:
        if count_legal(config, state) == 1:
            return nth_legal(config, state, 0)
        best, highest = best_move(config, state, work)
        return UNDECIDED if math.isnan(highest) else best

    @rule
    def add_best(config: Ints, state: Ints, chance: float, work: Workspace, out: Doubles) -> None:
        best, highest = best_move(config, state, work)
        for seat in range(config[PLAYERS]):
            if state[MOVER] == NOBODY:
                out[seat] += chance * payoff(config, state, seat)
            elif config[SIDES] == 2:
                out[seat] += chance * (
                    highest if _are_allies(config, seat, state[MOVER]) else -highest
                )
            else:
                out[seat] += chance * value_of_move(config, state, best, seat, work)

    @kernel
    def write_values(config: Ints, states: Ints, work: Workspace, values: Doubles) -> None:
        for row in range(len(states)):
            for seat in range(config[PLAYERS]):
                values[row, seat] = value_after_move(config, states[row], seat, work)

    @kernel
    def back_up(
        config: Ints, states: Ints, decisions: Ints, work: Workspace, values: Doubles, best: Ints
    ) -> None:
        """Add the mean over each state's dice of its best reply; find each decision's best move.

        One kernel does both, since a decision is usually among its state's outcomes, and cached.
        """
        stack = work.before_move
        for row in range(len(states)):
            copy_state(states[row], stack.states[0])
            stack.chances[0], top = 1, 0
            while top >= 0:
                top = settle_top(config, stack, top, work.scratch)
                add_best(config, stack.states[top], stack.chances[top], work, values[row])
                top -= 1
            best[row] = best_move(config, decisions[row], work)[0]

    return Kernels(encode, write_bounds, write_values, back_up, choose)
