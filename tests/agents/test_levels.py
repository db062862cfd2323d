import itertools

import networkx as nx
import numpy as np
import pytest

import dicefort
from dicefort.agents import levels
from dicefort.agents.base import Agent
from dicefort.agents.samples import sample_positions
from dicefort.agents.values import Evaluator
from dicefort.agents.wins import immediate_wins
from dicefort.envs.boards import generate_board
from dicefort.envs.core.state import State
from dicefort.envs.core.tree import Moves
from helpers.examples import load_example
from helpers.variants import make

FORTRESS = make("fortress")
WINNING = {"to_move": 0, "walls": [[4, 5, 6], [3]], "monsters": [[4], [1, 2, 3]]}


def fortify(board, **options):
    return dicefort.make_game("fortify", board=board, **options)


class Policy(Agent):
    """It has no values: only probabilities, which favour the heuristic's better moves."""

    def probabilities(self, states):
        return dicefort.load_agent("heuristic:temperature=0.02", self.game).probabilities(states)


class Overconfident(Evaluator):
    def decision_values(self, states):
        return np.full((len(states), self.game.num_players), 7.0)


def overconfident(game, seed):
    return Overconfident(game)


@pytest.mark.parametrize(
    ("spec", "game", "games"),
    [
        ("pretrained", FORTRESS, 4000),
        (Policy(FORTRESS), FORTRESS, 4000),
        ("heuristic", make("fortify"), 600),
        ("pretrained", fortify(generate_board(18, 91)), 600),
        ("pretrained", fortify(generate_board(30, 91, "roads"), sudden_death=20), 1000),
    ],
    ids=["fortress", "policy", "heuristic", "unseen", "sudden-death"],
)
def test_each_level_beats_the_one_below_but_not_always(spec, game, games):
    agent = dicefort.load_agent(spec, game)
    players = [levels.at_level(agent, level) for level in levels.LEVELS]
    for lower, higher in itertools.pairwise(players):
        result = dicefort.evaluate(higher, game, lower, games, luck=False)
        assert 0.55 < result.won / (result.won + result.lost) < 0.8


def test_mistakes_are_mostly_small():
    states = sample_positions(FORTRESS, 1600)
    values = dicefort.load_agent("perfect", FORTRESS).evaluator.score_actions(states)
    costs = values.max(axis=1, keepdims=True) - values

    def gross_share(spec):
        chances = dicefort.load_agent(spec, FORTRESS).probabilities(states)
        return chances[costs > 0.4].sum() / chances[costs > 1e-4].sum()

    specs = [*(f"pretrained:level={level}" for level in ("hard", "medium", "easy")), "random"]
    shares = [*map(gross_share, specs)]
    assert shares == sorted(shares)
    assert shares[0] < 0.05
    assert shares[2] < 0.15


def test_a_lapse_does_not_depend_on_the_units_of_the_scores():
    scores = np.array([[3.0, 2.5, -np.inf, -1.0], [1.0, 1.0, 1.0, 1.0], [-np.inf] * 3 + [2.0]])
    chances = levels.level_probabilities(scores, 2.0, 1.0)
    weights = np.exp([0, -0.5, -np.inf, -4])  # The temperature is 2 * 1.5 / 3.
    expected = np.array([weights / weights.sum(), [0.25] * 4, [0, 0, 0, 1]])
    assert chances == pytest.approx(expected, abs=1e-3)
    assert levels.level_probabilities(50 * scores - 7, 2.0, 1.0) == pytest.approx(chances, abs=1e-3)


@pytest.mark.parametrize(
    ("graph", "sudden_death", "rate"),
    [
        (nx.cycle_graph(40), None, 1),
        (nx.petersen_graph(), None, 13 / 24),
        (nx.petersen_graph(), 100, 13 / 24),
        (nx.complete_graph(12), None, 13 / 120),
        (nx.complete_graph(12), 20, 13 / 20),
        (nx.complete_graph(12), 0, 1),
    ],
)
def test_lapses_are_rarer_in_long_games(graph, sudden_death, rate):
    assert levels.lapse_rate(fortify(graph, sudden_death=sudden_death)) == pytest.approx(rate)


@pytest.mark.parametrize("variant", ["fortress-3", "fortress-4-money", "fortress-loaded"])
def test_no_level_passes_over_a_win(variant):
    game = make(variant)
    states = sample_positions(game, 1600)
    wins = np.zeros((len(states), game.num_actions), bool)
    for row, state in zip(wins, (State(game, each) for each in states), strict=True):
        for action in state.legal_actions():
            row[action] = state.advance(action, 0).state.is_over
    assert (immediate_wins(Moves(game, states)) == wins[game.masks(states) > 0]).all()
    assert wins.any(axis=1).sum() > 20
    for level in levels.LEVELS:
        chances = dicefort.load_agent(f"pretrained:level={level}", game).probabilities(states)
        assert (chances * wins).sum(axis=1) == pytest.approx(wins.sum(axis=1).clip(0, 1))


def test_no_estimate_is_ranked_above_a_real_win():
    win, *others = levels.ranked_moves(Overconfident(FORTRESS), FORTRESS.from_position(WINNING))
    assert (FORTRESS.describe(win.action), win.value, win.wins) == (
        "monster 4 attacks wall 3",
        1,
        True,
    )
    assert [(move.value, move.wins) for move in others] == [(1, False)] * 3


@pytest.mark.parametrize("spec", ["py:{}", "expectimax:depth=2:net=py:{}", "mcts:sims=4:net=py:{}"])
def test_no_estimate_is_played_before_a_real_win(spec):
    agent = dicefort.load_agent(spec.format(f"{__name__}:overconfident"), FORTRESS)
    action = agent.choose(FORTRESS.from_position(WINNING))
    assert FORTRESS.describe(action) == "monster 4 attacks wall 3"


@pytest.mark.parametrize("spec", ["heuristic", "perfect", "expectimax:depth=1"])
def test_yardsticks_keep_their_own_scores_beside_a_win(spec):
    agent, states = dicefort.load_agent(spec, FORTRESS), sample_positions(FORTRESS, 320)
    assert immediate_wins(Moves(FORTRESS, states)).any()
    assert np.array_equal(agent.scores(states), agent.evaluator.score_actions(states))


@pytest.mark.parametrize("spec", ["heuristic", "mcts:sims=8"])
def test_a_users_game_has_levels(spec):
    game = load_example("pig.py").Pig()
    states = sample_positions(game, 64)
    easy, medium, hard, expert = (
        dicefort.load_agent(f"{spec}:level={level}", game, 0).probabilities(states).max(1).mean()
        for level in levels.LEVELS
    )
    assert easy < medium < hard < expert == 1


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("random:level=easy", "neither values nor a policy"),
        ("heuristic:level=easy:temperature=1", "give no temperature"),
        ("heuristic:levle=easy", "did you mean 'level'"),
    ],
)
def test_bad_levels_name_their_cause(spec, cause):
    with pytest.raises(ValueError, match=cause):
        dicefort.load_agent(spec, FORTRESS)
