"""Moves that win at once. No estimate, however high, may come before one."""

import numpy as np

from dicefort.envs.core.game import Game
from dicefort.envs.core.tree import Moves
from dicefort.envs.engine.rules import MOVER, NOBODY, OUT
from dicefort.support.arrays import Doubles, Flags, Ints


def immediate_wins(moves: Moves) -> Flags:
    """Whether each move ends the game, before any die lands, with its mover among the winners.

    If the rules put nobody out, a win is a positive reward.
    """
    wins: Flags = moves.afterstates[:, MOVER] == NOBODY
    if wins.any():
        endings, movers = moves.afterstates[wins], moves.movers[wins]
        rewards = moves.game.returns(endings)[np.arange(len(movers)), movers]
        wins[wins] = np.where(endings[:, OUT], endings[:, OUT] >> movers & 1 == 0, rewards > 0)
    return wins


def only_wins(game: Game, states: Ints, scores: Doubles) -> Doubles:
    """(states, actions) scores, with -inf for every move that passes over an immediate win."""
    moves = Moves(game, states)
    wins = moves.by_action(immediate_wins(moves).astype(np.float64), 0.0) > 0
    return np.where(wins | ~wins.any(axis=1, keepdims=True), scores, -np.inf)


def wins_first(game: Game, states: Ints, values: Doubles) -> Doubles:
    """(states, actions) values, with each immediate win at its reward and no other move as high."""
    moves = Moves(game, states)
    if not (wins := immediate_wins(moves)).any():
        return values
    rewards = game.returns(moves.afterstates)[np.arange(len(moves)), moves.movers]
    sure = moves.by_action(np.where(wins, rewards, np.inf), np.inf)
    ceilings = np.nextafter(sure.min(axis=1, keepdims=True), -np.inf)
    return np.where(sure < np.inf, sure, np.minimum(values, ceilings))
