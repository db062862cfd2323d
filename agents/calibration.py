"""Finding the temperatures at which an agent keeps given shares of its lead over `random`.

A temperature is placed on a scale of *regret*: the score that it gives up in sample positions, from
0 for the agent itself to 1 for `random`. Reward against `heuristic` is a smooth curve on that
scale. Rounds of games fit the curve, each at the temperatures that the earlier ones point to.
Work is counted in moves, never in seconds, so the result does not depend on the machine's speed.
"""

import warnings
from collections.abc import Callable

import numpy as np

from dicefort.agents.base import Agent, softmax
from dicefort.agents.heuristics import HeuristicAgent, heuristic_evaluator
from dicefort.agents.wins import only_wins
from dicefort.envs.core.game import Game
from dicefort.envs.core.tree import distinct_rows
from dicefort.envs.engine.rules import NOBODY
from dicefort.support.arrays import Doubles, Ints
from dicefort.support.progress import progress_bar

Score = Callable[[Ints], Doubles]

SHARES = {"easy": 0.25, "medium": 0.55, "hard": 0.8}
"""How far each level's reward against `heuristic` lies from `random`'s to the agent's own."""

_SEED = 1 << 55  # Far from the dice of training and of users' matches.
_PRECISION = 0.015  # The standard error of a share at which the games stop,
_MOST_MOVES = 1_200_000  # unless this many legal moves have been weighed by then.
_MOST_MOVES_OF_A_SEARCH = 100_000
_FIRST_GAMES, _MOST_GAMES = 48, 4096  # At each temperature, in one round.
_FIRST_REGRETS = np.array([0.03, 0.1, 0.25, 0.45, 0.7])
_SCALE_POSITIONS = 512
# The curve is a straight line plus sine waves, of about these heights as shares of the lead.
_WAVES = np.arange(1, 9)
_WAVE_HEIGHTS = 0.2 / _WAVES**1.5


