import json
import pickle

import networkx as nx
import numpy as np
import onnxruntime
import pytest

import dicefort
from dicefort.agents.levels import at_level, move_scores
from dicefort.agents.networks.fortify.graph import GraphNetwork
from dicefort.envs.core.state import State
from dicefort.envs.core.tree import Moves
from helpers.graph_networks import GAMES, decisions, noisy_network

OWN = dicefort.make_game("fortify", board="petersen")
HUB = {"hub": lambda: dicefort.make_game("fortify", board=nx.wheel_graph(70), num_players=4)}


@pytest.fixture(scope="module", params=[True, False], ids=["values", "policy"])
def exported(request, tmp_path_factory):
    network = noisy_network(OWN, request.param, channels=20)
    path = tmp_path_factory.mktemp("graph") / "a.onnx"
    dicefort.export_onnx(network.agent(), path)
    return network, path


@pytest.mark.parametrize("name", GAMES | HUB)
def test_one_model_has_the_networks_values_on_every_board(exported, name):
    (network, path), game = exported, (GAMES | HUB)[name]()
    original, copy = network.for_game(game).agent(), dicefort.load_agent(path, game)
    states = decisions(game, 3, 30)
    is_legal, expected = game.masks(states) == 1, move_scores(original, states)
    assert move_scores(copy, states)[is_legal] == pytest.approx(expected[is_legal], abs=2e-5)

    inputs = dicefort.graph_network_inputs(game, [State(game, row) for row in states])
    chances, values = onnxruntime.InferenceSession(path).run(["probabilities", "values"], inputs)
    assert (values[~is_legal] == -1e9).all()
    assert (chances.sum(1) == 1).all()
    assert expected[chances == 1] == pytest.approx(expected.max(1), abs=2e-5)
    if original.values_moves:
        assert values[is_legal] == pytest.approx(expected[is_legal], abs=2e-5)
        moves = Moves(game, states)
        for_seats = original.evaluator.move_values(moves)
        assert copy.evaluator.move_values(moves) == pytest.approx(for_seats, abs=2e-5)


@pytest.mark.parametrize("option", ["level=easy", "temperature=3"])
def test_an_exported_level_or_temperature_holds_on_other_boards(exported, tmp_path, option):
    (network, plain), path = exported, tmp_path / "a.onnx"
    checkpoint = dicefort.save_checkpoint(network.agent(), OWN, tmp_path / "a.safetensors")
    dicefort.export_onnx(f"{checkpoint}:{option}", path)
    for game in GAMES["two"](), GAMES["teams"]():
        states = decisions(game, 2, 20)
        expected = dicefort.load_agent(f"{checkpoint}:{option}", game).probabilities(states)
        inputs = dicefort.graph_network_inputs(game, states)
        (chances,) = onnxruntime.InferenceSession(path).run(["probabilities"], inputs)
        assert chances == pytest.approx(expected, abs=5e-4)
        for spec in path, f"{plain}:{option}":
            found = dicefort.load_agent(spec, game).probabilities(states)
            assert found == pytest.approx(expected, abs=5e-4)


def test_the_file_plays_whole_games_like_any_agent(exported):
    (_, path), game = exported, GAMES["three"]()
    assert json.loads(path.with_suffix(".onnx.json").read_text())["any_board"]
    agent = pickle.loads(pickle.dumps(dicefort.load_agent(path).for_game(game)))
    searches = [f"mcts:sims=4:net={path}"] if agent.values_moves else []
    for player in agent, at_level(agent, "hard"), *searches:
        assert dicefort.evaluate(player, game, games=3, luck=False).unfinished == 0


def test_what_it_cannot_read_is_refused(exported, monkeypatch):
    (_, path), rng = exported, np.random.default_rng(0)
    state = State(OWN, OWN.batch(1).states[0])
    with pytest.raises(ValueError, match="cannot play fortress"):
        dicefort.load_agent(path, "fortress")
    with pytest.raises(ValueError, match="only fortify, not fortress"):
        dicefort.graph_network_inputs("fortress", [])
    while not state.is_over:
        state = state.advance(rng.choice(state.legal_actions()), rng.integers(1000)).state
    with pytest.raises(ValueError, match="is over"):
        dicefort.graph_network_inputs(OWN, [state])
    monkeypatch.setattr(GraphNetwork, "features_version", 99)
    with pytest.raises(ValueError, match="gives version 99"):
        dicefort.load_agent(path)
