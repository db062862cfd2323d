import shutil

import numpy as np
import pytest

import dicefort
from dicefort.agents import calibration, levels
from dicefort.agents.base import Agent, ScoringAgent
from dicefort.agents.calibration import STRENGTHS, sample_positions
from dicefort.agents.formats.checkpoints import write_checkpoint
from dicefort.agents.values import Evaluator
from dicefort.agents.wins import immediate_wins
from dicefort.envs.boards import generate_board
from dicefort.envs.core.state import State
from dicefort.envs.core.tree import Moves
from helpers.examples import load_example
from helpers.variants import make

FORTRESS = make("fortress")
WINNING = {"to_move": 0, "walls": [[4, 5, 6], [3]], "monsters": [[4], [1, 2, 3]]}


@pytest.fixture
def calibrations(monkeypatch, tmp_path):
    """An empty cache, a small budget, and a list of the agents calibrated."""
    monkeypatch.setenv("DICEFORT_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(calibration, "_BUDGET", 20_000)
    done = []

    def calibrate(agent, score):
        done.append(agent)
        return calibration.calibrate(agent, score)

    monkeypatch.setattr(levels, "calibrate", calibrate)
    return done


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
        ("pretrained", FORTRESS, 8000),
        pytest.param(Policy(FORTRESS), FORTRESS, 8000, marks=pytest.mark.slow),
        pytest.param("heuristic", make("fortify"), 2000, marks=pytest.mark.slow),
        pytest.param(
            "pretrained",
            dicefort.make_game("fortify", board=generate_board(18, 91)),
            1000,
            marks=pytest.mark.slow,
        ),
    ],
    ids=["fortress", "policy", "heuristic", "unseen"],
)
def test_each_level_keeps_its_share_of_the_lead(spec, game, games):
    agent = dicefort.load_agent(spec, game)
    players = ["random", *(levels.at_level(agent, level) for level in levels.LEVELS)]
    low, *rewards, high = (
        dicefort.evaluate(each, game, "heuristic", games, luck=False).mean_reward
        for each in players
    )
    assert (np.array(rewards) - low) / (high - low) == pytest.approx([*STRENGTHS.values()], abs=0.1)


@pytest.mark.parametrize("variant", ["fortress-3", "fortress-4-money", "fortress-loaded"])
def test_no_level_passes_over_a_win(variant, calibrations):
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


@pytest.mark.filterwarnings("ignore:.*does not clearly beat")
def test_the_first_round_of_calibration_is_bounded(calibrations, monkeypatch):
    monkeypatch.setattr(calibration, "_MOST_FIRST_MOVES", 20_000)
    agent = dicefort.load_agent(
        "heuristic", dicefort.make_game("fortify", board=generate_board(150, 7))
    )
    asked = []
    calibration.calibrate(agent, lambda states: asked.append(states) or agent.scores(states))
    assert 0 < sum(agent.game.masks(states).sum() for states in asked[1:]) < 20_000


def test_the_cache_knows_an_agent_by_its_weights_and_variant(calibrations, tmp_path):
    network = dicefort.load_agent("pretrained", "fortify-petersen").network
    first, second = tmp_path / "first.safetensors", tmp_path / "second.safetensors"
    write_checkpoint(network, first, 0)
    shutil.copy(first, second)
    easy = dicefort.load_agent(f"{first}:level=easy", seed=1).temperature
    assert easy > dicefort.load_agent(f"{second}:level=hard", seed=2).temperature > 0
    assert len(calibrations) == 1
    network.arrays()["head.weight"][:] *= 0.5
    write_checkpoint(network, first, 0)
    assert dicefort.load_agent(f"{first}:level=easy").temperature < easy
    assert len(calibrations) == 2


def test_a_damaged_or_unwritable_cache_gives_the_same_levels(calibrations, tmp_path, monkeypatch):
    agent = dicefort.load_agent("heuristic", FORTRESS)
    found = levels.temperatures(agent)
    (entry,) = (tmp_path / "cache").rglob("*.npy")
    entry.unlink()
    entry.write_bytes(b"damaged")
    assert levels.temperatures(agent) == found
    monkeypatch.setenv("DICEFORT_CACHE", str(entry / "below a file"))
    assert levels.temperatures(agent) == levels.temperatures(agent) == found
    assert len(calibrations) == 3


def test_a_search_is_calibrated_once_for_all_seeds(calibrations, monkeypatch):
    monkeypatch.setattr(calibration, "_BUDGET_OF_A_SEARCH", 1)
    for seed in 1, 2:
        dicefort.load_agent("mcts:sims=8:level=easy", FORTRESS, seed)
    assert len(calibrations) == 1


def test_a_users_game_has_levels(calibrations):
    found = levels.temperatures(dicefort.load_agent("heuristic", load_example("pig.py").Pig()))
    assert found["easy"] > found["medium"] > found["hard"] > found["expert"] == 0


def test_an_agent_with_no_lead_gets_a_warning(calibrations):
    class Worst(ScoringAgent):
        def scores(self, states):
            best = dicefort.load_agent("heuristic", self.game).scores(states)
            return np.where(np.isfinite(best), -best, -np.inf)

    with pytest.warns(UserWarning, match="does not clearly beat"):
        assert levels.temperatures(Worst(FORTRESS))["hard"] > 0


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
