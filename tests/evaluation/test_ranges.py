import pytest

import dicefort


@pytest.mark.parametrize(
    ("name", "players", "lowest", "highest"),
    [("fortify", 2, -1, 1), ("fortify", 3, -0.5, 1), ("fortress", 3, -1, 0.5)],
)
def test_no_figure_of_a_short_match_leaves_its_possible_range(name, players, lowest, highest):
    game, at_an_end = dicefort.make_game(name, num_players=players), 0
    for seed in range(12):
        for agent, against in ("heuristic", "random"), ("random", "heuristic"):
            result = dicefort.evaluate(agent, game, against, games=6, seed=seed)
            low, high = result.adjusted_interval
            assert lowest <= low <= result.adjusted_reward <= high <= highest and low < high
            assert lowest <= result.interval.low <= result.interval.high <= highest
            at_an_end += result.adjusted_reward in (lowest, highest)
            if players == 2:
                low, high = result.adjusted_win_interval
                assert 0 <= low <= result.adjusted_win_rate <= high <= 1
    assert at_an_end
