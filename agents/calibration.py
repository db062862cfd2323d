"""Finding the temperatures at which an agent plays at each level's strength.

*Strength* is the mean reward against `heuristic`, scaled so that `random` has 0 and the agent 1.
A temperature's *regret* is the score that it gives up in sample positions, scaled so that the agent
has 0 and `random` 1. Strength is a smooth function of regret. Rounds of games fit that curve, each
at the temperatures that the earlier rounds suggest.

Work is counted in moves, never in seconds, so the result does not depend on the machine's speed.
"""

import itertools
import warnings
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from dicefort.agents.base import Agent, softmax
from dicefort.agents.heuristics import heuristic_evaluator
from dicefort.agents.values import GreedyAgent
from dicefort.agents.wins import only_wins
from dicefort.envs.core.game import Game
from dicefort.envs.core.tree import distinct_rows
from dicefort.envs.engine.rules import NOBODY
from dicefort.support.arrays import Doubles, Ints
from dicefort.support.progress import progress_bar

Score = Callable[[Ints], Doubles]

STRENGTHS = {"easy": 0.25, "medium": 0.55, "hard": 0.8}
"""Each level's target strength."""

_SEED = 1 << 55  # Far from the dice of training and of users' matches.
_BUDGET, _BUDGET_OF_A_SEARCH = 1_200_000, 60_000  # In legal moves weighed.
_MOST_FIRST_MOVES = 2_000_000  # The first round's games that are then unfinished count as stalled.
# Pairs of a target for the standard error of a strength, and the budgets to spend on reaching it.
_AIMS = (0.015, 1), (0.035, 3)
_USUAL_ACTIONS = 100  # With more, a move costs more in proportion.
_FEWEST_GAMES, _FIRST_GAMES, _MOST_GAMES = 4, 48, 4096  # At each temperature, in one round.
_FIRST_REGRETS = np.array([0.02, 0.07, 0.18, 0.4, 0.7])
_SCALE_POSITIONS = 512
# The curve is logistic in the log-odds of regret, plus sine waves of about these amplitudes.
# It is bent if a few mistakes cost much, and steep if games are long.
_BENDS, _STEEPNESSES = 2 ** np.arange(0, 9, 0.5), (1, 1.5, 2.2, 3.3)
_WAVES = np.arange(1, 7)
_WAVE_HEIGHTS = 0.1 / _WAVES**1.5


