import itertools
import json
from dataclasses import astuple

import numpy as np
import pytest

import dicefort
from dicefort.envs.fortress.words import buffs_assassin
from dicefort.evaluation.win_chances import WinChances, best_value_function
from helpers.known import KNOWN
from helpers.replays import from_position, random_game
from helpers.variants import VARIANTS, make

ASSASSIN = {"to_move": 0, "walls": [[6], [6]], "monsters": [[1], [5]]}


@pytest.mark.parametrize(
    "variant", ["fortress", "fortress-3", "fortress-money", "fortress-4-money", "fortify-2v2v2"]
)
def test_mean_rewards_give_back_the_share_of_games_that_each_seat_won(variant):
    game = make(variant)
    start = game.open(1).state
    batch = game.batch(300, max_turns=None, restart=False)
    batch.begin(np.arange(300), start)
    while (live := np.flatnonzero(batch.to_move >= 0)).size:
        batch.step(batch.random_actions()[live], live)
    endings = [dicefort.State(game, row) for row in batch.final_states]
    won = [[not end.has_lost(seat) for seat in range(game.num_players)] for end in endings]
    rewards = np.mean([end.returns() for end in endings], axis=0)
    assert WinChances(start)(start, rewards) == pytest.approx(np.mean(won, axis=0), abs=1e-9)


def test_wild_estimates_are_still_chances_and_a_lost_side_has_none():
    game = make("fortify-3")
    state = game.from_position({"to_move": 0, "roll": 1, "counters": ["0", "8", None], "out": [2]})
    chances = WinChances(game.open(0).state)(state, np.array([1.4, -2.0, 0.6]))
    assert chances == pytest.approx([1, 0, 0])


@pytest.mark.parametrize("players", [3, 4, 6])
def test_a_money_hint_ranks_as_the_agent_does_and_its_coins_are_what_its_chance_is_worth(players):
    game = dicefort.make_game("fortress", num_players=players, gambling=True)
    judge = best_value_function(game)
    for state in random_game(game, seed=8).states[:-1]:
        seat, stakes = state.to_move, state.position()["stakes"]
        options = judge.options(state)
        coins, chances = 18 * options.values[:, seat], options.chances[:, seat]
        assert (np.diff(coins) <= 1e-9).all()
        assert (np.diff(chances) <= 1e-9).all()
        worth = chances * sum(stakes) / (players - 1) - stakes[seat]
        assert coins[~options.wins] == pytest.approx(worth[~options.wins])
        assert options.chances.sum(axis=1) == pytest.approx(players - 1)
        scores = judge.evaluator.score_actions(state.array[None])[0]
        assert options.wins[0] or scores[options.actions[0]] == scores.max()


@pytest.mark.parametrize("variant", ["fortress-3", "fortress-4-money", "fortify-3"])
def test_a_review_tells_the_same_story_in_reward_and_in_chance(variant):
    game = make(variant)
    replay = random_game(game, seed=3)
    review = dicefort.analyze(replay)
    stakes = replay.states[0].position().get("stakes")
    at_stake = sum(stakes) / 3 / (18 * game.stake_unit) if stakes else 1.5
    for reward, chance in zip(review.reward_split, review.chance_split, strict=True):
        assert chance.skill <= 0
        assert reward.skill == pytest.approx(at_stake * chance.skill)
        assert reward.opponents == pytest.approx(at_stake * chance.opponents)


@pytest.mark.parametrize("known", KNOWN["fortress"]["positions"])
def test_exact_chances_match_the_known_values(known):
    review = dicefort.analyze(from_position(make("fortress"), known["position"]))
    assert review.exact
    assert review.opening_chances[0] == pytest.approx(known["mover_wins"], abs=1e-5)


