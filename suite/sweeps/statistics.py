"""Aggregates whose 95% intervals hold with as few as two seeds.

Scores are (tasks, seeds). The tasks are fixed, so only the seeds are a sample. A bootstrap would
not do: resampling three seeds gives intervals that miss a quarter of the time.
"""

import math
from typing import Literal, NamedTuple

import numpy as np
from scipy.special import betaincinv, stdtrit

from dicefort.evaluation.intervals import TAIL
from dicefort.support.arrays import Doubles


class Estimate(NamedTuple):
    value: float
    interval: tuple[float, float] | None
    """95%; None with a single seed."""


def mean(scores: Doubles) -> Estimate:
    value = float(scores.mean())
    if scores.shape[1] < 2:
        return Estimate(value, None)
    margin = _margin(scores, scores.size)
    return Estimate(value, (value - margin, value + margin))


def interquartile_mean(scores: Doubles) -> Estimate:
    """The mean of the middle half of all runs, with Tukey and McLaughlin's interval.

    That rests on scores clipped at the quartiles. Few runs place those poorly, so it is widened to
    what clipping a standard error's worth of runs further out gives, if half of those are kept.
    """
    ranked, cut = np.sort(scores, axis=None), scores.size // 4
    value = float(ranked[cut : scores.size - cut].mean())
    if scores.shape[1] < 2:
        return Estimate(value, None)
    further_out = max(cut - math.ceil(math.sqrt(scores.size * 3 / 16)), 0)
    margin = max(
        _margin(scores.clip(ranked[ends], ranked[-1 - ends]), scores.size - cut - ends)
        for ends in (cut, further_out)
    )
    # Whole runs cannot always be cut at a quarter, which is where the true value is cut.
    exact = float(ranked.repeat(4)[scores.size : 3 * scores.size].mean())
    return Estimate(value, (min(value, exact) - margin, max(value, exact) + margin))


def probability_of_improvement(first: Doubles, second: Doubles) -> Estimate:
    """The chance that a run of `first` beats one of `second` on a random task; ties count half.

    It varies no more than the share of wins would if each run met just one other. So that share's
    exact (Clopper-Pearson) interval serves, even when every run has won.
    """
    sides: tuple[Literal["left", "right"], ...] = "left", "right"  # A tie is counted by one.
    beaten = (
        np.searchsorted(np.sort(others), own, side).sum()
        for own, others in zip(first, second, strict=True)
        for side in sides
    )
    chance = float(sum(beaten)) / (2 * first.size * second.shape[1])
    seeds = min(first.shape[1], second.shape[1])
    if seeds < 2:
        return Estimate(chance, None)
    wins, losses = chance * len(first) * seeds, (1 - chance) * len(first) * seeds
    low = float(betaincinv(wins, losses + 1, TAIL)) if wins else 0.0
    high = float(betaincinv(wins + 1, losses, 1 - TAIL)) if losses else 1.0
    return Estimate(chance, (low, high))


def _margin(scores: Doubles, kept: int) -> float:
    """Half the width of the interval for the sum of `scores` divided by `kept`.

    It is the wider of Student's over whole seeds, which holds though a seed's runs share their
    luck, and Welch's over single runs, which does not shrink when the seeds' sums happen to agree.
    """
    seeds, variances = scores.shape[1], scores.var(axis=1, ddof=1)
    if not (variances**2).any():
        return 0.0

    def margin(variance: float, freedom: float) -> float:
        trimming = kept * (kept - 1) / (scores.size * (scores.size - 1))
        error = math.sqrt(variance * seeds / trimming) / scores.size
        return error * float(stdtrit(freedom, 1 - TAIL))

    welch = (seeds - 1) * variances.sum() ** 2 / (variances**2).sum()
    return max(margin(scores.sum(axis=0).var(ddof=1), seeds - 1), margin(variances.sum(), welch))
