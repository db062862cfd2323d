"""What the solved table says about Fortress as a whole."""

from typing import Any

import numpy as np

from dicefort.agents.solvers.fortress.fronts import all_fronts
from dicefort.agents.solvers.solution import Label
from dicefort.envs.engine.rules import MOVER
from dicefort.envs.fortress.game import Fortress
from dicefort.envs.fortress.hands import unpack
from dicefort.envs.fortress.layout import stake_at
from dicefort.support.arrays import Doubles, Flags

_CERTAIN = 1e-9

LABELS = {
    "first_mover_wins": Label("The first mover wins", "{:.4%}"),
    "first_mover_is_favourite": Label("Openings that favour the first mover", "{:.2%}"),
    "positions_certainly_lost": Label("Positions that the mover is sure to lose", "{:,}"),
    "buffing_your_assassin_positions": Label("Buffing your assassin: positions", "{:,}"),
    "buffing_your_assassin_best_chance": Label(
        "Buffing your assassin: best chance to win", "{:.2%}"
    ),
    "first_mover_stake": Label("The first mover's mean stake", "{:.4f}"),
    "second_mover_stake": Label("The second mover's mean stake", "{:.4f}"),
    "first_mover_net_coins": Label("The first mover's net coins", "{:+.4f}"),
    "first_mover_net_coins_at_equal_stakes": Label(
        "The same, had each paid half the pot", "{:+.4f}"
    ),
}


def findings(game: Fortress, table: Doubles) -> dict[str, Any]:
    chances, states = game.opening_arrays()
    fronts, plain = all_fronts(gambling=False), Fortress()
    opens_first = states[:, MOVER] == 0  # The other half are the same with the seats swapped.
    chances, states = 2 * chances[opens_first], states[opens_first]
    wins = (1 + table[fronts.find(plain, states, 0), fronts.find(plain, states, 1)]) / 2
    assassins = table[buffing_your_assassin()]
    found = {
        "first_mover_wins": float(chances @ wins),
        "first_mover_is_favourite": float(chances @ (wins > 0.5)),
        "positions_certainly_lost": int(np.count_nonzero(table < _CERTAIN - 1)),
        "buffing_your_assassin_positions": len(assassins),
        "buffing_your_assassin_best_chance": float(1 + assassins.max()) / 2,
    }
    if game.gambling:
        own, enemy = states[:, stake_at(0)], states[:, stake_at(1)]
        at_equal_stakes = (2 * wins - 1) * (own + enemy) / 2
        found |= {
            "first_mover_stake": float(chances @ own),
            "second_mover_stake": float(chances @ enemy),
            "first_mover_net_coins": float(chances @ (wins * enemy - (1 - wins) * own)),
            "first_mover_net_coins_at_equal_stakes": float(chances @ at_equal_stakes),
        }
    return found


def buffing_your_assassin() -> Flags:
    """By the mover's front and the enemy's: whether the only move feeds the die that kills."""
    fronts = all_fronts(gambling=False)
    walls, monsters = (list(map(unpack, hands)) for hands in (fronts.walls, fronts.monsters))
    assassin = np.array([dice[0] for dice in monsters])
    nearly_breaks = [wall == [dice[0] + 1] for wall, dice in zip(walls, monsters, strict=True)]
    strongest = np.array([dice[-1] for dice in monsters])
    cannot_attack = strongest < np.array([wall[0] for wall in walls])
    lost: Flags = np.outer(nearly_breaks, cannot_attack) & (strongest < assassin[:, None])
    return lost