def test_a_blunder_is_marked_with_the_better_move_and_the_dice_are_luck():
    position = {"to_move": 0, "walls": [[6], [6]], "monsters": [[6], [4]]}
    replay = from_position(
        make("fortress"),
        position,
        ("monster 6 fights monster 4", 6),
        ("monster 6 attacks wall 6",),
    )
    review = dicefort.analyze(replay)
    (blunder,) = review.blunders
    assert (blunder.number, blunder.best_move) == (1, "monster 6 attacks wall 6")
    # A sure win is given up for one that needs the enemy's re-roll not to be a 6.
    assert astuple(review.chance_split[0]) == pytest.approx((1, -5 / 6, -1 / 6, 0, 0, 0), abs=1e-5)
    assert astuple(review.chance_split[1]) == pytest.approx((0, 5 / 6, 0, 1 / 6, 0, 1), abs=1e-5)
    assert not dicefort.analyze(replay, blunder=0.2).blunders


@pytest.mark.parametrize("variant", ["fortress", "fortress-money"])
def test_exact_values_explain_the_whole_result(variant):
    replay = random_game(make(variant), seed=2)
    review = dicefort.analyze(replay)
    for split, reward in zip(review.reward_split, replay.state.returns(), strict=True):
        assert split.luck + split.skill + split.opponents == pytest.approx(reward, abs=1e-4)
        assert split.skill < 0


@pytest.mark.parametrize("variant", VARIANTS)
def test_estimates_say_so_and_end_at_the_result(variant):
    game = make(variant)
    replay = random_game(game, seed=1)
    review = dicefort.analyze(replay, "heuristic")
    assert not review.exact
    assert review.basis.startswith("Estimated by heuristic")
    winners = game.num_players - 1 if game.name == "fortress" else game.num_players / game.num_sides
    for move, played in zip(review.moves, replay.moves, strict=True):
        assert sum(move.chances) == pytest.approx(winners)
        assert min(move.chances) >= 0
        assert played.after.is_over or max(move.chances) < 0.9995
        assert played.dice or move.luck == pytest.approx(0, abs=1e-6)
    assert review.moves[-1].chances == [
        float(not replay.state.has_lost(seat)) for seat in range(game.num_players)
    ]


def test_buffing_your_assassin_is_found_in_the_known_number_of_positions():
    game, faces, found = make("fortress"), range(1, 7), 0
    for dice, wall, enemy in itertools.product((1, 2, 3), faces, faces):
        hands = list(itertools.combinations_with_replacement(faces, dice))
        # Hands of three are many, so they are tried only next to the case that counts.
        if dice == 3 and enemy != wall - 1:
            continue
        for monsters, walls in itertools.product(hands, hands):
            if dice < 3 or max(monsters) <= min(enemy, *walls):
                position = {"to_move": 0, "walls": [[wall], walls], "monsters": [monsters, [enemy]]}
                found += buffs_assassin(game.from_position(position))
    assert found == KNOWN["fortress"]["buffing_your_assassin_positions"]


def test_the_command_names_the_assassin_and_says_how_sure_it_is(cli, tmp_path):
    path = tmp_path / "a.json"
    moves = [("monster 1 fights monster 5", 3), ("monster 6 attacks wall 6",)]
    from_position(make("fortress"), ASSASSIN, *moves, players=["[bold]me", "it"]).save(path)
    code, out, _ = cli("analyze", path)
    assert code == 0
    assert "Move 1, player 0: buffing your assassin" in out
    assert "Exact" in out
    assert "[bold]me" in out
    told = json.loads(cli("analyze", path, "--json", "--judge", "heuristic")[1])
    assert told["exact"] is False
    assert [move["note"] for move in told["moves"]] == ["buffing your assassin", None]
    assert "does not judge positions" in cli("analyze", path, "--judge", "random")[2]
    assert "threshold" in cli("analyze", path, "--blunder", 0)[2]


def test_a_replay_from_evaluate_can_be_analysed(tmp_path):
    result = dicefort.evaluate("heuristic", "fortress-3p", games=3, luck=False, replays=tmp_path)
    assert sorted(dicefort.analyze(result.replays[0]).players) == ["heuristic", "random", "random"]


def test_a_hint_gives_a_side_that_is_out_no_chance_and_the_reward_that_it_has():
    game = make("fortify-3")
    state = game.from_position({"to_move": 0, "roll": 1, "counters": ["0", "8", None], "out": [2]})
    options = best_value_function(game).options(state)
    assert options.chances[:, 2] == pytest.approx(0)
    assert options.values[:, 2] == pytest.approx(state.returns()[2])
