"""The one tree search behind `mcts`, `TreeSearch` and `dicefort.search`."""

import numpy as np
import pytest

import dicefort
from dicefort.agents.heuristics import heuristic_evaluator
from dicefort.agents.samples import sample_positions
from dicefort.agents.search import Expectimax, TreeSearch, gumbel
from dicefort.agents.search.descent import sweeps_before
from dicefort.agents.values import GreedyAgent
from dicefort.agents.wins import immediate_wins
from dicefort.envs.boards import generate_boards
from dicefort.envs.core.simulator import Simulator
from dicefort.envs.core.tree import Moves
from helpers.variants import make

FORTRESS, PETERSEN = make("fortress"), make("fortify-petersen")


def likes_the_last_move(observations, masks):
    values = (observations * np.arange(observations.shape[1])).sum(axis=1) / 1e5
    return 3.0 * masks.cumsum(axis=1), values


def wins_of(states):
    moves = Moves(FORTRESS, states)
    return moves.by_action(immediate_wins(moves), False)


def test_halving_gives_each_phase_an_equal_part_of_the_simulations():
    sweeps = [sweeps_before(simulation, 48, 8) for simulation in range(48)]
    assert np.bincount(sweeps).tolist() == [8] * 2 + [4] * 4 + [2] * 8
    assert [sweeps_before(simulation, 3, 1) for simulation in range(3)] == [0, 1, 2]
    assert [sweeps_before(simulation, 7, 5) for simulation in range(7)] == [0] * 5 + [1] * 2


@pytest.mark.parametrize("guide", ["heuristic", "pretrained", likes_the_last_move])
def test_the_function_the_agent_and_its_values_make_one_choice(guide):
    states = sample_positions(FORTRESS, 160)
    states = states[~wins_of(states).any(axis=1)]
    search = TreeSearch(FORTRESS, 12, seed=4, leaves=guide)
    found = dicefort.search(FORTRESS, states, guide, 12, seed=4, noise=False)
    assert (dicefort.load_agent(search).actions(states) == found.actions).all()
    assert (search.score_actions(states).argmax(axis=1) == found.actions).all()


@pytest.mark.parametrize("sims", [1, 3, 50])
def test_a_search_on_the_heuristic_takes_every_win(sims):
    states = sample_positions(FORTRESS, 1600)
    wins = wins_of(states)
    states, wins = states[wins.any(axis=1)], wins[wins.any(axis=1)]
    actions = dicefort.load_agent(f"mcts:sims={sims}", FORTRESS).actions(states)
    assert len(states) > 20 and wins[np.arange(len(states)), actions].all()


def test_a_value_before_the_roll_stands_until_every_roll_is_tried():
    states = sample_positions(PETERSEN, 1600)
    states = states[PETERSEN.masks(states).sum(axis=1) == 1]
    moves, heuristic = Moves(PETERSEN, states), heuristic_evaluator(PETERSEN)
    assert len(states) > 2
    assert TreeSearch(PETERSEN, 5).move_values(moves) == pytest.approx(heuristic.move_values(moves))
    deeper = Expectimax(heuristic, 2).move_values(moves)
    assert TreeSearch(PETERSEN, 6).move_values(moves) == pytest.approx(deeper, abs=1e-5)


def test_a_few_simulations_already_improve_on_the_heuristic():
    states = sample_positions(PETERSEN, 4000)
    values = dicefort.solve(PETERSEN).score_actions(states)

    def regret(spec):
        actions = dicefort.load_agent(spec, PETERSEN).actions(states)
        return (values.max(axis=1) - values[np.arange(len(states)), actions]).mean()

    assert regret("mcts:sims=16") < 0.9 * regret("heuristic")


@pytest.mark.parametrize("guide", [None, likes_the_last_move])
def test_a_result_follows_from_the_seed_and_the_position_alone(guide):
    states, search = sample_positions(FORTRESS, 48), TreeSearch(FORTRESS, 9, 1, guide)
    together = search.score_actions(states)
    assert (np.concatenate([search.score_actions(row[None]) for row in states]) == together).all()
    search.reseed(2)
    assert (search.score_actions(states) != together).any()
    assert (
        search.preferences(states) == TreeSearch(FORTRESS, 9, 2, guide).preferences(states)
    ).all()


def test_a_temperature_keeps_to_the_policy_where_values_are_level():
    states = FORTRESS.simulator().new(20, np.random.default_rng(0))
    agent = GreedyAgent(TreeSearch(FORTRESS, 2, leaves=likes_the_last_move), temperature=0.01)
    assert agent.probabilities(states).max(axis=1).min() > 0.99


@pytest.mark.parametrize("guide", ["heuristic", likes_the_last_move])
def test_a_full_tree_stops_the_search_and_its_meter(guide, monkeypatch):
    monkeypatch.setattr(gumbel, "_MAX_TREE_BYTES", 100_000)
    counted, states = [], FORTRESS.simulator().new(1, np.random.default_rng(0))

    class Counting(Simulator):
        count = staticmethod(counted.append)

    found = dicefort.search(FORTRESS, states, guide, 1_000_000, simulator=Counting(FORTRESS))
    assert 30 < found.visits.sum() < 1000 and found.visits.sum() <= sum(counted) < 5000
    assert FORTRESS.masks(states)[0, found.actions[0]]


def test_compiled_simulations_are_metered_and_survive_a_move_to_larger_arrays(monkeypatch):
    counted, states = [], sample_positions(FORTRESS, 160)

    class Counting(Simulator):
        count = staticmethod(counted.append)

    first = dicefort.search(FORTRESS, states, "heuristic", 70, 0, simulator=Counting(FORTRESS))
    assert sum(counted) == first.visits.sum() == 70 * len(states)
    monkeypatch.setattr(gumbel, "_NODES_PER_SIMULATION", 0)
    assert (dicefort.search(FORTRESS, states, "heuristic", 70, 0).policy == first.policy).all()


@pytest.mark.parametrize("spec", ["mcts:sims=20", "mcts:sims=20:net=pretrained"])
def test_it_plays_drawn_boards_with_sudden_death(spec):
    boards = generate_boards(3, nodes=(10, 14), seed=0)
    game = dicefort.make_game("fortify", boards=boards, sudden_death=6)
    result = dicefort.evaluate(spec, game, "random", games=60, luck=False)
    assert result.truncated == 0 and result.win_rate > 0.7


def test_a_games_name_will_do():
    states = FORTRESS.batch(8).states
    by_name, by_game = (TreeSearch(game, 4).values(states) for game in ("fortress", FORTRESS))
    np.testing.assert_array_equal(by_name, by_game)