def sample_positions(game: Game, count: int) -> Ints:
    """Decisions from all stages of random games; always the same ones."""
    batch, found = game.batch(count // 16, _SEED, threads=1), []
    for _ in range(16 * 3):
        batch.step(batch.random_actions())
        found.append(batch.states.copy())
    return game.hide(np.concatenate(found[::3]))


def calibrate(agent: Agent, score: Score) -> Doubles:
    """The temperature of `score` for each of `STRENGTHS`."""
    game, searches = agent.game, agent.evaluator is not None and agent.evaluator.is_search
    size = max(game.num_actions / _USUAL_ACTIONS, 1)
    budget = (_BUDGET_OF_A_SEARCH if searches else _BUDGET) / size
    games = fewest = max(int(_FIRST_GAMES / size), _FEWEST_GAMES)
    # A large game is long, so the same strength is lost by smaller mistakes.
    bend = min(size, 5)
    regrets, spent, played = _FIRST_REGRETS / bend, 0, 0
    rounds: list[tuple[Doubles, Doubles]] = []
    with progress_bar(f"calibrating levels for {game}") as report:
        temperature_at = _regret_scale(game, score, max(int(_SCALE_POSITIONS / size), 64))
        while games >= fewest:
            tried = np.array([0.0, *temperature_at(regrets), np.inf])
            most_moves = np.inf if rounds else _MOST_FIRST_MOVES / size
            rewards, moves = _play(agent, score, tried, games, _SEED + played, most_moves)
            rounds.append((np.array([0.0, *regrets, 1.0]), rewards))
            regrets, error = _estimate(rounds, bend**2)
            spent, played = spent + moves, played + games
            report(min(spent / budget, 1.0))
            wanted = max(
                min(
                    played * ((error / aim) ** 2 - 1),
                    games * (max(budgets / size, 1) * budget - spent) / moves,
                )
                for aim, budgets in _AIMS[: 1 if error == np.inf else None]
            )
            games = int(min(wanted, 3 * played, _MOST_GAMES))
    if error == np.inf:
        warnings.warn(
            f"{agent.name} does not clearly beat random's results over {played} games of {game}, "
            "so its levels are a guess",
            stacklevel=2,
        )
    return np.array([float(f"{each:.2g}") for each in temperature_at(regrets)])


def _regret_scale(game: Game, score: Score, positions: int) -> Callable[[Doubles], Doubles]:
    """A function from regrets to temperatures."""
    states = sample_positions(game, positions)
    scores = score(states)
    is_legal, allowed = scores > -np.inf, only_wins(game, states, scores)
    costs = np.where(is_legal, allowed.max(axis=1, keepdims=True) - scores, 0).clip(0)
    of_random = (costs.sum(axis=1) / is_legal.sum(axis=1)).mean() or 1.0
    grid = of_random * np.geomspace(1e-3, 1e3, 61)
    regrets = [(softmax(allowed, each) * costs).sum(axis=1).mean() / of_random for each in grid]
    return lambda wanted: np.exp(np.interp(wanted, regrets, np.log(grid)))


def _play(
    agent: Agent, score: Score, temperatures: Doubles, games: int, seed: int, most_moves: float
) -> tuple[Doubles, int]:
    """(temperatures, rotations of the seats) rewards against `heuristic`, and the moves weighed.

    At 0 the agent itself plays, and at infinity `random`. All get the same dice and the same
    Gumbel noise, so their games part only where they choose differently.
    """
    game, rng, sides = agent.game, np.random.default_rng(seed), agent.game.num_sides
    games = -(-games // sides) * sides
    slots = np.tile(np.arange(games), len(temperatures))
    batch = game.batch(len(slots), seed, streams=slots // sides, restart=False)
    opponent, moves = GreedyAgent(heuristic_evaluator(game)), 1
    while moves < most_moves and len(rows := np.flatnonzero(batch.to_move != NOBODY)):
        states, actions = game.hide(batch.states[rows]), np.empty_like(rows)
        temperature = temperatures[rows // games]
        is_ours = batch.to_move[rows] % sides == slots[rows] % sides
        for player, turns in (opponent, ~is_ours), (agent, is_ours & (temperature == 0)):
            if turns.any():
                actions[turns] = player.actions(states[turns])
        moves += int(batch.masks[rows[is_ours & (temperature < np.inf)]].sum())
        if (sampled := is_ours & (temperature > 0)).any():
            logits = np.where(batch.masks[rows[sampled]], 0.0, -np.inf)
            if (scored := sampled & (temperature < np.inf)).any():
                firsts, copies = distinct_rows(states[scored])
                asked = states[scored][firsts]
                scores = only_wins(game, asked, score(asked))[copies]
                logits[scored[sampled]] = scores / temperature[scored, None]
            live, places = np.unique(slots[rows[sampled]], return_inverse=True)
            noise = rng.gumbel(size=(len(live), game.num_actions))
            actions[sampled] = (logits + noise[places]).argmax(axis=1)
        batch.step(actions, rows)
    rewards = game.returns(batch.states)[np.arange(len(slots)), slots % sides]
    return rewards.reshape(len(temperatures), -1, sides).mean(axis=2), moves


class _Fit(NamedTuple):
    log_evidence: float
    regrets: Doubles
    """Where the curve reaches each of `STRENGTHS`."""
    error: float
    """The largest standard error of a strength there."""


def _estimate(rounds: list[tuple[Doubles, Doubles]], usual_bend: float) -> tuple[Doubles, float]:
    """The regrets of `STRENGTHS` and their error, averaged over the curves by their evidence."""
    curves = itertools.product(_BENDS, _STEEPNESSES)
    fits = [fit for curve in curves if (fit := _fit(rounds, *curve))]
    if not fits:
        targets = np.array([*STRENGTHS.values()])
        return (1 - targets) / (1 - targets + usual_bend * targets), np.inf
    evidence, regrets, errors = map(np.array, zip(*fits, strict=True))
    weights = softmax(evidence[None], 1.0)[0]
    return np.exp(weights @ np.log(regrets.clip(1e-6))), float(weights @ errors)


def _basis(regrets: Doubles, bend: float, steepness: float) -> Doubles:
    """The first coefficient is the agent's own lead, since the waves are 0 at both ends."""
    kept = (1 - regrets) ** steepness
    strength = kept / (kept + (bend * regrets) ** steepness)
    return np.column_stack([strength, np.sin(np.pi * np.outer(strength, _WAVES))])


def _fit(rounds: list[tuple[Doubles, Doubles]], bend: float, steepness: float) -> _Fit | None:
    """Bayesian linear regression of reward on regret, from each round's regrets and rewards.

    Only differences within a rotation count, which takes out the luck that its games share.
    None if the agent has no clear lead.
    """
    targets, size = np.array([*STRENGTHS.values()]), len(_WAVES) + 1
    gram, moments, squares, freedom = np.zeros((size, size)), np.zeros(size), 1e-9, 0
    for regrets, rewards in rounds:
        basis, rotations = _basis(regrets, bend, steepness), rewards.shape[1]
        basis, differences = basis - basis.mean(axis=0), rewards - rewards.mean(axis=0)
        gram += rotations * basis.T @ basis
        moments += basis.T @ differences.sum(axis=1)
        squares += rotations * differences.var(axis=1).sum()
        freedom += (len(regrets) - 1) * (rotations - 1)
    gram, moments = gram * freedom / squares, moments * freedom / squares
    if moments[0] <= 3 * np.sqrt(gram[0, 0]):
        return None
    prior = (moments[0] / gram[0, 0] * _WAVE_HEIGHTS) ** -2.0
    covariance = np.linalg.inv(gram + np.diag([0, *prior]))
    fitted = covariance @ moments
    if (lead := fitted[0]) <= 0:
        return None
    evidence = moments @ fitted + np.linalg.slogdet(covariance)[1] + np.log(prior).sum()
    grid = np.linspace(1, 0, 401) ** 2
    curve = np.maximum.accumulate(_basis(grid, bend, steepness) @ fitted / lead)
    regrets = np.interp(targets, curve, grid)
    gradients = _basis(regrets, bend, steepness)
    gradients[:, 0] -= targets
    error = np.sqrt((gradients @ covariance * gradients).sum(axis=1).max()) / lead
    return _Fit((evidence - np.log(bend)) / 2 - np.log(steepness), regrets, error)
