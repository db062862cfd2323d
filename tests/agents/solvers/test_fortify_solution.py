import itertools

import networkx as nx
import numpy as np
import pytest

import dicefort
from dicefort.agents.solvers import is_solvable
from dicefort.agents.solvers.fortify.symmetry import symmetries_of
from helpers import fortify_model
from helpers.known import KNOWN


def game_on(board):
    return dicefort.make_game("fortify", board=board)


@pytest.mark.parametrize("name", KNOWN["fortify"])
def test_known_values(name):
    case = KNOWN["fortify"][name]
    game = game_on(name if name in ("petersen", "grid3x3") else nx.Graph(case["edges"]))
    solution = dicefort.solve(game)
    values = [solution.value(state) for _, state in game.openings()]
    values.append(solution.findings()["first_placer_value"])
    assert values == pytest.approx([case["first_placer_value"]] * 3, abs=1e-7)


def literal_moves(board):
    """Every position before the roll, and for each roll the positions that it may lead to."""
    nodes = list(board.nodes)
    model = fortify_model.Fortify(nodes, board.edges)
    owners = itertools.product([None, 0, 1], repeat=len(nodes))
    positions = [
        (own, enemy, frozenset((node, side) for node, side in forts.items() if side is not None))
        for forts in (dict(zip(nodes, each, strict=True)) for each in owners)
        for own, enemy in itertools.permutations(nodes, 2)
        if forts[own] != 1 and forts[enemy] != 0
    ]
    numbers = {position: number for number, position in enumerate(positions)}
    targets = np.full((len(positions), 6, 2 * len(nodes)), len(positions))
    for (own, enemy, forts), number in numbers.items():
        turned = frozenset((node, 1 - side) for node, side in forts)
        for roll in range(1, 7):
            table = fortify_model.Table(0, roll, (own, enemy), frozenset(), forts, (0, 0))
            for slot, (verb, node) in enumerate(model.moves(table).values()):
                after = {
                    "move": (enemy, node, turned),
                    "fortify": (enemy, own, turned | {(own, 1)}),
                    "neutralise": (enemy, own, turned - {(node, 0), (node, 1)}),
                }
                targets[number, roll - 1, slot] = numbers[after[verb]]
    return positions, targets


@pytest.mark.parametrize(
    "graph",
    [
        nx.path_graph(2),
        nx.lollipop_graph(3, 1),
        nx.windmill_graph(2, 3),
        pytest.param(nx.barbell_graph(3, 0), marks=pytest.mark.slow),
    ],
    ids=["line", "paw", "bow tie", "two safe triangles"],
)
def test_values_lie_between_bounds_from_the_literal_rules(graph):
    """Iteration from -1 and from +1 brackets the truth, whatever endless play is worth."""
    game = game_on(graph)
    positions, targets = literal_moves(game.board)
    low, high = -np.ones(len(positions)), np.ones(len(positions))
    for _ in range(2000):
        low, high = (-np.append(each, 1)[targets].min(axis=2).mean(axis=1) for each in (high, low))
        if (high - low).max() < 1e-8:
            break
    assert (high - low).max() < 1e-8
    # A 6 always allows fortifying, so every position has that decision.
    states = [
        game.from_position(
            {"to_move": 0, "roll": 6, "counters": [own, enemy], "forts": dict(forts)}
        )
        for own, enemy, forts in positions
    ]
    solution = dicefort.solve(game)
    assert solution.positions == len(positions)
    values = solution.values(np.array([state.array for state in states]))[:, 0]
    assert values == pytest.approx(-np.append(low, 1)[targets[:, 5]].min(axis=1), abs=2e-8)


def test_placing_among_forts_that_are_already_there():
    game = game_on(nx.house_graph())
    solution = dicefort.solve(game)
    position = {"to_move": 1, "roll": None, "counters": [None, None], "forts": {"2": 0, "4": 1}}
    state = game.from_position(position)
    for action, value in solution.action_values(state).items():
        [(_, after)] = state.outcomes(action)
        assert value == pytest.approx(-solution.value(after))


@pytest.mark.parametrize(
    ("graph", "count"),
    [
        (nx.petersen_graph(), 120),
        (nx.frucht_graph(), 1),
        (nx.cycle_graph(11), 22),
        (nx.barbell_graph(4, 2), 72),
        (nx.complete_graph(12), 479_001_600),
    ],
)
def test_symmetries_are_counted(graph, count):
    assert symmetries_of(game_on(graph).board).order == count


def test_a_larger_board_needs_symmetries():
    assert is_solvable(game_on(nx.icosahedral_graph()))
    with pytest.raises(ValueError, match=r"11 nodes.* 4 or more symmetries; this board has 2"):
        dicefort.solve(game_on(nx.path_graph(11)))
    with pytest.raises(ValueError, match=r"13 nodes.* up to 10"):
        dicefort.solve(game_on(nx.complete_graph(13)))
