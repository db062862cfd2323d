"""The engine against the literal models: legal actions, chances, returns and forfeits."""

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import dicefort
from helpers.models import model_of, random_game, random_graph, random_position, random_states
from helpers.variants import FAIR_VARIANTS, VARIANTS, make

SEATINGS = [(2, None), (3, None), (4, None), (5, None), (6, None), (4, 2), (6, 2), (6, 3)]


def assert_among(model, state, tables):
    """The state is one of the model's, with its legal actions and its returns."""
    table = model.read(state.position())
    assert table in tables
    table = next(each for each in tables if each == table)
    assert state.to_move == table.to_move
    assert state.legal_actions() == model.legal_actions(table)
    assert np.allclose(state.returns(), np.array(table.returns, float), rtol=0, atol=1e-12)
    return table


def assert_same_chances(model, listed, expected):
    assert len(listed) == len(expected) == len({state for _, state in listed})
    for chance, state in listed:
        assert abs(chance - expected[assert_among(model, state, expected)]) < 1e-12


def assert_position_agrees(game, model, position, rng, actions=3):
    table = model.read(position)
    legal = model.legal_actions(table)
    if not legal:
        with pytest.raises(ValueError, match="no legal action"):
            game.from_position(position)
        return
    state = game.from_position(position)
    assert state.position() == position
    assert_among(model, state, [table])
    # The highest action is the one that fortifies or neutralises, if any does.
    for action in [legal[-1], *rng.permutation(legal[:-1]).tolist()][:actions]:
        assert_same_chances(model, state.outcomes(action), model.outcomes(table, action))


@pytest.mark.parametrize("variant", VARIANTS)
def test_played_games_follow_the_model(variant):
    game, rng = make(variant), np.random.default_rng(0)
    model = model_of(game)
    for _ in range(3):
        for state, action, after, _ in random_game(game, rng, 40):
            expected = model.outcomes(model.read(state.position()), action)
            assert_among(model, after, expected)
            if variant in FAIR_VARIANTS:
                assert after in [outcome for _, outcome in state.outcomes(action)]


@pytest.mark.parametrize("players", range(2, 7))
@pytest.mark.parametrize("money", [{}, {"gambling": True}, {"gambling": True, "stake_unit": 7}])
def test_fortress_positions(players, money):
    game = dicefort.make_game("fortress", num_players=players, **money)
    model, rng = model_of(game), np.random.default_rng(players)
    for _ in range(8):
        assert_position_agrees(game, model, random_position(game, rng), rng, actions=72)


@pytest.mark.parametrize("variant", [name for name in VARIANTS if name.startswith("fortify")])
def test_fortify_positions(variant):
    game, rng = make(variant), np.random.default_rng(1)
    for _ in range(25):
        assert_position_agrees(game, model_of(game), random_position(game, rng), rng)


def assert_board_agrees(graph, seating, rng, positions, actions=3):
    game = dicefort.make_game("fortify", num_players=seating[0], teams=seating[1], board=graph)
    model = model_of(game)
    assert list(game.board.nodes) == model.nodes
    assert len(game.board.edges) == graph.number_of_edges()
    assert all(graph.has_edge(int(one), int(other)) for one, other in game.board.edges)
    for _ in range(positions):
        assert_position_agrees(game, model, random_position(game, rng), rng, actions)


@settings(max_examples=40)
@given(st.sampled_from(SEATINGS), st.integers(0, 8), st.integers(0, 30), st.integers(0, 2**32))
def test_small_random_boards(seating, spare_nodes, extra_lines, seed):
    rng = np.random.default_rng(seed)
    assert_board_agrees(random_graph(seating[0] + spare_nodes, extra_lines, rng), seating, rng, 3)


