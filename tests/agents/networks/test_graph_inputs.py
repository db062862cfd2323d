import networkx as nx
import numpy as np
import pytest

from dicefort import make_game
from dicefort.agents.networks.fortify import graph_inputs as inputs
from dicefort.agents.networks.fortify.graph_loops import LOOP_INPUTS
from dicefort.agents.networks.fortify.graph_paths import ROUNDS
from dicefort.envs.boards import generate_board
from dicefort.envs.core.state import State
from dicefort.envs.core.tree import Moves, roll_every_way
from dicefort.envs.engine.rules import MOVER, NOBODY
from dicefort.envs.fortify.layout import COUNTERS, DESTROYED, PLACING
from helpers.graph_networks import GAMES, decisions


def encoded(game, states):
    """Each state's node inputs, and the inputs of the whole positions."""
    graphs = inputs.encode(game, states, max(len(board.edges) for board in game.boards))
    nodes = graphs.node_inputs.reshape(-1, inputs.NODE_INPUTS)
    return np.split(nodes, graphs.starts[1:-1]), graphs.graph_inputs.reshape(len(states), -1)


@pytest.mark.parametrize("name", ["two", "many boards", "sudden death", "thin and large"])
def test_the_rivals_fatal_rolls_are_those_that_the_engine_then_gives(name):
    game = GAMES[name]()
    states = decisions(game, 40, 80)
    moves = Moves(game, states[states[:, PLACING] == 0])
    nodes, wholes = encoded(game, moves.states)
    walks = np.flatnonzero(moves.actions < game.num_nodes)
    outcomes = roll_every_way(game, moves.afterstates[walks])
    expected = 6 * outcomes.expectation(outcomes.states[:, MOVER, None] == NOBODY)[:, 0]
    column = inputs.RIVAL + inputs.MORE_FATAL_ROLLS
    more = np.array([nodes[moves.parents[move]][moves.actions[move], column] for move in walks])
    assert more.max() >= 2
    found = 2 * (wholes[moves.parents[walks], inputs.RIVAL_FATAL_ROLLS] + more)
    reaches = (4 * wholes[moves.parents[walks], inputs.RIVAL_REACH]) ** 2
    all_tried = reaches < inputs.MOST_TRIED + 0.5
    np.testing.assert_array_equal(found[all_tried], expected[all_tried].round())
    assert (found == expected.round()).mean() > 0.995


def first_lines(graph, start, is_open, length):
    """Of the walks from `start` that are so long and never go straight back."""
    walks = {(near, start, near) for near in graph[start] if is_open[near]}
    for _ in range(length - 1):
        walks = {(a, c, d) for a, b, c in walks for d in graph[c] if is_open[d] and d != b}
    return {walk[0] for walk in walks}


@pytest.mark.parametrize("name", ["many boards", "teams"])
def test_walks_and_distances_are_those_of_a_plain_search(name):
    game, seen = GAMES[name](), set()
    states = decisions(game, 24, 60)[::31]
    for state, nodes in zip(states, encoded(game, states)[0], strict=True):
        graph = nx.Graph(dict(enumerate(State(game, state).board.neighbours)))
        barred = [inputs.RIVAL_FORT, inputs.OTHER_FORT, inputs.RUIN]
        is_open = ~nodes[:, barred].any(axis=1)
        at = inputs.TERRAINS_AT + inputs.OPEN_TO_MOVER * inputs.WALK_INPUTS
        for node in graph:
            ways = [len(first_lines(graph, node, is_open, n)) for n in (1, 2, 3, 4, 5, ROUNDS)]
            expected = np.count_nonzero(ways[:5]) / 5, ways[4] > 0, ways[5] > 0, ways[5] > 1
            np.testing.assert_allclose(nodes[node, at : at + 4], expected, atol=1e-6)
            seen.add(expected)
        for rival in np.flatnonzero(nodes[:, inputs.RIVAL + inputs.COUNTER]):
            exits = nx.DiGraph(
                [(a, b) for a in graph for b in graph[a] if is_open[a] or a == rival]
            )
            lines = nx.shortest_path_length(exits, rival)
            expected = [4 / (3 + max(lines[node], 1)) if node in lines else 0 for node in graph]
            np.testing.assert_allclose(nodes[list(graph), inputs.TO_RIVAL], expected, atol=1e-6)
    assert len(seen) >= 4


def test_every_other_counter_is_shown_in_its_role():
    game = GAMES["teams"]()
    states = decisions(game, 10, 80)
    assert (states[:, COUNTERS : COUNTERS + 6] == DESTROYED).any()
    for state, nodes in zip(states, encoded(game, states)[0], strict=True):
        seats = (state[MOVER] + np.arange(1, 6)) % 6
        placed = [(seat, node) for seat in seats if (node := state[COUNTERS + seat]) >= 0]
        mates = [node for seat, node in placed if seat % 3 == state[MOVER] % 3]
        enemies = [node for _, node in placed if node not in mates]
        roles = {inputs.RIVAL: enemies[:1], inputs.OTHER_ENEMY: enemies[1:], inputs.TEAMMATE: mates}
        for role, expected in roles.items():
            assert np.flatnonzero(nodes[:, role + inputs.COUNTER]).tolist() == sorted(expected)


def loop_facts(graph, node, is_open, forts):
    usable = graph.subgraph({node, *np.flatnonzero(is_open).tolist()})
    near = nx.ego_graph(usable, node, 2)
    cycles = [each for each in nx.simple_cycles(near, length_bound=4) if node in each]
    counts = [(len(each), forts[each].sum() - forts[node]) for each in cycles]
    triangles, squares = ([n for size, n in counts if size == length] for length in (3, 4))
    built = graph.subgraph({node, *np.flatnonzero(forts).tolist()})
    closes = not forts[node] and any(node in cycle for cycle in nx.cycle_basis(built))
    in_triangle, in_square = max(triangles, default=0), max(squares, default=0)
    of_triangles = min(len(triangles), 4) / 2, in_triangle >= 1, in_triangle == 2
    return *of_triangles, bool(squares), in_square >= 2, in_square == 3, closes


@pytest.mark.parametrize("nodes", [14, 70])
def test_loops_are_those_that_networkx_finds(nodes):
    game = make_game("fortify", board=generate_board(nodes, 2, "roads"))
    graph, rng = nx.Graph(dict(enumerate(game.board.neighbours))), np.random.default_rng(0)
    names, seen = game.board.nodes, []
    for _ in range(280 // nodes):
        owners = rng.choice([0, 1, -1], nodes, p=[0.4, 0.25, 0.35])
        owners[:2] = -1
        forts = {names[node]: int(side) for node, side in enumerate(owners) if side >= 0}
        position = {"to_move": 0, "roll": 6, "counters": list(names[:2]), "forts": forts}
        (found,), _ = encoded(game, game.from_position(position).array[None])
        for side, at in enumerate([inputs.OWN_LOOPS, inputs.RIVAL_LOOPS]):
            sets = owners != 1 - side, owners == side
            expected = [loop_facts(graph, node, *sets) for node in range(nodes)]
            np.testing.assert_array_equal(found[:, at : at + LOOP_INPUTS], expected)
            seen += expected
    assert np.any(seen, axis=0).all() and not np.all(seen, axis=0).any()
