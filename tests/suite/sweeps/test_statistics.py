import numpy as np
import pytest
from scipy.stats import mannwhitneyu, norm, trim_mean, ttest_1samp

from dicefort.suite.sweeps.statistics import interquartile_mean, mean, probability_of_improvement


def test_the_interquartile_mean_ignores_a_quarter_at_each_end():
    assert interquartile_mean(np.array([[-99, 1, 2, 99], [0, 3, 6, 7.0]])).value == 3


def test_seeds_are_a_sample_and_tasks_are_not():
    assert interquartile_mean(np.array([[0.0, 0, 0], [1, 1, 1]])) == (0.5, (0.5, 0.5))
    assert interquartile_mean(np.array([[0.0], [1]])) == (0.5, None)


TRIALS = 1000
SEEDS = [2, 3, 4, 10]
LEVELS = np.linspace(0, 1, 8)[:, None]
SCORES = {
    "one task": lambda noise: noise[:1],
    "eight alike": lambda noise: noise,
    "eight apart": lambda noise: LEVELS + noise / 20,
    "eight of unequal noise": lambda noise: LEVELS + np.geomspace(0.01, 0.5, 8)[:, None] * noise,
    "four with one far noisier": lambda noise: (
        LEVELS[::2] + np.array([[0.01], [0.01], [0.3], [0.01]]) * noise[:4]
    ),
    "eight that share a seed's luck": lambda noise: LEVELS + noise[0] / 10 + noise / 30,
}


def coverage(truth, estimates):
    return np.mean([low <= truth <= high for _, (low, high) in estimates])


@pytest.mark.parametrize("seeds", SEEDS)
@pytest.mark.parametrize("kind", SCORES)
def test_the_intervals_of_scores_cover_the_truth(kind, seeds):
    rng, scores = np.random.default_rng(0), SCORES[kind]
    everything = scores(rng.normal(size=(8, 50_000))).ravel()
    sweeps = [scores(noise) for noise in rng.normal(size=(TRIALS, 8, seeds))]
    assert coverage(everything.mean(), map(mean, sweeps)) >= 0.93
    assert coverage(trim_mean(everything, 0.25), map(interquartile_mean, sweeps)) >= 0.93


@pytest.mark.parametrize("seeds", SEEDS)
@pytest.mark.parametrize("tasks", [1, 8])
@pytest.mark.parametrize("lead", [0, 1, 3])
def test_the_interval_of_an_improvement_covers_the_truth(lead, tasks, seeds):
    sweeps = np.random.default_rng(0).normal(size=(TRIALS, 2, tasks, seeds))
    estimates = (probability_of_improvement(first + lead, second) for first, second in sweeps)
    assert coverage(norm.cdf(lead / np.sqrt(2)), estimates) >= 0.93


def test_intervals_are_no_wider_than_they_need_be():
    scores = np.random.default_rng(0).normal(size=(8, 400))
    assert mean(scores[:1, :3]).interval == pytest.approx(
        ttest_1samp(scores[0, :3], 0).confidence_interval()
    )
    # These are the estimates' standard errors for many normal scores.
    for estimate, error in (mean(scores), 1), (interquartile_mean(scores), 1.093):
        width = np.diff(estimate.interval)[0]
        assert width == pytest.approx(2 * 1.96 * error / np.sqrt(scores.size), rel=0.15)


def test_the_probability_of_improvement_is_the_mean_of_mann_whitney_statistics():
    first, second = np.random.default_rng(0).integers(4, size=(2, 3, 5)).astype(float)
    value, (low, high) = probability_of_improvement(first, second)
    assert value == pytest.approx(mannwhitneyu(first, second, axis=1).statistic.mean() / 25)
    assert 0 <= low < value < high <= 1
    value, interval = probability_of_improvement(first + 9, second)
    assert (value, *interval) == pytest.approx((1, 0.025 ** (1 / 15), 1))


def test_the_probability_of_improvement_counts_every_pair_without_listing_them():
    rng = np.random.default_rng(0)
    first, second = rng.integers(5, size=(3, 7)), rng.integers(4, size=(3, 4))
    pairs = np.sign(first[:, :, None] - second[:, None, :])
    found = probability_of_improvement(first, second)
    assert found.value == pytest.approx((pairs.mean() + 1) / 2)
    many = np.arange(1e6)[None]  # Its pairs would take terabytes.
    assert probability_of_improvement(many, many).value == 0.5
