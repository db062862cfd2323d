import networkx as nx
import numpy as np
import pytest

import dicefort
from dicefort.agents.heuristics import heuristic_evaluator
from dicefort.agents.values import Evaluator
from dicefort.envs.core.replay import Replay
from dicefort.evaluation.exact import exact_match, exploitability
from dicefort.evaluation.luck import luck_meter, reference_evaluator
from dicefort.evaluation.matches import Match
from helpers import variants

WOBBLY = "heuristic:temperature=0.3"


class Superstitious(Evaluator):
    """Large values that have nothing to do with winning, and do not sum to zero."""

    def decision_values(self, states):
        omens = np.sin(self.game.observations(states) @ np.arange(self.game.observation_size))
        return 2 + omens[:, None] * np.arange(1, self.game.num_players + 1)


@pytest.fixture(scope="module")
def house():
    return dicefort.make_game("fortify", board=nx.house_graph())


def luck_of_each_game(agent, game, against, games, luck, max_turns=1000):
    """The finished `LuckMeter` of a short match."""
    match, meter = Match(game, games, 0, max_turns), luck_meter(luck, game)
    with match.seating([agent, against]) as players:
        match.play(players, [meter])
    return meter


@pytest.mark.parametrize("gambling", [False, True])
def test_each_single_game_of_perfect_play_adjusts_to_the_exact_value(gambling, tmp_path):
    game = dicefort.make_game("fortress", gambling=gambling)
    result = dicefort.evaluate("perfect", game, "perfect", 200, replays=tmp_path, replay_count=200)
    rewards = [Replay.load(path).state.returns()[i % 2] for i, path in enumerate(result.replays)]
    meter = luck_of_each_game("perfect", game, "perfect", 200, True)
    assert np.abs(rewards - meter.adjustments).max() < 1e-5 < np.abs(rewards).min()
    assert result.adjusted_interval == pytest.approx((0, 0), abs=1e-5)
    assert (result.regret.per_game, result.regret.best_move_share) == (0, 1)
    assert result.regret.blunders == []


@pytest.mark.parametrize("variant", ["fortress", "fortress-4-money", "fortify-3", "fortify-2v2"])
def test_luck_has_mean_zero_with_a_bad_evaluator_and_truncated_games(variant):
    game = variants.make(variant)
    meter = luck_of_each_game("heuristic", game, "random", 1500, Superstitious(game), max_turns=12)
    rotations = meter.luck.reshape(-1, game.num_sides).mean(axis=1)
    assert rotations.std() > 1
    assert abs(rotations.mean()) < 3.5 * rotations.std() / np.sqrt(len(rotations))


def test_a_bad_evaluator_moves_neither_the_mean_nor_the_interval(house):
    exact = exact_match(WOBBLY, house, "random").mean_reward
    result = dicefort.evaluate(WOBBLY, house, "random", 10_000, luck=Superstitious(house))
    assert result.adjusted_reward == pytest.approx(exact, abs=np.ptp(result.adjusted_interval))
    assert np.ptp(result.adjusted_interval) < 1.02 * np.ptp(result.interval)
    assert result.luck_weight < 0.1


@pytest.mark.slow
@pytest.mark.parametrize("luck", [True, "heuristic", Superstitious])
def test_intervals_cover_the_exact_value_95_times_in_100(house, luck):
    exact = exact_match(WOBBLY, house, "random").mean_reward
    luck = luck(house) if luck is Superstitious else luck
    agent = dicefort.load_agent(WOBBLY, house)
    results = [
        dicefort.evaluate(agent, house, "random", 200, s, luck, blunders=0) for s in range(200)
    ]
    assert sum(result.truncated for result in results) == 0
    for field, truth in [
        ("interval", exact),
        ("adjusted_interval", exact),
        ("adjusted_win_interval", (1 + exact) / 2),
    ]:
        lows, highs = np.transpose([getattr(result, field) for result in results])
        assert 0.91 <= np.mean((lows <= truth) & (truth <= highs)) <= 0.985
    means = np.array([result.adjusted_reward for result in results])
    assert abs(means.mean() - exact) < 3.5 * means.std() / np.sqrt(len(means))


