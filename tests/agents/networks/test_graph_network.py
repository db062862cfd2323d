import pickle

import networkx as nx
import numpy as np
import pytest
import torch

import dicefort
from dicefort.agents.networks.compiled import aligned_zeros
from dicefort.agents.networks.fortify import graph_inputs
from dicefort.agents.networks.layers import Gradient
from dicefort.agents.networks.trainable import TrainableNetwork
from dicefort.envs.core.state import State
from dicefort.envs.core.tree import Moves, afterstates
from dicefort.envs.engine.rules import MOVER, OUT
from dicefort.envs.fortify.layout import COUNTERS, PLACING
from dicefort.training.loading import load_recipe
from helpers.graph_networks import GAMES, decisions, noisy_network

HUB = nx.wheel_graph(12)


def literal_outputs(network, weights, array, pick):
    """One state's outputs in torch, written as the modules' docstrings describe them."""
    game, state, mover = network.game, State(network.game, array), int(array[MOVER])
    graphs = graph_inputs.encode(game, array[None], len(state.board.edges))
    count, (rival,) = len(state.board.nodes), graphs.rivals
    joined = torch.zeros(count, count)
    for node, near in enumerate(state.board.neighbours):
        joined[node, list(near)] = min(1 / 3, 2 / len(near))
    nodes = torch.tensor(graphs.node_inputs).reshape(count, -1) @ weights["node_input"]
    whole = torch.tensor(graphs.graph_inputs) @ weights["graph_input"]
    nodes = (nodes + whole + weights["biases"][0]).relu()
    for (own, near, mean, at_rival), bias in zip(
        weights["mixing"], weights["biases"][1:], strict=True
    ):
        shared = nodes.mean(0) @ mean + int(rival >= 0) * nodes[rival] @ at_rival + bias
        nodes = nodes + (nodes @ own + joined @ nodes @ near + shared).relu() / 2

    def score(action, stand, build, erase, contrast):
        (kind, node), here = divmod(action, game.num_nodes), array[COUNTERS + mover]
        if kind == 0:
            return nodes[node] @ (stand + int(array[PLACING]) * build)
        if kind == 1:
            excess = (nodes[node] - nodes[here]).relu()
            return nodes[here] @ stand + nodes[node] @ erase + excess @ contrast
        owner = state.position()["forts"].get(state.board.nodes[here])
        return nodes[here] @ (stand + (owner != mover % game.num_sides) * build)

    sides, heads = [torch.zeros(())] * game.num_sides, weights["heads"]
    for seat in range(game.num_players):
        if seat != mover and array[COUNTERS + seat] >= 0:
            side = seat % game.num_sides
            sides[side] = sides[side] + nodes[array[COUNTERS + seat]] @ heads[0]
    side, legal = mover % game.num_sides, state.legal_actions()
    if not network.has_policy:
        sides[side] = sides[side] + score(pick, *heads[1:])
        return {side: each for side, each in enumerate(sides) if not state.has_lost(side)}
    sides[side] = sides[side] + max(score(action, *heads[5:]) for action in legal)
    return {action: score(action, *heads[1:5]) for action in legal} | {
        game.num_actions + place: sides[(mover + place) % game.num_sides]
        for place in range(game.num_players)
    }


