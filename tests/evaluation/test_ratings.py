import itertools
import math

import numpy as np
import pytest

from dicefort.evaluation.ratings import Meeting, bradley_terry

STRENGTHS = [0, 60, 250, -120, 700]


def meeting(first, second, scores, block=1):
    means = np.asarray(scores, float).reshape(-1, block).mean(axis=1)
    return Meeting(first, second, means, np.full(len(means), block))


def simulated(strengths, games, rng, block):
    def chance(first, second):
        return 1 / (1 + 10 ** ((strengths[second] - strengths[first]) / 400))

    pairs = itertools.combinations(range(len(strengths)), 2)
    return [meeting(*pair, rng.random(games) < chance(*pair), block) for pair in pairs]


def test_known_strengths_are_recovered():
    meetings = simulated(STRENGTHS, 20_000, np.random.default_rng(0), block=200)
    fitted = bradley_terry(len(STRENGTHS), meetings)
    assert [each.rating for each in fitted] == pytest.approx(STRENGTHS, abs=10)
    assert fitted[0] == (0, (0, 0))
    assert all(4 < np.ptp(each.interval) < 25 for each in fitted[1:])


@pytest.mark.slow
def test_intervals_cover_known_strengths():
    rng, strengths, covered = np.random.default_rng(0), STRENGTHS[:3], []
    for seed in range(80):
        fitted = bradley_terry(3, simulated(strengths, 200, rng, block=2), seed=seed)
        covered += [fitted[i].interval.low < strengths[i] < fitted[i].interval.high for i in (1, 2)]
    assert 0.9 <= np.mean(covered) < 0.99


@pytest.mark.parametrize("games", [1, 100, 10**9])
def test_winning_or_losing_everything_gives_finite_ratings_in_order(games):
    def sweep(winner, loser):
        return Meeting(winner, loser, np.ones(1), np.array([games]))

    anchor, best, worst = bradley_terry(3, [sweep(1, 0), sweep(1, 2), sweep(0, 2)])
    assert worst.rating < anchor.rating == 0 < best.rating
    for rating, (low, high) in (best, worst):
        assert -math.inf < low < rating < high < math.inf


def test_a_player_with_no_link_to_the_anchor_is_not_rated():
    fitted = bradley_terry(4, [meeting(3, 0, [1, 0, 1]), meeting(1, 2, [1, 0])], anchor=3)
    assert fitted[1] is fitted[2] is None
    assert fitted[0].rating < fitted[3].rating == 0
