"""Means with 95% intervals, gathered in constant memory."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from dicefort.support.arrays import Doubles

TAIL = 0.025
"""The chance that the truth lies beyond one end of an interval."""
FEW_SAMPLES = 30
"""Fewer samples than this say little about their own variance."""
NEGLIGIBLE_STD = 1e-5
"""A standard deviation that rounding alone can explain."""


class Interval(NamedTuple):
    """A 95% confidence interval, from `low` to `high`."""

    low: float
    high: float


class Tally:
    """Independent samples of one quantity, which arrive in arrays."""

    def __init__(self) -> None:
        self.count = 0
        # Powers are summed about the first array's mean, so that little is lost to rounding.
        self._origin = 0.0
        self._power_sums = np.zeros(3)

    def add(self, samples: Doubles) -> None:
        if not self.count:
            self._origin = float(samples.mean())
        self.count += len(samples)
        self._power_sums += [((samples - self._origin) ** power).sum() for power in (1, 2, 3)]

    @property
    def mean(self) -> float:
        return self._origin + float(self._power_sums[0]) / self.count

    @property
    def variance(self) -> float:
        return self._central_moments()[0] * self.count / max(self.count - 1, 1)

    @property
    def varies(self) -> bool:
        return self.variance > NEGLIGIBLE_STD**2

    def mean_within(self, lowest: float, highest: float) -> float:
        """The mean of luck-adjusted samples can stray past what the true mean could be."""
        return min(max(self.mean, lowest), highest)

    def interval(self, lowest: float, highest: float, tail_weight: float = 1.0) -> Interval:
        """A 95% interval for the mean, which is known to lie from `lowest` to `highest`.

        It is Student's, corrected for skewness. An extreme result may be too rare to have been
        sampled, so it also reaches as far as one could move the mean, scaled by `tail_weight`.
        """
        mean, count = self.mean_within(lowest, highest), self.count
        below = above = math.inf
        if count > 1:
            quantile = float(stdtrit(count - 1, 1 - TAIL))
            error = math.sqrt(self.variance / count)
            # The first term of the Cornish-Fisher expansion of the t statistic.
            stretch = self._skewness() * (2 * quantile**2 + 1) / (6 * math.sqrt(count))
            below = error * (quantile + max(-stretch, 0))
            above = error * (quantile + max(stretch, 0))
        unseen = tail_weight * (1 - TAIL ** (1 / count))
        below = max(below, unseen * (mean - lowest))
        above = max(above, unseen * (highest - mean))
        return Interval(max(mean - below, lowest), min(mean + above, highest))

    def _central_moments(self) -> tuple[float, float]:
        first, second, third = (self._power_sums / self.count).tolist()
        return max(second - first**2, 0.0), third - 3 * first * second + 2 * first**3

    def _skewness(self) -> float:
        second, third = self._central_moments()
        return third / math.sqrt(second) ** 3 if self.varies else 0.0
