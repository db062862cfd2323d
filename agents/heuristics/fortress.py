"""Fortress's judge."""

import math

from dicefort.agents.heuristics.judge import Judge
from dicefort.envs.arrays import Doubles, Ints
from dicefort.envs.engine.compile import rule
from dicefort.envs.engine.rules import MOVER, PLAYERS
from dicefort.envs.fortress.hands import total
from dicefort.envs.fortress.layout import monsters_at, wall_at


@rule
def score(config: Ints, state: Ints, scratch: Ints, values: Doubles) -> None:
    mean = 0.0
    for seat in range(config[PLAYERS]):
        values[seat] = math.tanh(
            0.1 * (total(state[wall_at(seat)]) + total(state[monsters_at(seat)])) - 1.5
        ) + 0.1 * (seat == state[MOVER])
        mean += values[seat] / config[PLAYERS]
    for seat in range(config[PLAYERS]):
        values[seat] -= mean


JUDGE = Judge(score, before_roll=False)