# Sets of nodes and of actions take a further word at multiples of 64 and of 32 nodes.
@pytest.mark.parametrize("nodes", [31, 32, 33, 63, 64, 65, 127, 128, 129, 500, 1023, 1024])
def test_large_random_boards(nodes):
    rng = np.random.default_rng(nodes)
    for seating in (SEATINGS[nodes % 5], SEATINGS[5 + nodes % 3]):
        assert_board_agrees(random_graph(nodes, nodes // 2, rng), seating, rng, 3, actions=2)


@pytest.mark.parametrize("seating", SEATINGS)
def test_random_sets_of_boards_with_and_without_sudden_death(seating):
    rng = np.random.default_rng(SEATINGS.index(seating))
    options = {"num_players": seating[0], "teams": seating[1]}
    for sudden_death, largest in [(None, 130), (0, 12), (3, rng.choice([32, 64, 65, 200]))]:
        sizes = [seating[0], int(largest), *rng.integers(seating[0], 13, 2).tolist()]
        boards = [random_graph(nodes, nodes // 2, rng) for nodes in sizes]
        game = dicefort.make_game("fortify", boards=boards, sudden_death=sudden_death, **options)
        model = model_of(game)
        assert_same_chances(model, game.openings(), model.openings())
        for _ in range(10):
            assert_position_agrees(game, model, random_position(game, rng), rng, actions=2)


EXTREME_BOARDS = {
    "one line": (lambda: nx.path_graph(2), (2, None), 3),
    "no room to move": (lambda: nx.complete_graph(6), (6, None), 3),
    "teams with no room": (lambda: nx.cycle_graph(6), (6, 2), 3),
    "complete": (lambda: nx.complete_graph(10), (4, 2), 2),
    "complete, over one word": (lambda: nx.complete_graph(66), (4, 2), 0),
    "two hubs": (lambda: nx.complete_bipartite_graph(2, 70), (3, None), 1),
    "star": (lambda: nx.star_graph(1023), (2, None), 1),
    "ring": (lambda: nx.cycle_graph(1024), (6, 3), 1),
}


@pytest.mark.parametrize("name", EXTREME_BOARDS)
def test_extreme_boards(name):
    graph, seating, actions = EXTREME_BOARDS[name]
    assert_board_agrees(graph(), seating, np.random.default_rng(2), 6, actions)


@pytest.mark.slow
@pytest.mark.parametrize("seating", SEATINGS)
def test_many_random_boards(seating):
    rng = np.random.default_rng(SEATINGS.index(seating))
    for _ in range(30):
        nodes = int(rng.integers(seating[0], 40))
        graph = random_graph(nodes, int(rng.integers(2 * nodes)), rng)
        assert_board_agrees(graph, seating, rng, 5)


@pytest.mark.filterwarnings("ignore:.*forfeits")
@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("start", ["opening", "position"])
def test_batches_follow_the_model_through_moves_and_forfeits(variant, start):
    game, rng, size = make(variant), np.random.default_rng(3), 16
    model = model_of(game)
    batch = game.batch(size, seed=4, on_illegal="forfeit")
    if start == "position":
        batch.begin(np.arange(size), np.array([s.array for s in random_states(game, rng, size)]))
    for _ in range(7):
        before = [model.read(batch.state(row).position()) for row in range(size)]
        forfeits = rng.random(size) < 0.25
        actions = np.where(forfeits, batch.masks.argmin(axis=1), batch.random_actions())
        rewards, terminated, truncated = batch.step(actions)
        assert not truncated.any()
        for row, table in enumerate(before):
            legal = not forfeits[row]
            expected = model.outcomes(table, actions[row]) if legal else model.forfeit(table)
            array = (batch.final_states if terminated[row] else batch.states)[row]
            after = assert_among(model, dicefort.State(game, array), expected)
            assert terminated[row] == (after.to_move is None)
            paid = np.array(after.returns, float) - np.array(table.returns, float)
            assert np.allclose(rewards[row], paid, rtol=0, atol=1e-6)


@pytest.mark.parametrize("players", range(2, 7))
def test_fortify_openings(players):
    game = dicefort.make_game("fortify", num_players=players)
    assert_same_chances(model_of(game), game.openings(), model_of(game).openings())


@pytest.mark.slow
def test_fortress_openings():
    game = make("fortress-money")
    model = model_of(game)
    expected, listed = model.openings(), game.openings()
    assert len(listed) == len(expected) == len({state for _, state in listed})
    assert sum(chance for chance, _ in listed) == pytest.approx(1)
    for chance, state in listed[::7]:
        table = model.read(state.position())
        assert abs(chance / expected[table] - 1) < 1e-9
        assert state.legal_actions() == model.legal_actions(table)


@pytest.mark.parametrize("variant", [name for name in VARIANTS if name.startswith("fortress")])
def test_fortress_deals_follow_the_model(variant):
    game = make(variant)
    model = model_of(game)
    for key in range(60):
        state, _, dice = game.open(key)
        *ties, standing = map(model.deal, np.reshape(dice, (-1, game.num_players, 6)).tolist())
        assert ties == [None] * len(ties)
        assert_among(model, state, [standing])
