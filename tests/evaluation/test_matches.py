import json
import tracemalloc
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

import dicefort
from dicefort.envs.core.replay import Replay
from helpers import variants


def first_legal(observations, masks):
    return masks.argmax(axis=1)


def raw(agent, game="fortress", against="random", games=200, **settings):
    return dicefort.evaluate(agent, game, against, games, luck=False, **settings)


def saved(result):
    return [Replay.load(path) for path in result.replays]


@pytest.mark.parametrize("variant", variants.VARIANTS)
def test_figures_are_those_of_the_games_played(variant, tmp_path):
    game = variants.make(variant)
    result = raw(first_legal, game, games=11, max_turns=20, replays=tmp_path, replay_count=99)
    replays = saved(result)
    assert result.games == len(replays) == -(-11 // game.num_sides) * game.num_sides
    rewards, wins = [], []
    for number, replay in enumerate(replays):
        side = number % game.num_sides
        assert [name == "first_legal" for name in replay.players] == [s == side for s in game.sides]
        assert replay.opening.dice == replays[number - side].opening.dice
        for move in replay.moves:
            assert game.sides[move.seat] != side or move.action == move.before.legal_actions()[0]
        assert replay.truncated != replay.state.is_over
        rewards.append(replay.state.returns()[side])
        wins.append(replay.state.is_over and not replay.state.has_lost(side))
    assert result.mean_reward == pytest.approx(np.mean(rewards))
    assert result.win_rate == pytest.approx(np.mean(wins))
    assert result.truncated == sum(replay.truncated for replay in replays)


@pytest.mark.parametrize("variant", ["fortress", "fortress-4-money", "fortify-2v2"])
def test_rotations_share_their_dice_so_a_mirror_match_is_level(variant):
    result = raw(first_legal, variants.make(variant), first_legal, max_turns=50)
    assert result.mean_reward == pytest.approx(0, abs=1e-12)


def nth_legal(name, place):
    def agent(observations, masks):
        return np.array([np.flatnonzero(mask)[place % mask.sum()] for mask in masks])

    agent.name, agent.place = name, place
    return agent


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("fortress", {"num_players": 4}),
        ("fortify", {"num_players": 3}),
        ("fortify", {"num_players": 6, "teams": 3}),
    ],
)
def test_a_list_seats_one_agent_on_each_other_side_in_turn_order(name, options, tmp_path):
    game = dicefort.make_game(name, **options)
    agents = {"abcd"[side]: nth_legal("abcd"[side], side) for side in range(game.num_sides)}
    (agent, *others), names = agents.values(), list(agents)
    result = raw(agent, game, others, 8, max_turns=12, replays=tmp_path, replay_count=99)
    assert (result.agent, result.against) == ("a", names[1:])
    rewards, handovers = [], set()
    for number, replay in enumerate(saved(result)):
        assert replay.players.index("a") == number % game.num_sides
        rewards.append(replay.state.returns()[number % game.num_sides])
        for move in replay.moves:
            legal = move.before.legal_actions()
            assert move.action == legal[agents[replay.players[move.seat]].place % len(legal)]
        # Fortify's counters are placed in the other direction, and its destroyed are skipped.
        for move, reply in pairwise(replay.moves[game.num_players :]):
            if not reply.before.position().get("out"):
                handovers.add((replay.players[move.seat], replay.players[reply.seat]))
    assert handovers == set(pairwise([*names, "a"]))
    assert result.mean_reward == pytest.approx(np.mean(rewards))


def test_a_list_of_one_agent_over_again_is_that_agent():
    listed, alone = (raw("random", "fortress-3p", each) for each in (("random",) * 2, "random"))
    assert listed == replace(alone, against=["random", "random"])
    assert raw("heuristic", against=["random"]).score == raw("heuristic").score


def test_luck_adjustment_at_a_mixed_table_agrees_with_the_raw_result_and_is_tighter():
    result = dicefort.evaluate("heuristic", "fortress-3p", ["random", "heuristic"], 1500)
    assert result.interval.low < result.adjusted_reward < result.interval.high
    assert np.ptp(result.adjusted_interval) < np.ptp(result.interval)


