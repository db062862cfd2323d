"""Who won a game, and what it scores: 1 for a win, and an equal share if it is unfinished.

The sides that are still in an unfinished game share the wins that its ending would have handed
out. So every game is worth the same in all, and equal agents score the same at any turn limit.
"""

from typing import NamedTuple

import numpy as np

from dicefort.envs.core.game import Game
from dicefort.envs.core.state import settle
from dicefort.envs.engine.rules import MOVER, NOBODY, OUT
from dicefort.support.arrays import Doubles, Flags, Ints


class Endings(NamedTuple):
    """For each game and side: exactly one of `won`, `unfinished` and `lost`, and the score."""

    won: Flags
    unfinished: Flags
    lost: Flags
    scores: Doubles


def endings(game: Game, states: Ints) -> Endings:
    """A side that is out has lost, even if the rest play on. A draw counts as unfinished."""
    won, alive = _winners(game, states), _alive(game, states)
    unfinished = alive & ~won.any(axis=1, keepdims=True)
    scores = won.astype(np.float64)
    if unfinished.any():
        sharers = unfinished.sum(axis=1, keepdims=True)
        scores += unfinished * winning_sides(game) / sharers.clip(winning_sides(game))
    return Endings(won, unfinished, ~won & ~unfinished, scores)


def even_score(game: Game) -> float:
    """What each of several equal agents scores."""
    return winning_sides(game) / game.num_sides


def score_per_reward(game: Game) -> float:
    """How far the score moves with the reward: a win pays `sides / (sides - 1)` above a loss."""
    return 1 - 1 / game.num_sides


def score_of_reward(game: Game, mean_reward: float) -> float | None:
    """The score that goes with a mean reward, or None if the reward does not settle it.

    It does where the first side to go out ends the game, and always loses 1: not for money.
    """
    rewards = by_side(game, game.returns(_forfeited(game)))
    if winning_sides(game) < game.num_sides - 1 or rewards.min() != -1:
        return None
    return even_score(game) + score_per_reward(game) * mean_reward


def pays_for_winning_alone(game: Game) -> bool:
    """Whether a finished game's rewards follow from who won it, as they do not for money."""
    ending = _forfeited(game)
    as_scores = even_score(game) + score_per_reward(game) * by_side(game, game.returns(ending))
    return np.allclose(as_scores, _winners(game, ending))


def winning_sides(game: Game) -> int:
    """How many sides win a game that ends."""
    return 1 if game.num_sides == 2 else max(int(_winners(game, _forfeited(game)).sum()), 1)


def by_side(game: Game, values: Doubles) -> Doubles:
    """(games, sides) from (games, seats)."""
    teams = values.reshape(-1, game.num_players // game.num_sides, game.num_sides)
    means: Doubles = teams.mean(axis=1)
    return means


def _forfeited(game: Game) -> Ints:
    """One ending, as a row of states. Forfeits reach one in any game, however play stalls."""
    state = game.open(0).state.array.copy()
    for _ in range(game.num_players):
        if state[MOVER] != NOBODY:
            game.kernels.forfeit(game.config, state)
            state = settle(game, state, 0, []).state.array.copy()
    return state[None]


def _alive(game: Game, states: Ints) -> Flags:
    alive: Flags = (states[:, OUT, None] >> np.arange(game.num_sides)) & 1 == 0
    return alive


def _winners(game: Game, states: Ints) -> Flags:
    """The survivors of a finished game. If the rules put nobody out, those with a reward."""
    rewarded = by_side(game, game.returns(states)) > 0
    ahead = np.where(states[:, OUT, None] != 0, _alive(game, states), rewarded)
    winners: Flags = ahead & (states[:, MOVER, None] == NOBODY)
    return winners
