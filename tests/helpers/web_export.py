"""Playing a web export in Node, and checking it against the engine."""

import json
import shutil
import subprocess
from pathlib import Path

import networkx as nx
import numpy as np
import pytest

from dicefort.agents import levels
from dicefort.agents.base import softmax
from dicefort.agents.networks.kinds import new_network
from dicefort.agents.wins import immediate_wins
from dicefort.envs.boards import generate_board
from dicefort.envs.core.state import State
from dicefort.envs.core.tree import Moves
from dicefort.play.web_export import export_web

DRIVER = Path(__file__).with_name("web_export_driver.mjs")
NAMES = [
    "__proto__",
    "constructor",
    "<img src=x onerror=alert(1)>",
    '"</script>`${x}`',
    "Łódź",
    "7",
]
BOARDS = {
    "tree": nx.balanced_tree(2, 4),
    "tail": nx.lollipop_graph(4, 14),
    "names": nx.relabel_nodes(nx.wheel_graph(6), dict(enumerate(NAMES))),
    "large": generate_board(140, 3, "open"),
}

needs_node = pytest.mark.skipif(shutil.which("node") is None, reason="node is not on PATH")


def node(folder, calls):
    done = subprocess.run(
        ["node", DRIVER, folder], input=json.dumps(calls).encode(), capture_output=True, timeout=120
    )
    assert done.returncode == 0, done.stderr.decode()
    return json.loads(done.stdout)


def decisions(agent, count):
    """From games in which half the moves are the agent's, so that some last long."""
    batch, rng, found = agent.game.batch(count // 50, seed=5), np.random.default_rng(5), []
    for _ in range(50):
        found.append(batch.states.copy())
        batch.step(np.where(rng.random(len(batch)) < 0.7, agent.act(batch), batch.random_actions()))
    return np.concatenate(found)


def check_against_engine(agent, folder, count, variant=None):
    """With `variant`, an earlier export in `folder` is loaded with those options."""
    game, rows = agent.game, decisions(agent, count)
    if variant is None:
        export_web(agent, folder)
    states, some = [State(game, row) for row in rows], range(0, count, 7)
    positions, scores = [state.position() for state in states], levels.move_scores(agent, rows)
    legal = Moves(game, rows)
    wins = legal.by_action(immediate_wins(legal), 0.0) > 0
    values = scores if agent.values_moves else np.where(wins, 1, softmax(scores, 1.0))
    chosen, chances = agent.actions(rows), levels.at_level(agent, "medium").probabilities(rows)
    steps = [states[row].advance(chosen[row], row) for row in some]
    calls = [[method, position] for method in ("moves", "choose") for position in positions]
    calls += [["policy", positions[row], {"level": "medium"}] for row in some]
    calls += [
        ["step", positions[row], int(chosen[row]), step.dice]
        for row, step in zip(some, steps, strict=True)
    ]
    answers = iter(node(folder, [["load", variant or {}], *calls]))
    assert next(answers)["title"] == str(game).replace(", loaded dice", "")

    found = np.full(scores.shape, np.nan)
    for row, winning in zip(found, wins, strict=True):
        moves = next(answers)
        assert all(move["wins"] == winning[move["action"]] for move in moves)
        row[[move["action"] for move in moves]] = listed = [move["value"] for move in moves]
        assert listed == sorted(listed, reverse=True)
        assert all(move["text"] == game.describe(move["action"]) for move in moves)
    is_legal = game.masks(rows).astype(bool)
    assert (~np.isnan(found) == is_legal).all()
    assert np.abs(found[is_legal] - values[is_legal]).max() < 2e-5
    picked = [next(answers)["action"] for _ in states]
    assert (scores[range(count), chosen] - scores[range(count), picked]).max() < 1e-5
    for row in some:
        policy = {move["action"]: move["probability"] for move in next(answers)}
        listed = [policy.get(action, 0) for action in range(game.num_actions)]
        assert np.abs(listed - chances[row]).max() < 2e-4
    for after, events, dice in steps:
        step, seats = next(answers), range(game.num_players)
        assert step["position"] == after.position()
        assert [roll["face"] for roll in step["rolls"]] == dice
        assert step.get("path") == events[0].details.get("path")
        deaths = [event for event in events if event.kind == "destroyed"]
        assert step["destroyed"] == [{"seat": each.seat, **each.details} for each in deaths]
        assert step["winners"] == [s for s in seats if after.is_over and not after.has_lost(s)]
        assert ("coins" in step) == (after.is_over and game.options.get("gambling", False))
        if "coins" in step:
            coins = game.returns(after.array[None])[0] * 18 * game.stake_unit
            assert step["coins"] == coins.round().tolist()


def noisy_agent(game, shape, algorithm="td"):
    """Every weight counts, so that no wrong feature can go unseen."""
    network, rng = new_network(shape, game, algorithm == "td"), np.random.default_rng(0)
    arrays = network.arrays().items()
    network.load_arrays(
        {name: rng.normal(0, 0.2, each.shape).astype("f4") for name, each in arrays}
    )
    return network.agent()
