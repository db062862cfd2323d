import numpy as np
import pytest
from scipy.stats import mannwhitneyu

from dicefort.suite.sweeps.statistics import interquartile_mean, probability_of_improvement


def test_the_interquartile_mean_ignores_a_quarter_at_each_end():
    assert interquartile_mean(np.array([[-99, 1, 2, 99], [0, 3, 6, 7.0]])).value == 3


def test_the_bootstrap_resamples_seeds_and_never_tasks():
    assert interquartile_mean(np.array([[0.0, 0, 0], [1, 1, 1]])) == (0.5, (0.5, 0.5))
    assert interquartile_mean(np.array([[0.0], [1]])) == (0.5, None)


def test_intervals_cover_the_true_value_about_as_often_as_they_should():
    rng, levels = np.random.default_rng(0), np.linspace(-1, 1, 5)[:, None]
    intervals = [interquartile_mean(levels + rng.normal(size=(5, 10))).interval for _ in range(200)]
    assert 0.88 <= np.mean([low < 0 < high for low, high in intervals]) <= 0.98


def test_the_probability_of_improvement_is_the_mean_of_mann_whitney_statistics():
    first, second = np.random.default_rng(0).integers(4, size=(2, 3, 5)).astype(float)
    value, (low, high) = probability_of_improvement(first, second)
    assert value == pytest.approx(mannwhitneyu(first, second, axis=1).statistic.mean() / 25)
    assert 0 <= low < value < high <= 1
    assert probability_of_improvement(first + 9, second) == (1, (1, 1))
