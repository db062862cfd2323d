"""Checking `dice_weights`, and turning them into the thresholds that `loaded` draws with."""

import numpy as np
from numpy.typing import ArrayLike

from dicefort.envs.engine.rules import FACES
from dicefort.envs.fortress.loaded import THRESHOLD_BITS
from dicefort.support.arrays import Doubles
from dicefort.support.errors import InputError

# A die that shows one face more often than this counts as never varying.
_FIXED = 0.999
# Six dice that go this low less often than this will not do so together in any useful time.
_WITHIN_REACH = 0.15


def check_weights(dice_weights: ArrayLike, players: int, bag: bool) -> Doubles:
    shape = f"{players} rows (players) of {FACES} numbers (faces)"
    try:
        weights = np.asarray(dice_weights).astype(np.float64, casting="same_kind")
    except (TypeError, ValueError):
        raise InputError(f"dice_weights must be {shape}") from None
    if weights.shape != (players, FACES):
        raise InputError(f"dice_weights must be {shape}, not of shape {weights.shape}")
    with np.errstate(over="ignore", invalid="ignore"):
        totals = weights.sum(axis=1, keepdims=True)
    if not (np.isfinite(totals).all() and (weights >= 0).all() and (totals > 0).all()):
        raise InputError("dice_weights must be finite and not negative, and no row all zero")
    if tied := _lasting_tie(weights / totals, bag):
        how = "the bag can deal two equal hands of them" if bag else "it is the same face"
        raise InputError(
            f"dice_weights could tie the opening roll for ever: the dice of players {tied[0]} "
            f"and {tied[1]} nearly always show one face, {how}, and nobody else rolls lower"
        )
    return weights


def thresholds(weights: Doubles) -> list[int]:
    cumulative = weights.cumsum(axis=1)
    scaled = cumulative / cumulative[:, -1:] * 2**THRESHOLD_BITS
    return [int(threshold) for threshold in scaled.ravel()]


def _lasting_tie(chances: Doubles, bag: bool) -> list[int] | None:
    """Two players whose dice can tie for the start at every roll, if there are any.

    Raising any die raises its hand's rank, so a tie lasts only between two hands that never
    vary, and only if no other hand can go lower.
    """
    lowest = (chances.cumsum(axis=1) >= _WITHIN_REACH).argmax(axis=1)
    fixed = np.flatnonzero(chances.max(axis=1) > _FIXED)
    if len(fixed) < 2:
        return None
    pair = fixed[lowest[fixed].argsort(kind="stable")[:2]]
    low, high = lowest[pair]
    others = np.sort(np.delete(lowest, pair))
    if bag:
        # Two hands of three low and three high dice tie. At best, the others' higher half
        # makes their walls.
        dice = others.repeat(2)
        lasts = (dice[len(others) :] - high).sum() >= 0
    else:
        lasts = low == high and (others >= low).all()
    return sorted(pair.tolist()) if lasts else None
