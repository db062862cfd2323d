"""Aggregates that hold up with few runs.

Scores are (tasks, seeds); a stratified resample draws seeds within each task.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.stats import trim_mean

from dicefort.support.arrays import Doubles

RESAMPLES = 2000
_SCORES_AT_ONCE = 1 << 22


class Estimate(NamedTuple):
    value: float
    interval: tuple[float, float] | None
    """95%, from the percentiles of a stratified bootstrap; None with a single seed."""


def interquartile_mean(scores: Doubles) -> Estimate:
    """The mean of the middle half of all runs."""
    return _bootstrap(lambda each: trim_mean(each.reshape(len(each), -1), 0.25, axis=1), scores)


def mean(scores: Doubles) -> Estimate:
    return _bootstrap(lambda each: each.mean(axis=(1, 2)), scores)


def probability_of_improvement(first: Doubles, second: Doubles) -> Estimate:
    """The chance that a run of `first` beats one of `second` on a random task; ties count half."""

    def chance(these: Doubles, those: Doubles) -> Doubles:
        signs = np.sign(these[..., :, None] - those[..., None, :])
        chances: Doubles = (signs.mean(axis=(1, 2, 3)) + 1) / 2
        return chances

    return _bootstrap(chance, first, second)


def _bootstrap(statistic: Callable[..., Doubles], *tables: Doubles) -> Estimate:
    """`statistic` takes each table as (resamples, tasks, seeds), and gives one value a resample."""
    value = float(statistic(*(table[None] for table in tables))[0])
    tasks, seeds = tables[0].shape
    if seeds < 2:
        return Estimate(value, None)
    rng, rows = np.random.default_rng(0), np.arange(tasks)[:, None]
    at_once = max(_SCORES_AT_ONCE // (tasks * seeds ** len(tables)), 1)
    values = []
    for done in range(0, RESAMPLES, at_once):
        shape = (min(at_once, RESAMPLES - done), tasks, seeds)
        values.append(
            statistic(*(table[rows, rng.integers(seeds, size=shape)] for table in tables))
        )
    low, high = np.percentile(np.concatenate(values), [2.5, 97.5]).tolist()
    return Estimate(value, (low, high))
