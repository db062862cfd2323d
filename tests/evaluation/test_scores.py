"""The headline: wins, with an unfinished game as an equal share."""

import numpy as np
import pytest

import dicefort
from dicefort.envs.core.replay import Replay
from dicefort.envs.engine.rules import MOVER, NOBODY
from dicefort.evaluation.scores import endings, score_of_reward
from helpers import variants

EVEN_SCORES = {
    "fortress": 1 / 2,
    "fortress-3": 2 / 3,
    "fortress-6": 5 / 6,
    "fortress-4-money": 3 / 4,
    "fortress-loaded": 2 / 3,
    "fortify": 1 / 2,
    "fortify-3": 1 / 3,
    "fortify-6": 1 / 6,
    "fortify-2v2": 1 / 2,
    "fortify-2v2v2": 1 / 3,
}


def first_legal(observations, masks):
    return masks.argmax(axis=1)


@pytest.mark.parametrize("max_turns", [1, 12, 60])
@pytest.mark.parametrize(("variant", "even"), EVEN_SCORES.items())
def test_equal_agents_score_the_same_whatever_the_turn_limit(variant, even, max_turns):
    game = variants.make(variant)
    result = dicefort.evaluate(first_legal, game, first_legal, 60, 0, False, max_turns)
    assert (result.score, result.even_score) == pytest.approx((even, even))
    assert result.won + result.unfinished + result.lost == pytest.approx(1)
    assert result.won == result.win_rate
    assert result.score_interval.low < even < result.score_interval.high


def test_a_side_that_is_out_has_lost_and_the_rest_share_the_win(tmp_path):
    game = variants.make("fortify-3")
    result = dicefort.evaluate(
        "random", game, "heuristic", 60, 0, False, 6, replays=tmp_path, replay_count=60
    )
    scores = []
    for number, path in enumerate(result.replays):
        state = Replay.load(path).state
        alive = [not state.has_lost(seat) for seat in range(3)]
        scores.append(alive[number % 3] / sum(alive))
    assert set(scores) >= {0, 1 / 3, 1 / 2}
    assert result.score == pytest.approx(np.mean(scores))
    assert result.lost == pytest.approx(scores.count(0) / 60)
    assert result.unfinished < result.truncated / result.games


@pytest.mark.parametrize(
    ("variant", "score"),
    [("fortify-2v2", 0.55), ("fortress-6", 11 / 12), ("fortress-money", None), ("fortify-3", None)],
)
def test_a_reward_gives_the_score_only_where_it_settles_it(variant, score):
    assert score_of_reward(variants.make(variant), 0.1) == pytest.approx(score)


def test_a_draw_is_shared_and_is_no_loss():
    game = variants.make("fortress")
    drawn = game.batch(1).states.copy()
    drawn[:, MOVER] = NOBODY
    assert [each.tolist() for each in endings(game, game.seal(drawn))] == [
        [[False, False]],
        [[True, True]],
        [[False, False]],
        [[0.5, 0.5]],
    ]


@pytest.mark.parametrize("variant", ["fortress", "fortress-3"])
def test_luck_leaves_the_score_as_it_leaves_the_reward(variant):
    game = variants.make(variant)
    result = dicefort.evaluate("heuristic", game, games=300, luck="heuristic", max_turns=14)
    assert 0 < result.unfinished < 1
    slope = 1 - 1 / game.num_sides
    for score, reward in [
        (result.score, result.mean_reward),
        (result.adjusted_score, result.adjusted_reward),
        (np.array(result.score_interval), np.array(result.interval)),
        (np.array(result.adjusted_score_interval), np.array(result.adjusted_interval)),
    ]:
        assert score == pytest.approx(result.even_score + slope * reward)


def test_games_that_all_score_alike_do_not_make_the_score_certain():
    result = dicefort.evaluate(
        "heuristic", variants.make("fortify-3"), "heuristic", 90, max_turns=6
    )
    assert np.ptp(result.adjusted_score_interval) > 0.1


def test_the_command_leads_with_the_score(cli):
    flags = ["--game", "fortress", "--against", "heuristic", "--max-turns", 2, "--no-luck"]
    out = cli("evaluate", "heuristic", *flags, "--games", 20)[1]
    assert out.splitlines()[1] == (
        "Score 50.00%, where equal agents get 50.00%: won 0.00%, unfinished 100.00%, lost 0.00%."
    )
