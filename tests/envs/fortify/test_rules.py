"""A worked case for each sentence and ruling of docs/reference/fortify.md. Nodes are letters."""

import networkx as nx
import numpy as np
import pytest

import dicefort

TRIANGLE = "ab bc ca"
PATH = "ab bc cd de ef fg gh"
RING = PATH + " ha"


def game_on(lines, players=2, teams=None):
    board = nx.Graph(map(tuple, lines.split()))
    return dicefort.make_game("fortify", num_players=players, teams=teams, board=board)


def at(lines, counters, roll, forts=None, to_move=0, teams=None):
    """`counters` has a node for each seat, or "-" for a destroyed player."""
    return game_on(lines, len(counters), teams).from_position(
        {
            "to_move": to_move,
            "roll": roll,
            "counters": [None if node == "-" else node for node in counters],
            "out": [seat for seat, node in enumerate(counters) if node == "-"],
            "forts": forts or {},
        }
    )


def choices(state):
    return [state.game.describe(action) for action in state.legal_actions()]


def destinations(state):
    return "".join(choice[-1] for choice in choices(state) if choice.startswith("go to"))


def play(state, choice, *dice):
    """The transition after a choice, given in words, when these faces fall."""
    return state.advance(state.legal_actions()[choices(state).index(choice)], list(dice))


def destructions(events):
    return [(event.seat, event.details["cause"]) for event in events if event.kind == "destroyed"]


def test_actions_are_numbered_by_node_in_natural_order():
    game = dicefort.make_game("fortify", board=nx.Graph([("n10", "n2"), ("n2", "n1")]))
    assert [game.describe(action) for action in range(game.num_actions)] == [
        *("go to n1", "go to n2", "go to n10"),
        *("neutralise n1", "neutralise n2", "neutralise n10"),
        "fortify",
    ]


def test_each_seat_is_equally_likely_to_place_first():
    openings = sorted((state.to_move, chance) for chance, state in game_on(RING, 5).openings())
    assert openings == [(seat, pytest.approx(1 / 5)) for seat in range(5)]


def test_placing_passes_left_then_the_last_to_place_moves_and_play_passes_right():
    state = game_on(RING, 3).open([2]).state
    assert (state.to_move, destinations(state)) == (1, "abcdefgh")
    state = play(state, "go to c").state
    assert (state.to_move, destinations(state)) == (0, "abdefgh")
    state = play(state, "go to d").state
    assert (state.to_move, destinations(state)) == (2, "abefgh")
    state = play(state, "go to g", 1).state
    assert state.position() == {
        "to_move": 2,
        "roll": 1,
        "counters": ["d", "c", "g"],
        "out": [],
        "forts": {"c": 1, "d": 0, "g": 2},
    }
    state = play(state, "go to h", 1).state
    assert state.to_move == 0
    assert play(state, "go to e", 1).state.to_move == 1


@pytest.mark.parametrize(("roll", "ends"), [(1, "ce"), (2, "bf"), (3, "ag")])
def test_a_move_is_exactly_the_roll_and_never_straight_back(roll, ends):
    assert destinations(at(PATH, "dh", roll)) == ends


@pytest.mark.parametrize(("roll", "ends"), [(2, "bc"), (3, "a"), (4, "bc"), (6, "a")])
def test_lines_and_nodes_may_repeat_and_so_may_the_start(roll, ends):
    assert destinations(at(TRIANGLE + " az", "az", roll)) == ends


def test_a_four_on_a_triangle_keeps_its_direction():
    _, [move, _], _ = play(at(TRIANGLE + " az", "az", 4), "go to b", 6)
    assert move.details["path"] == list("abcab")


def test_a_loop_lets_a_walk_come_back_the_way_it_went():
    # Round the triangle either way, then on round it or back to the start.
    assert destinations(at("za ab bc cd db", "az", 5)) == "acd"


def test_the_ban_on_going_back_does_not_carry_over():
    state = play(at(PATH, "ah", 1), "go to b", 1).state
    assert destinations(play(state, "go to g", 1).state) == "ac"


@pytest.mark.parametrize(("roll", "ends"), [(1, "c"), (2, "b")])
def test_an_enemy_counter_or_fort_can_be_neither_entered_nor_crossed(roll, ends):
    assert destinations(at(PATH, "de", roll)) == ends
    assert destinations(at(PATH, "dh", roll, {"e": 1})) == ends


def test_your_own_forts_are_open():
    assert destinations(at(PATH, "dh", 2, {"e": 0, "f": 0})) == "bf"


@pytest.mark.parametrize("roll", range(1, 7))
def test_only_a_six_fortifies_and_only_a_one_neutralises(roll):
    offered = choices(at(RING + " az", "az", roll, {"b": 1}))
    assert ("fortify" in offered) == (roll == 6)
    assert ("neutralise b" in offered) == (roll == 1)


def test_fortifying_marks_your_node_instead_of_moving():
    position = play(at(PATH, "ah", 6), "fortify", 1).state.position()
    assert (position["counters"], position["forts"]) == (["a", "h"], {"a": 0})


def test_moving_marks_nothing_and_leaves_your_fort_standing():
    assert play(at(PATH, "ah", 6, {"a": 0}), "go to g", 6).state.position()["forts"] == {"a": 0}