@pytest.mark.parametrize("for_values", [True, False])
@pytest.mark.parametrize(
    ("name", "channels"), [("many boards", 40), ("teams", 32), ("thin and large", 8), ("hub", 32)]
)
def test_outputs_and_gradients_are_those_of_a_literal_model_in_torch(name, channels, for_values):
    game = dicefort.make_game("fortify", board=HUB) if name == "hub" else GAMES[name]()
    network, rng = noisy_network(game, for_values, channels=channels), np.random.default_rng(1)
    states = decisions(game, 5, 60)[::7]
    # The last legal action fortifies or neutralises, if any does.
    picks = np.array([State(game, each).legal_actions()[-1] for each in states])
    outputs, backward = network.forward(states, picks)
    weights = {
        name: torch.tensor(array, requires_grad=True) for name, array in network.arrays().items()
    }
    by_output, loss = np.zeros_like(outputs), 0
    for row, state in enumerate(states):
        for column, expected in literal_outputs(network, weights, state, picks[row]).items():
            assert outputs[row, column] == pytest.approx(expected.item(), abs=1e-4, rel=1e-4)
            by_output[row, column] = rng.normal()
            loss = loss + by_output[row, column] * expected
    loss.backward()
    size = len(network.parameters)
    gradient = Gradient(aligned_zeros(size), np.zeros(size // 32, np.bool_))
    backward(by_output, gradient)
    network.parameters[:] = gradient.values
    for name, found in network.arrays().items():
        expected = weights[name].grad.numpy()
        assert np.abs(found - expected).max() < 1e-3 * np.abs(expected).max()
        found[:] = 0
    assert not network.parameters.any()  # So the padding stays at 0.


@pytest.mark.parametrize("name", GAMES)
def test_one_pass_backs_up_as_trying_every_roll_and_reply_does(name):
    game = GAMES[name]()
    network, states = noisy_network(game), decisions(game, 6, 40)
    positions = afterstates(game, states, network.best_actions(states))
    found = network.back_up(positions, states)
    expected = TrainableNetwork.back_up(network, positions, states)
    np.testing.assert_allclose(found.values, expected.values, atol=1e-9)
    np.testing.assert_array_equal(found.best, expected.best)
    own = found.best_values[np.arange(len(states)), states[:, MOVER]]
    np.testing.assert_allclose(own, expected.scores.max(axis=1), atol=1e-9)


@pytest.mark.parametrize("name", ["two", "three", "teams"])
def test_even_wild_estimates_sum_to_zero_and_never_equal_a_real_end(name):
    game = GAMES[name]()
    moves = Moves(game, decisions(game, 20, 60))
    values = noisy_network(game, scale=3).move_values(moves)
    is_out = moves.states[moves.parents, OUT, None] >> np.arange(game.num_players) & 1 == 1
    assert is_out.any() == (game.num_sides > 2)
    loss = -1 / (game.num_sides - 1)
    assert (values[is_out] == loss).all()
    assert loss < values[~is_out].min() < loss + 1e-3 < 1 - 1e-3 < values.max() < 1
    np.testing.assert_allclose(values.sum(axis=1), 0, atol=1e-9)


@pytest.mark.parametrize("graph", [HUB, nx.grid_2d_graph(9, 9), nx.petersen_graph()])
def test_values_do_not_depend_on_the_nodes_order_or_on_other_boards(graph):
    graph = nx.convert_node_labels_to_integers(graph)
    order = np.random.default_rng(0).permutation(len(graph)).tolist()
    shuffled = nx.Graph(sorted((order[a], order[b]) for a, b in graph.edges))
    game = dicefort.make_game("fortify", board=graph, sudden_death=9)
    other = dicefort.make_game("fortify", boards=[nx.cycle_graph(130), shuffled], sudden_death=9)
    network = noisy_network(game)

    def renamed(value):
        if isinstance(value, dict):
            return {renamed(node): side for node, side in value.items()}
        if isinstance(value, list):
            return [renamed(each) for each in value]
        return str(order[int(value)]) if isinstance(value, str) else value

    for array in decisions(game, 2, 20):
        position = {key: renamed(each) for key, each in State(game, array).position().items()}
        twin = other.from_position(position | {"board": 1}).array
        expected = network.move_values(Moves(game, array[None]))[:, 0]
        found = network.for_game(other).move_values(Moves(other, twin[None]))[:, 0]
        np.testing.assert_allclose(np.sort(found), np.sort(expected), atol=1e-4)


@pytest.mark.parametrize("for_values", [True, False])
def test_a_checkpoint_plays_every_board_and_seating(tmp_path, for_values):
    network = noisy_network(GAMES["two"](), for_values, channels=20)
    path = dicefort.save_checkpoint(network.agent(), network.game, tmp_path / "graph.safetensors")
    star = dicefort.make_game("fortify", board=nx.star_graph(1023))
    for game in [star, *(make() for make in GAMES.values())]:
        states, agent = decisions(game, 2, 12), dicefort.load_agent(path, game)
        expected = network.for_game(game).logits(states)
        np.testing.assert_array_equal(agent.scores(states), expected)
        np.testing.assert_array_equal(pickle.loads(pickle.dumps(agent)).scores(states), expected)
        assert np.isfinite(expected).sum() == game.masks(states).sum()
        assert agent.evaluator.values(states).shape == (len(states), game.num_players)


@pytest.mark.parametrize("for_values", [True, False])
def test_a_live_agent_plays_other_variants_as_its_checkpoint_does(tmp_path, for_values):
    agent = noisy_network(GAMES["two"](), for_values).agent(temperature=1.0)
    path = dicefort.save_checkpoint(agent, agent.game, tmp_path / "graph.safetensors")
    for game in GAMES["teams"](), GAMES["many boards"]():
        states = decisions(game, 2, 12)
        live, stored = (
            dicefort.load_agent(each, game, seed=3) for each in (agent, f"{path}:temperature=1")
        )
        np.testing.assert_array_equal(live.probabilities(states), stored.probabilities(states))
        np.testing.assert_array_equal(live.actions(states), stored.actions(states))
        assert dicefort.evaluate(agent, game, games=6, luck=False, max_turns=20).games == 6
    assert agent.game == GAMES["two"]()
    with pytest.raises(ValueError, match=r"plays fortify .*, not fortress"):
        dicefort.load_agent(agent, "fortress")


def test_a_live_network_of_one_board_is_refused_on_another():
    agent = dicefort.load_agent("pretrained", "fortify-petersen")
    with pytest.raises(ValueError, match=r"'pretrained' plays .*petersen.*, not .*marches"):
        dicefort.load_agent(agent, "fortify")


def test_it_is_for_any_board_even_in_a_recipe_that_was_written_for_another_kind():
    recipe = {"game": "fortify", "network": {"kind": "sparse", "any_board": False}}
    assert load_recipe(recipe, {"network.kind": "graph"}).network.any_board
    with pytest.raises(ValueError, match="any_board cannot be false"):
        load_recipe("fortify-graph", {"network.any_board": False})
