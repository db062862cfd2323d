"""Solving an `Arena` by policy iteration, with a game that never ends worth 0.

The Bellman equation alone does not settle such a game: where both players can stall, any value
confirms itself, so value iteration may keep an early over-estimate for ever. Here values are
always those of actual play, and are accepted only with a proof: no move is better, and wherever
a side is ahead it can force the game towards an end by best moves alone.
"""

import math
from typing import NamedTuple

import numpy as np

from dicefort.agents.solvers import arena as kernels
from dicefort.agents.solvers.arena import PATIENCE, Arena, Picks
from dicefort.envs.engine.rules import FACES
from dicefort.support.arrays import Doubles
from dicefort.support.errors import InputError
from dicefort.support.progress import Report, silently

_FIRST_TOLERANCE = 1e-2
_LAST_TOLERANCE = 1e-13
_TIGHTENING = 0.05
# A switch must gain this many tolerances, or rounding could make a winner choose a loop.
_MARGIN = 10
_IMPROVING_SWEEPS = 3
_URGENCY_SWEEPS = 8
_KRYLOV_STEPS = 150
_LEAST_SHRINK = 0.1
# While many moves still change, it is enough for a round to shrink the error by this factor.
_ROUGH_SHRINK = 0.02
_ROUGH_ROUNDS = 12
_ROUNDS_TOGETHER = 40
_MOST_ROUNDS = 200
_TOO_LONG = "some games last so long that their values cannot be made sure"


class Solved(NamedTuple):
    values: Doubles
    delays: Doubles
    """Roughly, the turns left. The side ahead ends the game by taking, of its best moves, the one
    that leads to the least delay."""


def solve_arena(arena: Arena, report: Report = silently) -> Solved:
    """Each node's value to its roller. Overwrites the chances of moves that are chosen."""
    if not arena.options.any():
        return _follow_policies(arena)
    return _improve_together(arena, _ROUNDS_TOGETHER, report) or _improve_by_turns(arena)


def _follow_policies(arena: Arena) -> Solved:
    values = np.zeros(len(arena.fatal))
    for _ in range(_MOST_ROUNDS):
        if _evaluate(arena, values, _LAST_TOLERANCE):
            return Solved(values, np.zeros_like(values))
    raise InputError(_TOO_LONG)


def _improve_together(arena: Arena, rounds: int, report: Report = silently) -> Solved | None:
    """Everyone switches at once. That is fast, but if both players choose it can go in circles."""
    values, picks = _initial_policy(arena)
    tolerance = _FIRST_TOLERANCE
    for done in range(rounds):
        switches = sum(
            kernels.improve(arena, values, picks, _MARGIN * tolerance)
            for _ in range(_IMPROVING_SWEEPS)
        )
        tolerance = max(tolerance * _TIGHTENING, _LAST_TOLERANCE)
        was_settled = _evaluate(arena, values, tolerance, roughly=done < _ROUGH_ROUNDS)
        report(0.9 * math.log(tolerance) / math.log(_LAST_TOLERANCE))
        if was_settled and not switches and tolerance == _LAST_TOLERANCE:
            if solved := _prove(arena, arena, values, picks):
                return solved
            _evaluate(arena, values, tolerance)
    return None


def _improve_by_turns(arena: Arena) -> Solved:
    """One player switches only against the other's best response, so every round is a gain."""
    count = len(arena.fatal)
    both = Arena.join([arena._replace(targets=arena.targets + np.uint32(count)), arena])
    leads = np.arange(2 * count)[:, None] < count
    leader, responder = (both._replace(options=both.options * own) for own in (leads, ~leads))
    _, picks = _initial_policy(leader)
    for _ in range(_MOST_ROUNDS):
        if not (response := _improve_together(responder, _MOST_ROUNDS)):
            break
        if kernels.improve(leader, response.values, picks, _MARGIN * _LAST_TOLERANCE):
            continue
        if solved := _prove(both, leader, response.values, picks):
            return Solved(solved.values[:count], solved.delays[:count])
    raise InputError(_TOO_LONG)


def _initial_policy(arena: Arena) -> tuple[Doubles, Picks]:
    values = np.zeros(len(arena.fatal))
    picks = np.zeros((len(values), FACES), np.uint8)
    kernels.improve(arena, values, picks, -math.inf)
    return values, picks


def _prove(arena: Arena, choosers: Arena, values: Doubles, picks: Picks) -> Solved | None:
    """Accept values that no move improves on; or else switch the `choosers` who can stall."""
    urgency = np.zeros_like(values)
    sweeps, reached = 0, -1
    while reached < (reached := int(np.count_nonzero(urgency))) or sweeps < _URGENCY_SWEEPS:
        kernels.raise_urgency(arena, values, urgency)
        sweeps += 1
    if urgency.all():
        return Solved(values, np.log(urgency) / math.log(PATIENCE))
    kernels.stall(choosers, values, urgency, picks)
    return None


def _evaluate(arena: Arena, values: Doubles, tolerance: float, roughly: bool = False) -> bool:
    """Bring `values` towards those of the present chances; return whether they were there.

    Plain sweeps can need many thousands where games are long, hence a Krylov method.
    """
    from scipy.sparse.linalg import LinearOperator, bicgstab

    can_end = arena.fatal > 0
    while kernels.spread_endings(arena, can_end):
        pass
    stale = np.abs(values[~can_end]).max(initial=0)
    values[~can_end] = 0

    def change(start: Doubles, loss: float) -> Doubles:
        swept = start.copy()
        for _ in range(2):
            kernels.sweep(arena, swept, loss)
        swept -= start
        return swept

    residual = change(values, -1.0)
    size = float(np.abs(residual).max())
    if size <= tolerance:
        return bool(stale <= tolerance)
    system = LinearOperator((len(values),) * 2, lambda error: change(error, 0.0), dtype=float)
    shrink = float(np.clip(tolerance / size, _ROUGH_SHRINK if roughly else 0, _LEAST_SHRINK))
    with np.errstate(all="ignore"):
        step, _ = bicgstab(system, residual / -size, rtol=shrink, maxiter=_KRYLOV_STEPS)
    # The method can break down; the sweeps that made the residual are always a step forward.
    values += step * size if np.isfinite(step).all() else residual
    np.clip(values, -1, 1, out=values)
    return False