def test_an_agent_in_the_list_supplies_the_game():
    own = dicefort.load_agent("heuristic", "fortress-3p")
    assert raw("random", None, ["random", own], 3).options["num_players"] == 3


@pytest.mark.parametrize(
    ("against", "cause"),
    [
        *(
            (["random"] * count, f"list of 2 in turn order.* list of {count}")
            for count in (0, 1, 3)
        ),
        ({"random": 1, "heuristic": 1}, "one for each other side"),
        ({"random", "heuristic"}, "one for each other side"),
        (["random", "heuristc"], "did you mean 'heuristic'"),
    ],
)
def test_a_wrong_list_is_refused(against, cause):
    with pytest.raises(dicefort.InputError, match=cause):
        raw("random", "fortress-3p", against)


def test_a_truncated_game_is_no_win_and_stays_in_the_mean():
    result = raw("heuristic", max_turns=2)
    assert (result.truncated, result.win_rate, result.mean_reward) == (200, 0, 0)


def test_the_seed_alone_decides_the_result():
    agent = dicefort.load_agent("random", "fortress", seed=5)
    first = raw(agent, seed=3)
    assert raw(agent, seed=3) == raw("random", seed=3) == first != raw(agent, seed=4)
    assert agent.rng.random() == np.random.default_rng(5).random()


def test_agents_made_with_one_seed_do_not_echo_each_other():
    agent, against = (dicefort.load_agent("random", "fortress", seed=0) for _ in range(2))
    assert raw(agent, against=against) == raw("random")
    # Echoes would make the games of a rotation alike, and the interval far too narrow.
    assert np.ptp(raw(agent, against=against, games=2000).interval) > 0.06


@pytest.mark.parametrize("games", [1, 4, 20])
@pytest.mark.parametrize("against", ["random", "heuristic"])
def test_few_games_give_wide_intervals_and_strict_json(games, against):
    result = dicefort.evaluate("heuristic", "fortress-3p", against, games)
    for interval in (result.interval, result.adjusted_interval):
        assert -1 <= interval.low < interval.high - 0.3
    assert json.loads(json.dumps(result.to_json(), allow_nan=False)) == result.to_json()


@pytest.mark.slow
def test_memory_does_not_grow_with_the_games():
    def peak(games):
        tracemalloc.start()
        try:
            assert raw("random", games=games, max_turns=3).games == games
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(600_000) < 1.1 * peak(100_000)


def test_progress_reaches_the_total():
    calls = []
    raw("random", games=9, on_progress=lambda *counts: calls.append(counts))
    assert calls == sorted(calls)
    assert calls[-1] == (10, 10)


def illegal(observations, masks):
    return masks.argmin(axis=1)


def misshapen(observations, masks):
    return masks


def raises(observations, masks):
    raise KeyError("weights")


@pytest.mark.parametrize(
    ("agent", "cause"), [(illegal, "illegal move"), (misshapen, "shape"), (raises, "KeyError")]
)
def test_a_faulty_agent_is_named_on_either_side(agent, cause):
    for players in ((agent, "random"), ("random", agent)):
        with pytest.raises(ValueError, match=f"'{agent.__name__}'.*{cause}"):
            raw(players[0], against=players[1])


@pytest.mark.parametrize(
    ("setting", "value"),
    [("games", 0), ("games", 1.5), ("seed", -1), ("max_turns", 0), ("blunders", -1)],
)
def test_bad_settings_are_refused(setting, value):
    with pytest.raises(ValueError, match=setting):
        raw("random", **{setting: value})


@pytest.mark.parametrize("kind", ["wins", "losses", "truncated"])
def test_chosen_games_are_saved(kind, tmp_path):
    settings = {"replays": tmp_path, "replay_kind": kind, "replay_count": 3, "max_turns": 14}
    replays = saved(raw("heuristic", **settings))
    assert len(replays) == 3
    for replay in replays:
        reward = replay.state.returns()[replay.players.index("heuristic")]
        assert reward == {"wins": 1, "losses": -1, "truncated": 0}[kind]
