"""Deciding, from how long jobs take, whether sharing them between threads pays just now."""

import math
from collections import defaultdict

_MOST_CREDIT = 0.02  # Seconds. Lets a long gain absorb one hiccup.
_LOSS_TOLERATED = 0.001
_REST_PER_LOSS = 20
_LONGEST_REST = 2.0
_JOBS_PER_SAMPLE = 512


class Pacer:
    """While other processes hold the cores, helpers come late or lose their core in mid-piece.

    So each shared job is compared with the same job done alone. Once sharing has lost time, jobs
    are done alone for many times as long, which bounds the loss to a few percent.
    """

    def __init__(self) -> None:
        self._last_sample: dict[int, float] = {}
        self._seconds_alone: defaultdict[int, float] = defaultdict(float)
        self._jobs: defaultdict[int, int] = defaultdict(int)
        self._credit = 0.0
        self._resting_until = -math.inf

    def should_share(self, job: int, now: float) -> bool:
        is_sample = self._jobs[job] % _JOBS_PER_SAMPLE == 0
        self._jobs[job] += 1
        return not is_sample and now >= self._resting_until

    def note_alone(self, job: int, items: int, began: float, ended: float) -> None:
        sample = (ended - began) / items
        # The shorter of two samples, since either may have been interrupted.
        self._seconds_alone[job] = min(sample, self._last_sample.get(job, sample))
        self._last_sample[job] = sample

    def note_shared(self, job: int, items: int, began: float, ended: float) -> None:
        saved = items * self._seconds_alone[job] - (ended - began)
        self._credit = min(self._credit + saved, _MOST_CREDIT)
        if self._credit < -_LOSS_TOLERATED:
            self._resting_until = ended + min(-self._credit * _REST_PER_LOSS, _LONGEST_REST)
            self._credit = 0.0
