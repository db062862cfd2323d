"""Fortress's heuristic: each wall is in a danger that its attacker's monsters decide.

The weights are rounded from a logistic fit to the results of the heuristic's own games.
"""

import math

from dicefort.envs.core.hooks import Heuristic
from dicefort.envs.engine.compile import rule
from dicefort.envs.engine.rules import MOVER, PLAYERS, left_of
from dicefort.envs.fortress.hands import EMPTY_HAND, highest, without_die
from dicefort.envs.fortress.layout import HIGHEST_WALL, STAKE_UNIT, monsters_at, stake_at, wall_at
from dicefort.support.arrays import Doubles, Ints

# What each fact adds to the log-odds that a wall is the one to fall.
WALL_DIE = -0.15
WALL_PIP = -0.22
MONSTER_PIP = 0.15
MONSTER_TOO_LOW = -0.45
ATTACKER_TO_MOVE = 0.2
CAN_ATTACK = 0.55
LAST_DIE_ONE_PIP_AWAY = 0.5
LAST_DIE_IN_REACH = 1.0
FALLS_THIS_TURN = 6.0


@rule
def danger(wall: int, monsters: int, attacker_to_move: bool) -> float:
    """Pairs monsters with wall dice, highest with highest."""
    best_monster = highest(monsters)
    odds, dice, lowest_die = ATTACKER_TO_MOVE * attacker_to_move, 0, 0
    while wall != EMPTY_HAND:
        lowest_die, monster = highest(wall), highest(monsters)
        wall, monsters = without_die(wall, lowest_die), without_die(monsters, monster)
        odds += WALL_DIE + WALL_PIP * lowest_die + MONSTER_PIP * monster
        odds += MONSTER_TOO_LOW * (monster < lowest_die)
        dice += 1
    if best_monster >= lowest_die:
        odds += CAN_ATTACK
        if dice == 1:
            odds += FALLS_THIS_TURN if attacker_to_move else LAST_DIE_IN_REACH
    elif dice == 1 and best_monster == lowest_die - 1:
        odds += LAST_DIE_ONE_PIP_AWAY
    return math.exp(odds)


@rule
def score(config: Ints, state: Ints, scratch: Ints, values: Doubles) -> None:
    all_danger, pot = 0.0, 0
    for seat in range(config[PLAYERS]):
        attacker = left_of(config, seat)
        monsters = state[monsters_at(attacker)]
        values[seat] = danger(state[wall_at(seat)], monsters, attacker == state[MOVER])
        all_danger += values[seat]
        pot += state[stake_at(seat)]
    for seat in range(config[PLAYERS]):
        loses = values[seat] / all_danger
        share = (1 - loses) / (config[PLAYERS] - 1)
        if config[STAKE_UNIT]:
            net_coins = share * pot - state[stake_at(seat)]
            values[seat] = net_coins / (HIGHEST_WALL * config[STAKE_UNIT])
        else:
            values[seat] = share - loses


HEURISTIC = Heuristic(score, before_roll=False)
