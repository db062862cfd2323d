"""Policies that are compiled rules, and running them on every free core."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from dicefort.envs.core.game import Game
from dicefort.envs.engine.atomics import fetch_add
from dicefort.envs.engine.compile import kernel, rule
from dicefort.support.arrays import Ints
from dicefort.support.threads import in_parallel, usable_cores

UNDECIDED = -1
"""A policy's answer that leaves the decision to its agent's Python code."""

Choose = Callable[[Ints, Ints, Any], int]

_ENTRIES_PER_THREAD = 32
_ENTRIES_PER_CLAIM = 8
_DECISIONS_PER_CALL = 2048  # Ctrl-C cannot interrupt a call.


class CompiledPolicy(NamedTuple):
    """What an agent's `compiled_policy()` may return. Its choice depends on the state alone."""

    choose: Choose
    """The rule `(config, state, workspace) -> action`. Kernels are compiled for each such rule."""
    new_workspace: Callable[[], Any]
    """Gives the calling thread's memory, at each request: arrays, or tuples of them."""


def choose_all(policy: CompiledPolicy, game: Game, states: Ints) -> Ints:
    actions = np.empty(len(states), np.int64)
    arrays = game.config, game.as_rows(states), actions
    _choosing(policy.choose)(len(states), arrays, policy.new_workspace)
    return actions


@functools.cache
def _choosing(choose: Choose) -> Callable[..., None]:
    @rule
    def choose_one(entry: int, arrays: tuple[Ints, Ints, Ints], workspace: Any) -> int:
        config, states, actions = arrays
        actions[entry] = choose(config, states[entry], workspace)
        return 1

    return for_each_entry(choose_one)


def for_each_entry(work: Callable[[int, Any, Any], int]) -> Callable[..., None]:
    """A function `(entries, arrays, new_workspace)` that runs `work` on every free core.

    The rule `work(entry, arrays, workspace)` returns how many decisions it made. Threads claim a
    few entries at a time, since one may take far longer than the rest.
    """

    @kernel
    def claim_entries(claimed: Ints, entries: int, arrays: Any, workspace: Any) -> None:
        decisions = 0
        while decisions < _DECISIONS_PER_CALL:
            first = fetch_add(claimed, 0, _ENTRIES_PER_CLAIM)
            if first >= entries:
                return
            for entry in range(first, min(first + _ENTRIES_PER_CLAIM, entries)):
                decisions += work(entry, arrays, workspace)

    def run(entries: int, arrays: Any, new_workspace: Callable[[], Any]) -> None:
        claimed = np.zeros(1, np.int64)

        def claim_the_rest(thread: int) -> None:
            workspace = new_workspace()
            try:
                while claimed[0] < entries:
                    claim_entries(claimed, entries, arrays, workspace)
            finally:  # After an error, the other threads stop too.
                claimed[0] = entries

        # The first call compiles, which Ctrl-C cannot stop in a helper.
        cores = usable_cores() if claim_entries.signatures else 1  # type: ignore[attr-defined]
        in_parallel(claim_the_rest, range(max(min(cores, entries // _ENTRIES_PER_THREAD), 1)))

    return run
