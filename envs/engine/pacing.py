"""Times jobs, to decide whether running them on several threads is faster at present."""

import math
from collections import defaultdict

_MAX_CREDIT = 0.02  # Seconds. Time saved earlier can offset one slow job.
_LOSS_TOLERATED = 0.001
_BACKOFF_PER_LOSS = 20
_MAX_BACKOFF = 2.0
_JOBS_PER_SAMPLE = 512


class Pacer:
    """On busy cores, workers start late or are preempted in the middle of a chunk.

    So each shared job is compared with the same job done alone. Once sharing has lost time, jobs
    are done alone for many times as long, which bounds the loss to a few percent.
    """

    def __init__(self) -> None:
        self._last_sample: dict[int, float] = {}
        self._seconds_alone: defaultdict[int, float] = defaultdict(float)
        self._jobs: defaultdict[int, int] = defaultdict(int)
        self._credit = 0.0
        self._backoff_until = -math.inf

    def should_share(self, job: int, now: float) -> bool:
        is_sample = self._jobs[job] % _JOBS_PER_SAMPLE == 0
        self._jobs[job] += 1
        return not is_sample and now >= self._backoff_until

    def note_alone(self, job: int, items: int, began: float, ended: float) -> None:
        sample = (ended - began) / items
        # The shorter of two samples, since either may have been interrupted.
        self._seconds_alone[job] = min(sample, self._last_sample.get(job, sample))
        self._last_sample[job] = sample

    def note_shared(self, job: int, items: int, began: float, ended: float) -> None:
        saved = items * self._seconds_alone[job] - (ended - began)
        self._credit = min(self._credit + saved, _MAX_CREDIT)
        if self._credit < -_LOSS_TOLERATED:
            self._backoff_until = ended + min(-self._credit * _BACKOFF_PER_LOSS, _MAX_BACKOFF)
            self._credit = 0.0
