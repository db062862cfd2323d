"""What holds for each solved game, checked through the public interface."""

import json
import pickle

import networkx as nx
import numpy as np
import pytest

import dicefort
from dicefort.agents.solvers import is_solvable

GAMES = {
    "fortress": ("fortress", {}),
    "money": ("fortress", {"gambling": True, "stake_unit": 3}),
    "petersen": ("fortify", {"board": "petersen"}),
    "grid3x3": ("fortify", {"board": "grid3x3"}),
    "no symmetry": ("fortify", {"board": nx.graph_atlas(137)}),
    "11 nodes": ("fortify", {"board": nx.wheel_graph(11)}),
}


@pytest.fixture(
    params=[pytest.param(name, marks=[pytest.mark.slow] * (name == "11 nodes")) for name in GAMES]
)
def game(request):
    name, options = GAMES[request.param]
    return dicefort.make_game(name, **options)


def sampled_states(game, count):
    """States of random play, the first decisions among them."""
    batch = game.batch(count // 10, seed=1)
    for _ in range(10):
        yield from map(batch.state, range(len(batch)))
        for _ in range(3):
            batch.step(batch.random_actions())


def test_bellman_equation_through_public_outcomes(game):
    solution, perfect = dicefort.solve(game), dicefort.load_agent("perfect", game)

    def worth(state, seat):
        if state.is_over:
            return state.returns()[seat]
        return solution.value(state) * (1 if state.to_move == seat else -1)

    for state in sampled_states(game, 100):
        expected = {
            action: sum(p * worth(after, state.to_move) for p, after in state.outcomes(action))
            for action in state.legal_actions()
        }
        best = max(expected.values())
        assert solution.action_values(state) == pytest.approx(expected, abs=1e-9)
        assert solution.value(state) == pytest.approx(best, abs=1e-9)
        assert expected[perfect.choose(state)] == pytest.approx(best, abs=2e-9)


@pytest.mark.parametrize("name", ["fortress", "fortify-petersen"])
def test_perfect_play_always_ends(name):
    agent = dicefort.load_agent("perfect", name)
    batch = agent.game.batch(4000, restart=False, max_turns=None)
    for _ in range(500):
        if (live := np.flatnonzero(batch.to_move >= 0)).size:
            batch.step(agent.act(batch, live), live)
    assert not live.size


@pytest.mark.parametrize("name", ["fortress", "fortify-petersen"])
def test_endings_strangers_and_copies(name):
    solution = dicefort.solve(name)
    rng = np.random.default_rng(0)
    first = state = solution.game.new_state(rng)
    while not state.is_over:
        state, _ = state.step(rng.choice(state.legal_actions()), rng)
    assert solution.values(np.array([first.array, state.array]))[1].tolist() == state.returns()
    assert solution.action_values(state) == {}
    with pytest.raises(ValueError, match="over"):
        solution.value(state)
    with pytest.raises(ValueError, match="not of"):
        solution.value(dicefort.make_game("fortress", num_players=3).new_state(rng))
    pickled = pickle.dumps(solution)
    assert len(pickled) < 100_000
    assert pickle.loads(pickled).value(first) == solution.value(first)


@pytest.mark.parametrize(
    ("name", "options", "reason"),
    [
        ("fortress", {"num_players": 3}, "two players"),
        ("fortress", {"dice_weights": [[1, 1, 1, 1, 1, 2]] * 2}, "fair dice"),
        ("fortify", {"num_players": 4, "teams": 2, "board": "petersen"}, "two players"),
        ("fortify", {}, "nodes"),
    ],
)
def test_other_variants_are_refused_with_the_reason(name, options, reason):
    game = dicefort.make_game(name, **options)
    assert not is_solvable(game)
    with pytest.raises(ValueError, match=reason):
        dicefort.solve(game)
    with pytest.raises(ValueError, match=reason):
        dicefort.load_agent("perfect", game)


def test_command_prints_json(cli):
    position = '{"to_move": 0, "walls": [[6], [6]], "monsters": [[5], [4]]}'
    code, out, _ = cli("solve", "fortress", "--json", "--position", position)
    result = json.loads(out)
    assert code == 0
    assert result["first_mover_wins"] == pytest.approx(0.268496245)
    assert [move["value"] for move in result["moves"]] == pytest.approx([2 / 3])
    assert result["table"] == str(dicefort.solve("fortress").path)


def test_command_prints_tables(cli):
    assert "-0.063842" in cli("solve", "fortify", "--board", "petersen")[1]
    assert "-5.1434" in cli("solve", "fortress", "--gambling")[1]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["fortify"], "nodes"),
        (["fortress", "--players", "3"], "two players"),
        (["fortress", "--position", "{"], "not JSON"),
        (["fortress", "--position", "[" * 100_000], "not JSON"),
        (["fortress", "--position", "{}"], "to_move"),
    ],
)
def test_command_refuses_bad_input(cli, arguments, cause):
    code, out, err = cli("solve", *arguments)
    assert (code, out) == (2, "")
    assert cause in err
