"""Games in which players can stall, where the Bellman equation has wrong solutions."""

import numpy as np
import pytest

from dicefort.agents.solvers.arena import Arena
from dicefort.agents.solvers.iteration import solve_arena
from helpers.discounted import discounted_values

FATAL = ()


def arena_of(nodes):
    """Each node is six rolls, and each roll the nodes that it may move to."""
    targets = [sorted({target for roll in rolls for target in roll}) or [0] for rolls in nodes]
    options = [
        [sum(1 << own.index(target) for target in set(roll)) for roll in rolls]
        for rolls, own in zip(nodes, targets, strict=True)
    ]
    return Arena(
        np.cumsum([0, *map(len, targets)]).astype(np.uint32),
        np.concatenate(targets).astype(np.uint32),
        np.array(options, np.uint32),
        np.zeros(sum(map(len, targets))),
        np.array([rolls.count(FATAL) / 6 for rolls in nodes]),
    )


def reference_values(nodes, allowed=lambda node, roll: roll):
    """Player 0's values as the roller. `allowed` narrows player 0's moves."""
    count, game = len(nodes), []
    for player in range(2):
        for node in range(count):
            first = 2 * count + 6 * (player * count + node)
            game.append((1, [(0, {first + face: 1 / 6 for face in range(6)})]))
    for player, sign in enumerate([1, -1]):
        for node, rolls in enumerate(nodes):
            for roll in rolls:
                targets = allowed(node, roll) if roll and player == 0 else roll
                moves = [(0, {(1 - player) * count + target: 1}) for target in targets]
                game.append((sign, moves or [(-sign, {})]))
    return discounted_values(game)[:count]


def plain_value_iteration(nodes):
    values = np.zeros(len(nodes))
    for _ in range(100):
        values = np.array(
            [
                np.mean([max((-values[target] for target in roll), default=-1) for roll in rolls])
                for rolls in nodes
            ]
        )
    return values


@pytest.mark.parametrize(("early_wins", "value"), [(2, 0), (4, 1 / 3)])
def test_a_gamble_that_wins_soon_but_loses_later(early_wins, value):
    nodes = [
        [(1, 2)] * 6,  # Wait, or gamble.
        [(0,)] * 6,  # The other player can only wait.
        [FATAL] * early_wins + [(3,)] * (6 - early_wins),
        [(4,)] * 6,
        [(5,)] * 6,
        [FATAL] * 6,
    ]
    assert plain_value_iteration(nodes)[0] == pytest.approx(early_wins / 6)
    values, delays = solve_arena(arena_of(nodes))
    assert values[0] == pytest.approx(value, abs=1e-12)
    if value:
        assert values[1] == pytest.approx(values[2])
        assert delays[2] < delays[1]


def random_nodes(rng):
    """Many nodes ignore the roll, which makes for places to stall."""
    count = int(rng.integers(3, 14))

    def roll():
        return tuple(rng.integers(count, size=rng.integers(1, 4)).tolist())

    return [
        [roll()] * 6
        if rng.random() < 0.7
        else [FATAL if rng.random() < 0.3 else roll() for _ in range(6)]
        for _ in range(count)
    ]


# The single seeds are hard cases: improvements go in circles, or the side behind can stall.
@pytest.mark.parametrize(
    "seed", [*range(25), 60, 70, 118, 262, 278, 589, 808, 1022, 1071, 453, 703, 891]
)
def test_random_games_match_a_discounted_solver_and_delays_cash_in(seed):
    nodes = random_nodes(np.random.default_rng(seed))
    values, delays = solve_arena(arena_of(nodes))
    assert values == pytest.approx(reference_values(nodes), abs=1e-6)

    def least_delay(node, roll):
        best = [target for target in roll if values[target] <= values[list(roll)].min() + 1e-9]
        return [min(best, key=lambda target: delays[target])]

    assert reference_values(nodes, least_delay) == pytest.approx(values, abs=1e-6)