def sample_positions(game: Game, count: int) -> Ints:
    """Decisions from all stages of random games; always the same ones."""
    batch, found = game.batch(count // 16, _SEED, threads=1), []
    for _ in range(16 * 3):
        batch.step(batch.random_actions())
        found.append(batch.states.copy())
    return np.concatenate(found[::3])


def calibrate(agent: Agent, score: Score) -> Doubles:
    """The temperature of `score` for each of `SHARES`."""
    game, evaluator = agent.game, getattr(agent, "evaluator", None)
    searches = hasattr(evaluator, "simulations") or getattr(evaluator, "shallower", None)
    budget = _MOST_MOVES_OF_A_SEARCH if searches else _MOST_MOVES
    curve, games, spent, played = _Curve(), _FIRST_GAMES, 0, 0
    with progress_bar(f"calibrating levels for {game}") as report:
        temperature_at, regrets = _regret_scale(game, score), _FIRST_REGRETS
        while games >= _FIRST_GAMES:
            tried = np.array([0.0, *temperature_at(regrets), np.inf])
            rewards, moves = _play(agent, score, tried, games, _SEED + played)
            curve.add(np.array([0.0, *regrets, 1.0]), rewards)
            regrets, error = curve.regrets_for(np.array([*SHARES.values()]))
            spent, played = spent + moves, played + games
            report(min(spent / budget, 1.0))
            needed = played * (min(error / _PRECISION, 1e3) ** 2 - 1)
            games = int(min(needed, 3 * played, _MOST_GAMES, games * (budget - spent) / moves))
    if error == np.inf:
        warnings.warn(
            f"{agent.name} does not clearly beat random's results in {game}, "
            "so its levels may not differ in strength",
            stacklevel=2,
        )
    return np.array([float(f"{each:.2g}") for each in temperature_at(regrets)])


def _regret_scale(game: Game, score: Score) -> Callable[[Doubles], Doubles]:
    """A function from regrets to temperatures."""
    states = sample_positions(game, _SCALE_POSITIONS)
    scores = score(states)
    is_legal, allowed = scores > -np.inf, only_wins(game, states, scores)
    costs = np.where(is_legal, allowed.max(axis=1, keepdims=True) - scores, 0).clip(0)
    of_random = (costs.sum(axis=1) / is_legal.sum(axis=1)).mean() or 1.0
    grid = of_random * np.geomspace(1e-3, 1e3, 61)
    regrets = [(softmax(allowed, each) * costs).sum(axis=1).mean() / of_random for each in grid]
    return lambda wanted: np.exp(np.interp(wanted, regrets, np.log(grid)))


def _play(
    agent: Agent, score: Score, temperatures: Doubles, games: int, seed: int
) -> tuple[Doubles, int]:
    """(temperatures, rotations of the seats) rewards against `heuristic`, and the moves weighed.

    At 0 the agent itself plays, and at infinity `random`. All get the same dice and the same
    Gumbel noise, so their games part only where they choose differently.
    """
    game, rng, sides = agent.game, np.random.default_rng(seed), agent.game.num_sides
    games = -(-games // sides) * sides
    slots, heats = np.tile(np.arange(games), len(temperatures)), temperatures.repeat(games)
    batch = game.batch(len(slots), seed, streams=slots // sides, restart=False)
    opponent, moves = HeuristicAgent(heuristic_evaluator(game)), 1
    while len(rows := np.flatnonzero(batch.to_move != NOBODY)):
        states, actions, heat = batch.states[rows], np.empty_like(rows), heats[rows]
        is_ours = batch.to_move[rows] % sides == slots[rows] % sides
        for player, turns in (opponent, ~is_ours), (agent, is_ours & (heat == 0)):
            if turns.any():
                actions[turns] = player.actions(states[turns])
        moves += np.count_nonzero(batch.masks[rows[is_ours & (heat < np.inf)]])
        if (sampled := is_ours & (heat > 0)).any():
            logits = np.where(batch.masks[rows[sampled]], 0.0, -np.inf)
            if (careful := sampled & (heat < np.inf)).any():
                firsts, copies = distinct_rows(states[careful])
                asked = states[careful][firsts]
                scores = only_wins(game, asked, score(asked))[copies]
                logits[careful[sampled]] = scores / heat[careful, None]
            live, places = np.unique(slots[rows[sampled]], return_inverse=True)
            noise = rng.gumbel(size=(len(live), game.num_actions))
            actions[sampled] = (logits + noise[places]).argmax(axis=1)
        batch.step(actions, rows)
    rewards = game.returns(batch.states)[np.arange(len(slots)), slots % sides]
    return rewards.reshape(len(temperatures), -1, sides).mean(axis=2), moves


class _Curve:
    """Bayesian linear regression of the reward above `random`'s on regret."""

    def __init__(self) -> None:
        self.gram = np.zeros((len(_WAVES) + 1,) * 2)
        self.moments = np.zeros(len(_WAVES) + 1)
        self.squares, self.freedom = 1e-9, 0

    @staticmethod
    def basis(regrets: Doubles) -> Doubles:
        """The first coefficient is the agent's own lead, since the waves are 0 at both ends."""
        return np.column_stack([1 - regrets, np.sin(np.pi * np.outer(regrets, _WAVES))])

    def add(self, regrets: Doubles, rewards: Doubles) -> None:
        """Only differences within a rotation count, which takes out the luck that they share."""
        basis, rewards = self.basis(regrets), rewards - rewards.mean(axis=0)
        basis -= basis.mean(axis=0)
        self.gram += rewards.shape[1] * basis.T @ basis
        self.moments += basis.T @ rewards.sum(axis=1)
        self.squares += rewards.var(axis=1).sum() * rewards.shape[1]
        self.freedom += (len(rewards) - 1) * (rewards.shape[1] - 1)

    def regrets_for(self, shares: Doubles) -> tuple[Doubles, float]:
        """Where the curve reaches each share of the lead, and the largest standard error there."""
        noise = self.squares / self.freedom
        slope = self.moments[0] / self.gram[0, 0]
        if slope <= 2 * np.sqrt(noise / self.gram[0, 0]):
            return 1 - shares, np.inf
        prior = np.diag([0, *(slope * _WAVE_HEIGHTS) ** -2.0])
        covariance = np.linalg.inv(self.gram / noise + prior)
        fitted = covariance @ self.moments / noise
        if (lead := fitted[0]) <= 0:
            return 1 - shares, np.inf
        grid = np.linspace(1, 0, 401)
        regrets = np.interp(shares, np.maximum.accumulate(self.basis(grid) @ fitted / lead), grid)
        gradients = self.basis(regrets)
        gradients[:, 0] -= shares
        return regrets, float(np.sqrt((gradients @ covariance * gradients).sum(1).max()) / lead)
