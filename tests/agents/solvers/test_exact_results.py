"""Best responses and exact matches."""

import itertools

import networkx as nx
import numpy as np
import pytest

import dicefort
from dicefort.agents.base import RandomAgent
from dicefort.agents.solvers import matchup_solver
from dicefort.agents.solvers.fortress.fronts import all_fronts, is_wall_attack
from dicefort.agents.solvers.fortress.tables import value_tables
from dicefort.agents.solvers.policies import AgentPolicy
from dicefort.envs.fortress.layout import stake_at
from dicefort.evaluation.exact import best_response, exact_match, exploitability
from helpers.discounted import response_values
from helpers.known import KNOWN

FORTRESS = KNOWN["fortress"]
PAW = dicefort.make_game("fortify", board=nx.lollipop_graph(3, 1))
TWO_TRIANGLES = dicefort.make_game("fortify", board=nx.barbell_graph(3, 0))


class LowestOrHighest(dicefort.Agent):
    """Plays differently in each seat."""

    def choose(self, state):
        return state.legal_actions()[-state.to_move]


class Homebody(dicefort.Agent):
    """Keeps circling in one triangle, so that its opponent can stall in the other."""

    def actions(self, states):
        ranks = np.array([6, 5, 4, 1, 1, 1, *[1] * 6, 3])
        return (self.game.masks(states) * ranks).argmax(axis=1)


class Brawler(dicefort.Agent):
    """Never attacks a wall; for money, only when it has staked the more."""

    def probabilities(self, states):
        richer = np.sign(states[:, stake_at(0)] - states[:, stake_at(1)]) == 1 - 2 * states[:, 0]
        weights = self.game.masks(states) * (~is_wall_attack(np.arange(72)) | richer[:, None])
        return weights / weights.sum(axis=1, keepdims=True)


@pytest.mark.parametrize("kind", [RandomAgent, LowestOrHighest])
def test_fortify_best_response_matches_an_independent_solver(kind):
    game, agent = PAW, kind(PAW)
    openings = [state for _, state in game.openings()]
    first, second = [], []
    for seat in range(2):
        values = response_values(openings, seat, agent)
        for state in openings:
            (first if state.to_move == seat else second).append(values[state])
    result = best_response(agent)
    assert result.going_first == pytest.approx(np.mean(first), abs=1e-6)
    assert result.score == pytest.approx((1 + result.mean_reward) / 2)
    assert result.going_second == pytest.approx(np.mean(second), abs=1e-6)
    assert exploitability(agent, game) == pytest.approx(np.mean(first + second), abs=1e-6)


def test_a_best_response_that_can_wait_in_safety_still_goes_on_to_win():
    assert exploitability(Homebody(TWO_TRIANGLES)) == pytest.approx(1, abs=1e-9)


def test_perfect_fortify_cannot_be_exploited():
    assert best_response("perfect", TWO_TRIANGLES).mean_reward == pytest.approx(0, abs=1e-9)


def test_a_best_response_earns_more_than_perfect_play():
    earned = exact_match("perfect", TWO_TRIANGLES, "random").mean_reward
    assert 0 < earned < exploitability("random", TWO_TRIANGLES) - 0.001


def test_an_exact_match_is_what_many_games_give():
    first, second = LowestOrHighest(PAW), RandomAgent(PAW)
    played = dicefort.evaluate("perfect:temperature=0.3", PAW, second, games=40_000, luck=False)
    exact = exact_match("perfect:temperature=0.3", PAW, second).mean_reward
    assert exact == pytest.approx(played.mean_reward, abs=np.ptp(played.interval))
    assert exact_match(first, PAW, second).mean_reward == pytest.approx(
        -exact_match(second, PAW, first).mean_reward
    )


def policy_of(agent):
    return AgentPolicy(agent, matchup_solver(agent.game).swap_seats)


