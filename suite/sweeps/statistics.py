"""Aggregates that hold up with few runs.

Scores are (tasks, seeds); a stratified resample draws seeds within each task.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.stats import bootstrap, trim_mean

from dicefort.support.arrays import Doubles

RESAMPLES = 2000
_PAIRS_AT_ONCE = 1 << 22


class Estimate(NamedTuple):
    value: float
    interval: tuple[float, float] | None
    """95%, from the percentiles of a stratified bootstrap; None with a single seed."""


def interquartile_mean(scores: Doubles) -> Estimate:
    """The mean of the middle half of all runs."""
    return _estimate(
        lambda *tasks, axis: trim_mean(np.concatenate(tasks, axis), 0.25, axis), scores
    )


def mean(scores: Doubles) -> Estimate:
    return _estimate(lambda *tasks, axis: np.concatenate(tasks, axis).mean(axis), scores)


def probability_of_improvement(first: Doubles, second: Doubles) -> Estimate:
    """The chance that a run of `first` beats one of `second` on a random task; ties count half."""

    def chance(*tasks: Doubles, axis: int) -> Doubles:
        these, those = np.stack(tasks[: len(first)]), np.stack(tasks[len(first) :])
        signs = np.sign(these[..., :, None] - those[..., None, :])
        chances: Doubles = (signs.mean(axis=(0, -2, -1)) + 1) / 2
        return chances

    return _estimate(chance, [*first, *second])


def _estimate(statistic: Callable[..., Doubles], scores: Doubles | list[Doubles]) -> Estimate:
    """SciPy resamples each row of `scores` on its own, and passes the rows to `statistic`."""
    value = float(statistic(*scores, axis=-1))
    if min(map(len, scores)) < 2:
        return Estimate(value, None)
    batch = max(_PAIRS_AT_ONCE // (len(scores) * max(map(len, scores)) ** 2), 1)
    low, high = bootstrap(
        tuple(scores), statistic, n_resamples=RESAMPLES, batch=batch, method="percentile", rng=0
    ).confidence_interval
    return Estimate(value, (float(low), float(high)))
