"""Deciding, from how long jobs take, whether sharing them between threads pays just now."""

import math
from collections import Counter, defaultdict, deque

_MOST_CREDIT = 0.02  # Seconds. Lets a long gain absorb one hiccup.
_LOSS_TOLERATED = 0.001
_REST_PER_LOSS = 20
_LONGEST_REST = 2.0
_JOBS_PER_SAMPLE = 128


class Pacer:
    """While other processes hold the cores, helpers come late or lose their core in mid-piece.

    So each shared job is compared with the same job done alone. Once sharing has lost time, jobs
    are done alone for many times as long, which bounds the loss to a few percent.
    """

    def __init__(self) -> None:
        self._seconds_alone: defaultdict[int, deque[float]] = defaultdict(_two_samples)
        self._jobs: Counter[int] = Counter()
        self._credit = 0.0
        self._resting_until = -math.inf

    def should_share(self, job: int, now: float) -> bool:
        is_sample = self._jobs[job] % _JOBS_PER_SAMPLE == 0
        self._jobs[job] += 1
        return not is_sample and now >= self._resting_until

    def note_alone(self, job: int, items: int, began: float, ended: float) -> None:
        self._seconds_alone[job].append((ended - began) / items)

    def note_shared(self, job: int, items: int, began: float, ended: float) -> None:
        # The shorter of two samples, since either may have been interrupted.
        saved = items * min(self._seconds_alone[job], default=0.0) - (ended - began)
        self._credit = min(self._credit + saved, _MOST_CREDIT)
        if self._credit < -_LOSS_TOLERATED:
            self._resting_until = ended + min(-self._credit * _REST_PER_LOSS, _LONGEST_REST)
            self._credit = 0.0


def _two_samples() -> deque[float]:
    return deque(maxlen=2)
