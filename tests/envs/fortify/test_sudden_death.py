"""A worked case for each sentence of the house rule, and how agents play with it."""

import json

import networkx as nx
import numpy as np
import pytest

import dicefort
from dicefort.envs.boards import generate_boards

TRIANGLE = "ab bc ca"
RING = "ab bc cd de ef fg gh ha"


def game_on(lines, turns, players=2, teams=None):
    board = nx.Graph(map(tuple, lines.split()))
    options = {"num_players": players, "teams": teams, "sudden_death": turns}
    return dicefort.make_game("fortify", board=board, **options)


def at(lines, counters, roll, turns=0, teams=None, **position):
    """Seat 0 is to move."""
    position |= {"to_move": 0, "roll": roll, "counters": list(counters)}
    return game_on(lines, turns, len(counters), teams).from_position(position)


def choices(state):
    return [state.describe(action) for action in state.legal_actions()]


def play(state, choice, *dice):
    return state.advance(state.legal_actions()[choices(state).index(choice)], list(dice))


def test_the_first_turns_leave_no_ruins_and_placing_is_not_counted():
    state = game_on(RING, 2).open([1]).state
    told = []
    for choice, *dice in [("go to a",), ("go to e", 1), ("go to f", 6), ("fortify", 1)]:
        state, events, _ = play(state, choice, *dice)
        told.append((state.position()["turns_left"], "sudden_death" in [e.kind for e in events]))
    assert told == [(2, False), (2, False), (1, False), (0, True)]
    assert state.position()["ruins"] == []
    assert play(state, "go to g", 6).state.position()["ruins"] == ["f"]


def test_with_no_turns_the_first_move_leaves_a_ruin_in_place_of_the_fort():
    placed = play(play(game_on(RING, 0).open([1]).state, "go to a").state, "go to e", 2).state
    assert placed.position()["ruins"] == []
    after = play(placed, "go to g", 6).state.position()
    assert (after["ruins"], after["forts"]) == (["e"], {"a": 0})


def test_a_fatal_roll_is_not_counted():
    state = at("ab bc cd de ef", "fab", 1, turns=5)
    after, events, _ = play(state, "go to e", 2, 1)
    assert [event.seat for event in events if event.kind == "destroyed"] == [1]
    assert after.position()["turns_left"] == 4


def test_nobody_may_cross_or_stop_on_a_ruin():
    assert choices(at(RING, "ae", 2, ruins=["b"])) == ["go to g"]
    assert choices(at(RING, "ae", 2, ruins=["g"])) == ["go to c"]


def test_a_ruin_cannot_be_neutralised_and_saves_nobody():
    assert choices(at(RING, "ae", 1, ruins=["b"], forts={"h": 1})) == ["neutralise h"]
    with pytest.raises(ValueError, match="no legal action"):
        at(RING, "ae", 1, ruins=["b", "h"])


def test_a_walk_may_pass_through_its_start_but_not_end_there():
    lines = TRIANGLE + " ad de"
    assert choices(at(lines, "ae", 4)) == ["go to b", "go to c", "go to d"]
    assert choices(at(lines, "ae", 3, turns=1)) == ["go to a"]
    assert choices(at(lines, "ae", 6)) == ["fortify"]


def test_a_player_whose_every_walk_ends_at_its_start_is_destroyed():
    after, events, _ = play(at(TRIANGLE + " ad de ef", "ea", 1, turns=1), "go to d", 3)
    assert events[-1].details == {"cause": "ruin", "roll": 3}
    assert after.returns() == [1, -1]


@pytest.mark.parametrize(
    ("roll", "choice", "forts"), [(6, "fortify", {"a": 0, "b": 1}), (1, "neutralise b", {})]
)
def test_fortifying_and_neutralising_leave_no_ruin(roll, choice, forts):
    after = play(at(RING, "ae", roll, forts={"b": 1}), choice, 6).state.position()
    assert (after["ruins"], after["forts"]) == ([], forts)


def test_a_ruin_bars_teammates_too():
    after = play(at(RING, "aebf", 1, teams=2), "go to h", 6).state
    assert choices(play(after, "fortify", 1).state) == ["go to c"]


def test_without_the_rule_a_game_is_stored_and_known_as_it_always_was():
    game = dicefort.make_game("fortify", sudden_death=None, boards=None)
    assert game.options == {"num_players": 2, "teams": None, "board": "marches"}
    assert json.loads(game.identity) == ["fortify", 2, None, game.board.digest]
    assert len({game, *(dicefort.make_game("fortify", sudden_death=t) for t in (0, 1))}) == 3


@pytest.mark.parametrize("turns", [-1, 2.5, True, "20", 10**30])
def test_the_turns_are_a_whole_number_from_0(turns):
    with pytest.raises(ValueError, match="sudden_death must be"):
        dicefort.make_game("fortify", sudden_death=turns)


@pytest.mark.parametrize(
    ("turns", "position", "cause"),
    [
        (None, {"ruins": ["b"]}, "need sudden_death"),
        (None, {"turns_left": 3}, "need sudden_death"),
        (5, {"turns_left": 6}, "turns_left must be"),
        (5, {"ruins": ["b"], "turns_left": 1}, "has not begun"),
        (0, {"ruins": ["a"]}, "has a counter"),
        (0, {"ruins": ["b"], "forts": {"b": 0}}, "has a fort"),
        (0, {"ruins": ["b", "b"]}, "twice"),
        (0, {"ruins": ["z"]}, "unknown node"),
        (0, {"ruins": "b"}, "must be a list"),
    ],
)
def test_impossible_ruins_are_refused(turns, position, cause):
    with pytest.raises(ValueError, match=cause):
        at(RING, "ae", 6, turns, **position)


def test_a_position_may_leave_the_countdown_out():
    assert at(RING, "ae", 6, 5).position()["turns_left"] == 5
    assert at(RING, "ae", 6, 5, ruins=["b"]).position()["turns_left"] == 0


@pytest.mark.parametrize("agent", ["heuristic", "pretrained", "pretrained:version=2"])
def test_agents_see_that_ruins_have_closed_a_loop(agent):
    """From m, a 1 leads into either of two loops, one of which a ruin has broken."""
    lines = "ma ab bc cd de ea mp pq qr rs st tp mx xy yz"
    for ruin, choice in ("c", "go to p"), ("r", "go to a"):
        state = at(lines + " yu uv vw wz", "mv", 1, ruins=[ruin, "x"])
        assert state.describe(dicefort.load_agent(agent, state.game).choose(state)) == choice


def test_a_sparse_network_sees_the_countdown_and_a_far_one_changes_nothing():
    plain = at(RING, "ae", 2, None)
    network = dicefort.load_agent("pretrained:version=2", plain.game).network

    def features(state):
        found, starts = network.for_game(state.game).encode(state.array[None], np.array([0]))
        return tuple(found.indices[: starts[1]].tolist())

    assert features(at(RING, "ae", 2, 100)) == features(plain)
    assert len({features(at(RING, "ae", 2, turns)) for turns in (0, 1, 2, 20, 100)}) == 5


def test_every_game_ends_soon_even_where_none_would():
    boards = [nx.complete_graph(30), nx.grid_2d_graph(7, 7), *generate_boards(6, (20, 50), seed=0)]
    game = dicefort.make_game("fortify", boards=boards, sudden_death=20)
    batch, agent = game.batch(128, max_turns=200, restart=False), "heuristic"
    player = dicefort.load_agent(agent, game)
    while len(rows := np.flatnonzero(batch.to_move >= 0)):
        assert not batch.step(player.act(batch, rows), rows)[2].any()
    assert 20 < np.median(batch.turns) < 60
