"""Looking Fortress positions up in the solved table."""

import functools
from typing import Any

import numpy as np

from dicefort.agents.solvers.cache import Tables
from dicefort.agents.solvers.exact_values import ExactValues, MatchupSolver, for_both_seats
from dicefort.agents.solvers.fortress.findings import LABELS, findings
from dicefort.agents.solvers.fortress.fronts import all_fronts, hand_ranks, is_wall_attack
from dicefort.agents.solvers.fortress.tables import value_tables
from dicefort.agents.solvers.policies import AgentPolicy
from dicefort.agents.solvers.solution import Solution
from dicefort.agents.solvers.state_index import unreachable
from dicefort.envs.core.state import Rows
from dicefort.envs.core.tree import Moves
from dicefort.envs.engine.compile import kernel, rule
from dicefort.envs.engine.rules import FACES, MOVER, NOBODY
from dicefort.envs.fortress.game import Fortress
from dicefort.envs.fortress.hands import with_die
from dicefort.envs.fortress.layout import (
    HIGHEST_WALL,
    STAKE_UNIT,
    in_air_at,
    monsters_at,
    seats_end,
    stake_at,
    wall_at,
)
from dicefort.envs.fortress.rules import RULES
from dicefort.support.arrays import Doubles, Ints
from dicefort.support.progress import Report

_payoff = RULES.payoff


class FortressSolution(Solution):
    """One table serves with and without money: the stakes change no best move."""

    version = 1
    labels = LABELS
    game: Fortress

    def variant(self) -> str:
        return ""

    def build(self, report: Report) -> Tables:
        return {"values": value_tables(Fortress(), (None, None), report)[0]}

    def values(self, states: Rows) -> Doubles:
        """(states, seats), for decisions, endings, and the states right after a move."""
        values = np.empty((len(states), 2))
        firsts = all_fronts(gambling=False).firsts[0]
        rows = self.game.as_rows(states)
        _look_up(self.game.config, self.tables["values"], firsts, hand_ranks(), rows, values)
        return values

    def decision_values(self, states: Ints) -> Doubles:
        return self.values(states)

    def move_values(self, moves: Moves) -> Doubles:
        return self.values(moves.afterstates)

    def delays(self, moves: Moves) -> Doubles:
        return _delays(moves)

    def findings(self) -> dict[str, Any]:
        return findings(self.game, self.tables["values"])

    @staticmethod
    def matchup_solver(game: Fortress) -> MatchupSolver:
        return MatchupSolver(
            functools.partial(PlayedOut, game), functools.partial(swap_seats, game)
        )


class PlayedOut(ExactValues):
    """The values when `seat` follows `own`, or else plays its best, and the other `enemy`.

    A policy may heed the stakes, so for money each stake has entries of its own.
    """

    game: Fortress

    def __init__(
        self, game: Fortress, seat: int, own: AgentPolicy | None, enemy: AgentPolicy, report: Report
    ) -> None:
        super().__init__(game)
        self._tables = value_tables(game, (enemy, own) if seat else (own, enemy), report)

    def decision_values(self, states: Ints) -> Doubles:
        first, second = (self._fronts(states, seat) for seat in (0, 1))
        movers = states[:, MOVER]
        values = np.where(movers, self._tables[1][second, first], self._tables[0][first, second])
        return for_both_seats(values, movers)

    def move_values(self, moves: Moves) -> Doubles:
        self.decision_values(moves.states)  # An error should name the position that was given.
        return super().move_values(moves)

    def delays(self, moves: Moves) -> Doubles:
        return _delays(moves)

    def _fronts(self, states: Ints, seat: int) -> Ints:
        fronts = all_fronts(self.game.gambling)
        found = fronts.find(self.game, states, seat)
        is_known = fronts.walls[found] == states[:, wall_at(seat)]
        is_known &= fronts.stakes[found] * self.game.stake_unit == states[:, stake_at(seat)]
        if not is_known.all():
            raise unreachable(self.game, states[is_known.argmin()])
        return found


def swap_seats(game: Fortress, states: Ints) -> Ints:
    swapped, seats = states.copy(), slice(wall_at(0), seats_end(2))
    swapped[:, MOVER] ^= 1
    swapped[:, seats] = np.roll(states[:, seats], wall_at(1) - wall_at(0), axis=1)
    return game.seal(swapped)


def _delays(moves: Moves) -> Doubles:
    """Only an attack on a wall cannot be undone."""
    return np.where(is_wall_attack(moves.actions), 0.0, 1.0)


@rule
def _ways_to_land(state: Ints, seat: int) -> int:
    return FACES if state[in_air_at(seat)] else 1


@rule
def _front(firsts: Ints, ranks: Ints, state: Ints, attacker: int, way: int) -> int:
    monsters = state[monsters_at(attacker)]
    if state[in_air_at(attacker)]:
        monsters = with_die(monsters, way + 1)
    front: int = firsts[state[wall_at(1 - attacker)]] + ranks[monsters]
    return front


@kernel
def _look_up(
    config: Ints, table: Doubles, firsts: Ints, ranks: Ints, states: Ints, values: Doubles
) -> None:
    for index in range(len(states)):
        state = states[index]
        mover, enemy = state[MOVER], 1 - state[MOVER]
        if mover == NOBODY:
            for seat in range(2):
                values[index, seat] = _payoff(config, state, seat)
            continue
        value = 0.0
        for enemy_way in range(_ways_to_land(state, enemy)):
            own_front = _front(firsts, ranks, state, enemy, enemy_way)
            for way in range(_ways_to_land(state, mover)):
                value += table[own_front, _front(firsts, ranks, state, mover, way)]
        value /= _ways_to_land(state, enemy) * _ways_to_land(state, mover)
        if config[STAKE_UNIT]:
            wins = (1 + value) / 2
            coins = wins * state[stake_at(enemy)] - (1 - wins) * state[stake_at(mover)]
            value = coins / (HIGHEST_WALL * config[STAKE_UNIT])
        values[index, mover], values[index, enemy] = value, -value
