"""A worked case for each sentence and ruling of docs/reference/fortress.md."""

from itertools import combinations_with_replacement

import numpy as np
import pytest

import dicefort
from helpers.fortress_model import FACES, MONSTER, WALL, action_of
from helpers.known import KNOWN


def at(walls, monsters, to_move=0, stakes=None, **options):
    position = {"to_move": to_move, "walls": walls, "monsters": monsters}
    game = dicefort.make_game("fortress", num_players=len(walls), gambling=bool(stakes), **options)
    return game.from_position(position | ({"stakes": stakes} if stakes else {}))


def opening(*rolls, players=2, **options):
    game = dicefort.make_game("fortress", num_players=players, **options)
    return game.open([int(face) for roll in rolls for face in roll])


def only_outcome(state, action):
    [(chance, after)] = state.outcomes(action)
    assert chance == 1
    return after


def monsters_after(state, action):
    """{each player's monsters: their chance in 36ths}"""
    return {
        tuple(map(tuple, after.position()["monsters"])): round(36 * chance, 9)
        for chance, after in state.outcomes(action)
    }


def test_the_three_highest_are_the_wall_and_the_lowest_wall_starts():
    assert opening("615243", "141414").state.position() == {
        "to_move": 1,
        "walls": [[4, 5, 6], [4, 4, 4]],
        "monsters": [[1, 2, 3], [1, 1, 1]],
    }


def test_the_wall_counts_before_the_monsters():
    assert opening("111556", "555555").state.to_move == 1


def test_tied_walls_go_to_the_lowest_monsters_among_the_tied():
    assert opening("111666", "222555", "123456", "122456", players=4).state.to_move == 3


def test_a_tie_for_the_start_makes_everyone_roll_afresh():
    tied, afresh = ["222555", "123456", "666666"], ["111222", "333444", "111112"]
    state, events, _ = opening(*tied, *afresh, players=3)
    assert state == opening(*afresh, players=3).state
    assert [(event.kind, event.seat) for event in events[1:]] == [("start", 2)]
    assert events[0].kind == "tie"


def test_a_tie_for_another_place_stands():
    assert opening("123456", "123456", "111222", players=3).state.to_move == 2


def test_a_monster_takes_a_wall_die_no_higher_or_fights_any_monster():
    state = at([[6, 6], [3, 4, 5]], [[1, 4, 4], [2, 6]])
    moves = [(1, MONSTER, 2), (1, MONSTER, 6), (4, WALL, 3), (4, WALL, 4)]
    moves += [(4, MONSTER, 2), (4, MONSTER, 6)]
    assert state.legal_actions() == [action_of(*move) for move in moves] == [7, 11, 38, 39, 43, 47]


def test_only_the_player_to_the_right_is_attacked_and_moves_next():
    state = at([[5, 6], [1], [2]], [[3], [4], [5, 5]], to_move=2)
    assert state.legal_actions() == [action_of(5, WALL, 5), action_of(5, MONSTER, 3)]
    assert only_outcome(state, action_of(5, WALL, 5)).position() == {
        "to_move": 0,
        "walls": [[6], [1], [2]],
        "monsters": [[3], [4], [5]],
    }
    assert {after.to_move for _, after in state.outcomes(action_of(5, MONSTER, 3))} == {0}


def test_an_attack_removes_one_monster_and_one_wall_die():
    after = only_outcome(at([[6], [4, 4, 4]], [[5, 5, 5], [1]]), action_of(5, WALL, 4))
    assert after.position() == {"to_move": 1, "walls": [[6], [4, 4]], "monsters": [[5, 5], [1]]}
    assert after.returns() == [0, 0]


@pytest.mark.parametrize("face", [1, 3, 6])
def test_equal_monsters_are_both_rolled_again(face):
    outcomes = monsters_after(at([[6], [6]], [[face], [face]]), action_of(face, MONSTER, face))
    assert outcomes == {((mine,), (theirs,)): 1 for mine in FACES for theirs in FACES}


@pytest.mark.parametrize(("higher", "grown"), [(2, 3), (5, 6), (6, 6)])
def test_the_higher_monster_grows_and_the_lower_is_rolled_whoever_owns_which(higher, grown):
    winning = monsters_after(at([[6], [6]], [[higher], [1]]), action_of(higher, MONSTER, 1))
    assert winning == {((grown,), (face,)): 6 for face in FACES}
    losing = monsters_after(at([[6], [6]], [[1], [higher]]), action_of(1, MONSTER, higher))
    assert losing == {((face,), (grown,)): 6 for face in FACES}


