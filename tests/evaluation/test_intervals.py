import numpy as np
import pytest
from scipy import stats

from dicefort.evaluation.intervals import Tally


def tally_of(*arrays):
    tally = Tally()
    for array in arrays:
        tally.add(np.asarray(array, float))
    return tally


def test_symmetric_samples_get_students_interval():
    half = np.random.default_rng(0).normal(0, 0.3, 200)
    samples = 0.1 + np.concatenate([half, -half])
    expected = stats.ttest_1samp(samples, 0).confidence_interval()
    assert tally_of(samples).interval(-1, 1) == pytest.approx(tuple(expected))


def test_samples_may_arrive_in_parts():
    samples = np.random.default_rng(0).exponential(0.1, 300)
    parts = tally_of(samples[:1], samples[1:70], samples[70:])
    assert parts.interval(0, 1) == pytest.approx(tally_of(samples).interval(0, 1))


def test_winning_everything_gets_the_exact_binomial_interval():
    expected = stats.binomtest(40, 40).proportion_ci()
    assert tally_of(np.ones(40)).interval(0, 1) == pytest.approx(tuple(expected))


def test_one_sample_says_nothing():
    assert tally_of([0.5]).interval(-1, 1) == (-1, 1)


@pytest.mark.parametrize("count", [3, 10, 50, 400])
@pytest.mark.parametrize("chance", [0.5, 0.9, 0.99])
def test_coverage_holds_for_few_and_lopsided_samples(count, chance):
    coverage = 0
    for wins in range(count + 1):
        low, high = tally_of(np.arange(count) < wins).interval(0, 1)
        coverage += (low <= chance <= high) * stats.binom.pmf(wins, count, chance)
    assert coverage > 0.93
