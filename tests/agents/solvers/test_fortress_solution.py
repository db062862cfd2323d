import numpy as np
import pytest

import dicefort
from dicefort.agents.solvers.fortress.tables import value_tables
from helpers.known import KNOWN

FORTRESS = KNOWN["fortress"]
GAME = dicefort.make_game("fortress")


@pytest.mark.parametrize("case", FORTRESS["positions"])
def test_known_positions(case):
    value = dicefort.solve(GAME).value(GAME.from_position(case["position"]))
    assert (1 + value) / 2 == pytest.approx(case["mover_wins"], abs=1e-9)


def test_known_totals():
    solution = dicefort.solve(dicefort.make_game("fortress", gambling=True))
    found = solution.findings()
    assert solution.positions == FORTRESS["positions_from_the_movers_view"]
    assert found["buffing_your_assassin_positions"] == FORTRESS["buffing_your_assassin_positions"]
    assert found["buffing_your_assassin_best_chance"] == 0
    for name, value in FORTRESS["perfect_play"].items():
        assert found[name] == pytest.approx(value, abs=1e-9)


def test_values_for_money_are_coins_over_the_highest_stake():
    game = dicefort.make_game("fortress", gambling=True, stake_unit=7)
    chances, states = game.opening_arrays()
    first_movers = dicefort.solve(game).values(states)[np.arange(len(states)), states[:, 0]]
    coins = FORTRESS["perfect_play"]["first_mover_net_coins"]
    assert 18 * chances @ first_movers == pytest.approx(coins, abs=1e-8)


def test_perfect_ends_a_won_game_instead_of_fighting_on():
    state = GAME.from_position(
        {"to_move": 0, "walls": [[6, 6, 6], [1]], "monsters": [[6], [1] * 3]}
    )
    values = dicefort.solve(GAME).action_values(state)
    assert list(values.values()) == pytest.approx([1, 1], abs=1e-9)
    assert GAME.describe(dicefort.load_agent("perfect", GAME).choose(state)).endswith("wall 1")


@pytest.mark.parametrize("wall_dice", [4, pytest.param(6, marks=pytest.mark.slow)])
def test_nobody_gains_by_stalling_so_one_table_serves_any_stakes(wall_dice):
    """The values stand even if endless play is a loss for one seat and a win for the other."""
    solved = dicefort.solve(GAME).tables["values"]
    filled = slice(None if wall_dice == 6 else 6**2 + 21**2)
    for table in value_tables(GAME, (None, None), endless=-1, wall_dice=wall_dice):
        assert np.abs(table[filled, filled] - solved[filled, filled]).max() < 1e-9
