"""When a batch shares its jobs between threads, on a simulated clock."""

import pytest

from dicefort.envs.engine.pacing import Pacer

ALONE = 400e-6
JOBS = 20_000


def time_taken(pacer, shared_seconds, now=0.0):
    """How long the jobs take, in units of the time that they take alone."""
    began = now
    for job in range(JOBS):
        is_shared = pacer.should_share(0, now)
        ended = now + (shared_seconds(job) if is_shared else ALONE)
        (pacer.note_shared if is_shared else pacer.note_alone)(0, 4096, now, ended)
        now = ended
    return (now - began) / (JOBS * ALONE)


def test_sharing_goes_on_through_a_rare_hiccup():
    assert time_taken(Pacer(), lambda job: 0.005 if job % 1000 == 999 else ALONE / 2) < 0.53


@pytest.mark.parametrize(
    "shared_seconds",
    [lambda job: 2 * ALONE, lambda job: 0.03 if job % 10 == 0 else ALONE / 2],
    ids=["always slower", "often stalled"],
)
def test_sharing_that_loses_time_costs_little(shared_seconds):
    assert time_taken(Pacer(), shared_seconds) < 1.06


def test_sharing_resumes_when_the_cores_are_free_again():
    pacer = Pacer()
    busy = time_taken(pacer, lambda job: 3 * ALONE)
    assert time_taken(pacer, lambda job: ALONE / 2, now=busy * JOBS * ALONE) < 0.52
