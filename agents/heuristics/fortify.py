"""Fortify's judge."""

from dicefort.agents.heuristics.judge import Judge
from dicefort.envs.arrays import Doubles, Ints
from dicefort.envs.engine.compile import rule
from dicefort.envs.engine.rules import PLAYERS
from dicefort.envs.fortify.layout import COUNTERS
from dicefort.envs.fortify.walks import begin_walk, extend_walk


@rule
def score(config: Ints, state: Ints, scratch: Ints, values: Doubles) -> None:
    mean = 0.0
    for seat in range(config[PLAYERS]):
        if state[COUNTERS + seat] >= 0:
            size = begin_walk(config, state, seat, scratch)
            for _ in range(5):
                size = extend_walk(config, scratch, size)
                values[seat] += 0.003 * size - 0.15 * (size == 0)
        mean += values[seat] / config[PLAYERS]
    for seat in range(config[PLAYERS]):
        values[seat] -= mean


JUDGE = Judge(score, before_roll=True)