def test_a_fight_leaves_monsters_of_the_same_face_alone():
    outcomes = monsters_after(at([[6, 6], [6, 6]], [[4, 4], [1, 1]]), action_of(4, MONSTER, 1))
    assert outcomes == {((4, 5), (1, face)): 6 for face in FACES}


@pytest.mark.parametrize("players", range(2, 7))
def test_the_first_elimination_ends_the_game_and_the_others_share_the_win(players):
    after = only_outcome(at([[2]] * players, [[2]] * players), action_of(2, WALL, 2))
    assert (after.is_over, after.to_move, after.legal_actions()) == (True, None, [])
    share = 1 / (players - 1)
    assert after.returns() == [share, -1] + [share] * (players - 2)
    assert [seat for seat in range(players) if after.has_lost(seat)] == [1]


def test_a_stake_is_the_wall_that_stands_times_the_unit():
    state = opening("666666", "666666", "123456", "111234", gambling=True, stake_unit=10).state
    assert state.position()["stakes"] == [150, 90]


def test_stakes_stay_as_walls_fall():
    state = at([[6], [1, 1]], [[1, 1], [1]], stakes=[15, 12])
    assert only_outcome(state, action_of(1, WALL, 1)).position()["stakes"] == [15, 12]


@pytest.mark.parametrize(
    ("stakes", "attacker", "net_coins"),
    [
        ([15, 12], 0, [12, -12]),
        ([18, 3, 5], 0, [-5, -3, 8]),  # A survivor can lose money.
        ([10, 10, 11], 0, [6, -10, 4]),  # The spare coin goes to the attacker,
        ([11, 10, 10], 2, [-11, 5, 6]),
        ([10, 10, 10, 11], 2, [4, 3, 4, -11]),  # the next to the seat after the loser,
        ([10, 10, 10, 10, 11], 1, [2, 3, -10, 3, 2]),  # and so on to the right.
    ],
)
@pytest.mark.parametrize("unit", [1, 2])
def test_survivors_split_the_pot_in_whole_coins(stakes, attacker, net_coins, unit):
    dice = [[1]] * len(stakes)
    state = at(dice, dice, attacker, stakes, stake_unit=unit)
    returns = only_outcome(state, action_of(1, WALL, 1)).returns()
    assert returns == pytest.approx([coins / (18 * unit) for coins in net_coins])


def test_buffing_your_assassin_always_loses():
    positions = [
        ([[wall], list(enemy_wall)], [list(monsters), [wall - 1]])
        for wall in range(2, 7)
        for size in (1, 2, 3)
        for enemy_wall in combinations_with_replacement(FACES, size)
        for monsters in combinations_with_replacement(range(1, min(wall - 1, *enemy_wall)), size)
    ]
    assert len(positions) == KNOWN["fortress"]["buffing_your_assassin_positions"]
    for walls, monsters in positions[::8]:
        state, [wall] = at(walls, monsters), walls[0]
        for action in state.legal_actions():
            for _, after in state.outcomes(action):
                assert action_of(wall, WALL, wall) in after.legal_actions()


def test_random_play_gives_the_known_figures():
    """One game a slot, so that short games are not favoured; to four standard errors."""
    games, known = 100_000, KNOWN["fortress"]["random_play"]
    batch = dicefort.make_game("fortress", gambling=True).batch(games, seed=0, restart=False)
    first, turns, coins = batch.to_move.copy(), np.zeros(games), np.zeros(games)
    while (rows := np.flatnonzero(batch.to_move >= 0)).size:
        rewards, _, truncated = batch.step(batch.random_actions()[rows], rows)
        assert not truncated.any()
        turns[rows] += 1
        coins[rows] += 18 * rewards[np.arange(len(rows)), first[rows]]
    measured = {"first_mover_wins": coins > 0, "mean_turns": turns, "first_mover_net_coins": coins}
    for name, sample in measured.items():
        assert sample.mean() == pytest.approx(known[name], abs=4 * sample.std() / games**0.5), name
