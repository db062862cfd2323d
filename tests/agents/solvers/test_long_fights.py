"""Fortress against policies that seldom attack a wall, where plain sweeps only creep."""

import functools
import itertools

import numpy as np
import pytest

import dicefort
from dicefort.agents.solvers.fortress import tables
from dicefort.agents.solvers.fortress.fronts import all_fronts, is_wall_attack

GAME = dicefort.make_game("fortress")


def reluctant(states, eagerness):
    weights = GAME.masks(states) * np.where(is_wall_attack(np.arange(72)), eagerness, 1)
    return weights / weights.sum(axis=1, keepdims=True)


@pytest.mark.filterwarnings("error")
def test_games_of_a_million_turns_get_the_values_of_their_markov_chain():
    policy = functools.partial(reluctant, eagerness=1e-6)
    states = [
        GAME.from_position({"to_move": mover, "walls": [[2], [6]], "monsters": [[one], [other]]})
        for mover, one, other in itertools.product(range(2), range(1, 7), range(1, 7))
    ]
    arrays = np.array([state.array for state in states])
    steps, rewards = np.zeros((len(states),) * 2), np.zeros(len(states))
    for row, (state, shares) in enumerate(zip(states, policy(arrays), strict=True)):
        for action in state.legal_actions():
            for chance, after in state.outcomes(action):
                if after.is_over:
                    rewards[row] += shares[action] * chance * after.returns()[0]
                else:
                    steps[row, states.index(after)] += shares[action] * chance
    expected = np.linalg.solve(np.eye(len(states)) - steps, rewards)[:36]
    own, enemy = (all_fronts(False).find(GAME, arrays[:36], seat) for seat in (0, 1))
    found = tables.value_tables(GAME, (policy, policy), wall_dice=2)[0][own, enemy]
    assert found == pytest.approx(expected, abs=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize("eagerness", [0, 0.1])
def test_skipping_ahead_changes_no_best_response_even_where_it_stalls(monkeypatch, eagerness):
    players = None, functools.partial(reluctant, eagerness=eagerness)
    swept = tables.value_tables(GAME, players, wall_dice=3)
    monkeypatch.setattr(tables, "_SWEEPS_PER_SKIP", 4)
    skipped = tables.value_tables(GAME, players, wall_dice=3)
    assert 0 < np.abs(np.subtract(swept, skipped)).max() < 1e-9


def test_values_that_do_not_settle_are_not_called_exact(monkeypatch):
    monkeypatch.setattr(tables, "_MOST_SWEEPS", 8)
    policy = functools.partial(reluctant, eagerness=1e-3)
    with pytest.warns(UserWarning, match=r"not exact.*move by \de-0\d a sweep after 8"):
        tables.value_tables(GAME, (policy, policy), wall_dice=2)