def test_a_strong_agent_needs_20_times_fewer_games():
    result = dicefort.evaluate("expectimax:depth=2", "fortress", "perfect", 2000)
    independent_width = 2 * 1.96 * np.sqrt((1 - result.mean_reward**2) / result.games)
    factor = (independent_width / np.ptp(result.adjusted_interval)) ** 2
    assert factor > 20
    assert result.variance_factor == pytest.approx(factor, rel=0.1)
    assert result.adjusted_reward == pytest.approx(-result.regret.per_game, abs=1e-4)
    assert result.adjusted_win_rate == pytest.approx((1 + result.adjusted_reward) / 2)


@pytest.mark.parametrize("name", ["fortress", "fortress-money", "house"])
def test_regret_is_that_of_the_moves_played(name, house, tmp_path):
    game = house if name == "house" else name
    result = dicefort.evaluate(WOBBLY, game, games=40, replays=tmp_path, replay_count=40)
    solution, regrets = dicefort.solve(game), []
    for number, path in enumerate(result.replays):
        for move in Replay.load(path).moves:
            values = solution.action_values(move.before)
            if move.seat == number % 2 and len(values) > 1:
                regrets.append(max(values.values()) - values[move.action])
    regret = result.regret
    assert regret.decisions == len(regrets)
    assert regret.per_game == pytest.approx(sum(regrets) / 40, abs=1e-4)
    assert regret.per_decision == pytest.approx(np.mean(regrets), abs=1e-5)
    assert regret.best_move_share == pytest.approx(np.mean(np.array(regrets) <= 1e-5))
    losses = [blunder.regret for blunder in regret.blunders]
    assert losses == sorted(losses, reverse=True)
    assert (len(losses), losses[0]) == (5, pytest.approx(max(regrets), abs=1e-5))
    for blunder in regret.blunders:
        values = solution.action_values(solution.game.from_position(blunder.position))
        gap = values[blunder.best_action] - values[blunder.action]
        assert gap == pytest.approx(blunder.regret, abs=1e-5)


def test_the_command_shows_regret_blunders_and_exploitability(cli, house, tmp_path):
    nx.write_edgelist(nx.house_graph(), tmp_path / "house.txt", data=False)
    board = ["--game", "fortify", "--board", tmp_path / "house.txt"]
    report = ["--report", tmp_path / "a.html"]
    code, out, _ = cli("evaluate", "random", *board, "--games", 100, "--exploitability", *report)
    assert code == 0
    assert f"{exploitability('random', house):+.4f}" in out
    assert "Worst blunders" in out
    page = (tmp_path / "a.html").read_text(encoding="utf-8")
    assert (page.count("<img"), "to_move" in page) == (1 + 5, False)


@pytest.mark.parametrize("variant", ["fortress-3", "fortify", "fortify-2v2"])
def test_an_unsolved_game_is_judged_as_the_heuristic_does(variant):
    game = variants.make(variant)
    batch = game.batch(500)
    for _ in range(8):
        batch.step(batch.random_actions())
    evaluator, is_exact = reference_evaluator(game)
    assert not is_exact
    assert (evaluator.values(batch.states) == heuristic_evaluator(game).values(batch.states)).all()


def test_loaded_dice_get_raw_results_and_a_note():
    printed = dicefort.evaluate("heuristic", "fortress-loaded", games=100).to_json()
    assert "adjusted_reward" not in printed
    assert "loaded dice" in printed["notes"][0]


def test_an_unfit_evaluator_is_refused(house):
    class Lost(Evaluator):
        def decision_values(self, states):
            return np.nan

    with pytest.raises(ValueError, match="'Lost' gave a value that is not finite"):
        dicefort.evaluate("random", house, games=2, luck=Lost(house))
    with pytest.raises(ValueError, match="judges fortify"):
        dicefort.evaluate("random", "fortress", games=2, luck=Superstitious(house))