def test_a_six_never_kills_even_on_your_own_fort():
    state = at("ab", "ab", 6, {"a": 0})
    assert choices(state) == ["fortify"]
    assert play(state, "fortify", 6).state == at("ab", "ab", 6, {"a": 0}, to_move=1)


def test_neutralising_saves_a_player_with_no_move_who_may_not_decline():
    state = at(PATH, "ah", 1, {"a": 0, "b": 1, "c": 1})
    assert choices(state) == ["neutralise b"]
    position = play(state, "neutralise b", 1).state.position()
    assert (position["counters"], position["forts"]) == (["a", "h"], {"a": 0, "c": 1})


def test_any_neighbouring_fort_can_be_neutralised_and_its_counter_is_unharmed():
    forts = {
        "b": 0,
        "c": 0,
        "d": 1,
        "e": 2,
    }  # Yours, under a teammate, under an enemy, a dead side's.
    state = at("ab ac ad ae ef", "ad-cf-", 1, forts, teams=3)
    assert choices(state) == ["go to b"] + [f"neutralise {node}" for node in "bcde"]
    for node in forts:
        position = play(state, f"neutralise {node}", 6).state.position()
        assert position["counters"] == state.position()["counters"]
        assert set(position["forts"]) == set(forts) - {node}


def test_a_player_who_can_do_nothing_is_destroyed_and_leaves_their_forts():
    state, events, _ = play(at(PATH, "dah", 1, {"a": 1, "b": 1}), "go to c", 2, 1)
    assert destructions(events) == [(1, "blocked")]
    assert state == at(PATH, "c-h", 1, {"a": 1, "b": 1}, to_move=2)
    assert state.returns() == [0, -0.5, 0]
    assert destinations(at(PATH, "c-h", 2, {"b": 1})) == "e"


def test_a_destroyed_players_counter_no_longer_blocks():
    state = play(at(PATH, "dba", 1), "go to c", 3, 1).state
    assert (state.to_move, destinations(state)) == (2, "b")


def test_a_one_kills_when_every_neighbour_is_an_enemy_counter_with_no_fort():
    assert play(at(PATH, "ca", 1), "go to b", 1).state.returns() == [1, -1]


def test_the_last_player_left_wins_without_having_to_move():
    state, events, _ = play(at("ab bc cd", "abcd", 6), "fortify", 5, 4, 4)
    assert destructions(events) == [(1, "blocked"), (2, "blocked"), (3, "blocked")]
    assert (state.is_over, state.to_move, state.legal_actions()) == (True, None, [])
    assert state.returns() == [1, -1 / 3, -1 / 3, -1 / 3]


@pytest.mark.parametrize(
    ("players", "teams", "sides"),
    [(3, None, "012"), (4, 2, "0101"), (6, 2, "010101"), (6, 3, "012012")],
)
def test_teams_alternate(players, teams, sides):
    assert list(game_on(RING, players, teams).sides) == list(map(int, sides))


def test_a_team_shares_one_mark():
    state = play(at(PATH, "ahcg", 6, to_move=2, teams=2), "fortify", 6).state
    assert state.position()["forts"] == {"c": 0}
    assert destinations(at(PATH, "bhag", 2, {"c": 0}, teams=2)) == "d"


def test_a_teammate_can_be_passed_but_not_stopped_on():
    assert destinations(at(PATH, "chdg", 2, teams=2)) == "ae"
    assert destinations(at(PATH, "chdg", 1, teams=2)) == "b"


def test_having_to_stop_on_a_teammate_kills_only_the_mover():
    state, events, _ = play(at(PATH, "ahcg", 6, to_move=3, teams=2), "fortify", 2, 6)
    assert destructions(events) == [(0, "teammate")]
    assert state.position()["counters"] == [None, "h", "c", "g"]
    assert (state.returns(), state.has_lost(0)) == ([0, 0, 0, 0], False)


def test_destroyed_seats_are_skipped_even_if_a_team_moves_twice_running():
    assert play(at(PATH, "a-dh", 1, teams=2), "go to b", 1).state.to_move == 2


def test_a_team_wins_with_its_destroyed_members():
    state = play(at(PATH, "b--a", 6, teams=2), "fortify", 3).state
    assert state.returns() == [1, -1, 1, -1]


def test_a_team_is_paid_when_its_last_counter_is_destroyed():
    state = at(PATH, "bahd-f", 6, teams=3)
    assert state.returns() == [0] * 6
    assert play(state, "fortify", 3, 6).state.returns() == [0, -0.5, 0, 0, -0.5, 0]


@pytest.mark.parametrize(
    ("placed", "next_seat", "placing"), [("", 2, True), ("a", 1, True), ("ac", 2, False)]
)
def test_a_forfeit_while_placing_keeps_the_order_of_the_others(placed, next_seat, placing):
    game = game_on(" ".join(a + b for a in "abcdef" for b in "abcdef" if a < b), 3)
    state = game.open([1]).state
    for node in placed:
        state = play(state, f"go to {node}").state
    batch = game.batch(1, on_illegal="forfeit")
    batch.begin([0], state)
    with pytest.warns(UserWarning, match="forfeits"):
        rewards, _, _ = batch.step([game.num_actions - 1])
    position = batch.state(0).position()
    assert position["out"] == [state.to_move]
    assert (position["to_move"], position["roll"] is None) == (next_seat, placing)
    assert position["forts"] == state.position()["forts"]
    assert (rewards[0] == -0.5 * np.eye(3)[state.to_move]).all()