@pytest.mark.parametrize("stakes", [None, [9, 14], [14, 9]])
@pytest.mark.parametrize("seat", range(2))
def test_fortress_endgames_match_an_independent_solver(seat, stakes):
    game = dicefort.make_game("fortress", gambling=bool(stakes))
    agent = Brawler(game)
    starts = [
        game.from_position(
            {"to_move": mover, "walls": [[5], [6]], "monsters": [[one], [other]]}
            | ({"stakes": stakes} if stakes else {})
        )
        for mover, one, other in itertools.product(range(2), range(1, 7), range(1, 7))
    ]
    players = (policy_of(agent), None) if seat else (None, policy_of(agent))
    tables, fronts = value_tables(game, players, wall_dice=2), all_fronts(game.gambling)
    for state, value in response_values(starts, seat, agent).items():
        mover = state.to_move
        own, enemy = (fronts.find(game, state.array[None], each)[0] for each in (mover, 1 - mover))
        sign = 1 if mover == seat else -1
        assert sign * tables[mover][own, enemy] == pytest.approx(value, abs=1e-6)


def test_perfect_fortress_wins_its_won_endgames_against_any_stalling():
    game = dicefort.make_game("fortress")
    perfect = policy_of(dicefort.load_agent("perfect", game))
    filled = (slice(6**2 + 21**2),) * 2
    solved = dicefort.solve(game).tables["values"]
    for table in value_tables(game, (None, perfect), wall_dice=4):
        assert np.abs(table[filled] - solved[filled]).max() < 1e-8
    assert not perfect.depends_on_seat


@pytest.mark.slow
def test_known_random_play():
    known, result = (
        FORTRESS["random_play"],
        dicefort.solve("fortress", agent="random", against="random"),
    )
    assert (1 + result.going_first) / 2 == pytest.approx(known["first_mover_wins"], abs=1e-9)
    # Random play ignores the stakes, so the same chances hold for money.
    chances, states = dicefort.make_game("fortress", gambling=True).opening_arrays()
    wins = (1 + result.values(result.game.opening_arrays()[1])[:, 0]) / 2
    coins = wins * states[:, stake_at(1)] - (1 - wins) * states[:, stake_at(0)]
    first_movers = coins * (1 - 2 * states[:, 0])
    assert chances @ first_movers == pytest.approx(known["first_mover_net_coins"], abs=1e-8)


class StatedPolicy(dicefort.Agent):
    def choose(self, state):
        return int(self.rng.choice(state.legal_actions()))

    def policy(self, state):
        return dict.fromkeys(state.legal_actions(), 1 / len(state.legal_actions()))


class HiddenDice(dicefort.Agent):
    choose = StatedPolicy.choose


def test_an_agent_that_rolls_dice_must_state_its_policy():
    assert exploitability(StatedPolicy(PAW)) == pytest.approx(exploitability("random", PAW))
    with pytest.raises(ValueError, match="differently each time"):
        exploitability(HiddenDice(PAW))


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda chances: chances[:, :3], "shape"),
        (lambda chances: chances * 2, "shares of 1"),
        (lambda chances: chances * np.nan, "shares of 1"),
        (lambda chances: chances * 0 + 1 / chances.shape[1], "legal actions"),
        (lambda chances: chances.nothing, "raised AttributeError"),
    ],
)
def test_a_faulty_policy_is_named(spoil, message):
    class Faulty(RandomAgent):
        def probabilities(self, states):
            return spoil(super().probabilities(states))

    with pytest.raises(ValueError, match=f"'Faulty'.*{message}"):
        exploitability(Faulty(PAW))


@pytest.mark.parametrize(
    ("options", "reason"),
    [({"num_players": 3}, "two players"), ({"board": nx.cycle_graph(11)}, "up to 10 nodes")],
)
def test_larger_games_are_refused(options, reason):
    with pytest.raises(ValueError, match=reason):
        exploitability("random", dicefort.make_game("fortify", **options))
