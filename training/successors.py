"""Counting the states that a lookahead gets from the rules, which the suite calls model calls."""

import numpy as np

from dicefort.envs.core.game import Game
from dicefort.envs.core.tree import Moves, roll_every_way
from dicefort.support.arrays import Ints


def count_successors(game: Game, states: Ints, before_roll: bool) -> int:
    """One for each legal move; or, if it is valued after its dice, for each way they fall."""
    return int(_successors(game, states, before_roll).sum())


def count_replies(game: Game, rolling: Ints, before_roll: bool) -> int:
    """Each way that these states' dice fall, and the successors of each."""
    outcomes = roll_every_way(game, rolling)
    replies = _successors(game, outcomes.states, before_roll)[outcomes.children]
    return len(outcomes.children) + int(replies.sum())


def _successors(game: Game, states: Ints, before_roll: bool) -> Ints:
    moves = Moves(game, states)
    if before_roll:
        return np.diff(moves.starts)
    return np.diff(roll_every_way(game, moves.afterstates).starts[moves.starts])
