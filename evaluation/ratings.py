"""Bradley-Terry ratings on the Elo scale, with bootstrap intervals."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse.csgraph import connected_components
from scipy.special import expit

from dicefort.evaluation.intervals import TAIL, Interval
from dicefort.support.arrays import Doubles, Ints

ELO_PER_LOG_ODDS = 400 / math.log(10)
"""A lead of 400 points is odds of 10 to 1."""

_RESAMPLES = 1000
_SLICES = 5  # Fitted one after another, to save memory.
_PRIOR = 0.5  # Jeffreys: half a sample won and half a one lost, so that ratings stay finite.
_MIN_PRIOR = 1e-4  # Keeps the equations well conditioned.
_MAX_ITERATIONS = 200
_MAX_STEP = 1.0


class Meeting(NamedTuple):
    """What player `first` scored against `second`, from 0 to 1, in independent blocks of samples.

    `scores` holds each block's mean, and `sizes` its number of samples.
    """

    first: int
    second: int
    scores: Doubles
    sizes: Ints


class Strength(NamedTuple):
    rating: float
    interval: Interval


def bradley_terry(
    players: int, meetings: Sequence[Meeting], anchor: int = 0, seed: int = 0
) -> list[Strength | None]:
    """Each player's rating, the anchor's being 0; None if no chain of meetings leads to it.

    Intervals come from the Bayesian bootstrap, which weights the blocks at random. Unlike
    resampling, it still varies when one player won everything.
    """
    rng = np.random.default_rng(seed)
    wins = np.zeros((1 + _RESAMPLES, players, players))
    for first, second, scores, sizes in meetings:
        # Entry 0 is the results as they are.
        weights = np.vstack([sizes, sizes * rng.exponential(size=(_RESAMPLES, len(sizes)))])
        drawn = np.maximum(rng.gamma(_PRIOR, size=(_RESAMPLES, 2)), _MIN_PRIOR)
        priors = np.vstack([[_PRIOR, _PRIOR], drawn])
        total = weights.sum(axis=1)
        won = np.clip(weights @ scores, 0, total)  # Adjusted scores can stray past 0 and 1.
        wins[:, first, second] += won + priors[:, 0]
        wins[:, second, first] += total - won + priors[:, 1]
    groups = connected_components(wins[0] > 0, directed=False)[1]
    others = [p for p in range(players) if groups[p] == groups[anchor] and p != anchor]
    linked = [anchor, *others]
    wins = wins[:, linked][:, :, linked]
    fitted = _fit(wins[:1], np.zeros(len(linked)))[0]
    resampled = np.vstack([_fit(some, fitted) for some in np.array_split(wins[1:], _SLICES)])
    bounds = np.quantile(resampled, [TAIL, 1 - TAIL], axis=0)
    strengths: list[Strength | None] = [None] * players
    for player, points in zip(
        linked, np.vstack([fitted, bounds]).T * ELO_PER_LOG_ODDS, strict=True
    ):
        rating, low, high = points.tolist()
        strengths[player] = Strength(rating, Interval(min(low, rating), max(high, rating)))
    return strengths


def _fit(wins: Doubles, start: Doubles) -> Doubles:
    """The likeliest log-strengths for each of (tables, players, players), by Newton's method.

    The first player's stays at 0.
    """
    strengths, losses = np.tile(start, (len(wins), 1)), wins.mT
    for _ in range(_MAX_ITERATIONS):
        chances = expit(strengths[:, :, None] - strengths[:, None, :])
        gradient = (wins * chances.mT - losses * chances).sum(axis=2, keepdims=True)
        information = (wins + losses) * chances * chances.mT
        hessian = information.sum(axis=2, keepdims=True) * np.eye(len(start)) - information
        steps = np.linalg.solve(hessian[:, 1:, 1:], gradient[:, 1:])[..., 0]
        lengths = np.abs(steps).max(axis=1, keepdims=True, initial=0)
        strengths[:, 1:] += steps / np.maximum(lengths / _MAX_STEP, 1)
        if lengths.max() < 1e-6:
            break
    return strengths
