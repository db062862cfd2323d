import hashlib

import numpy as np
import pytest

import dicefort
from dicefort.agents.heuristics import heuristic_evaluator
from dicefort.envs.core.tree import Moves
from helpers.variants import make


def decisions(game, count, steps=8):
    batch = game.batch(count, seed=3)
    for _ in range(steps):
        batch.step(batch.random_actions())
    return [batch.state(row) for row in range(count)]


def literal_values(state, action, depth, leaves):
    """Expectimax through the public `outcomes`, down to the heuristic's score of a move."""
    if depth == 1:
        moves = Moves(state.game, state.array[None])
        return leaves.move_values(moves)[state.legal_actions().index(action)]
    total = 0
    for chance, after in state.outcomes(action):
        options = [literal_values(after, each, depth - 1, leaves) for each in after.legal_actions()]
        best = max(options, key=lambda values: values[after.to_move], default=after.returns())
        total += chance * np.array(best)
    return total


@pytest.mark.parametrize(
    ("variant", "depth"),
    [("fortress", 2), ("fortress-4-money", 2), ("fortify-petersen", 3), ("fortify-2v2", 2)],
)
def test_expectimax_matches_a_literal_search(variant, depth):
    game = make(variant)
    agent, leaves = (
        dicefort.load_agent(f"expectimax:depth={depth}", game),
        heuristic_evaluator(game),
    )
    for state in decisions(game, 3):
        scores = agent.evaluator.score_actions(state.array[None])[0]
        for action in state.legal_actions():
            expected = literal_values(state, action, depth, leaves)[state.to_move]
            assert scores[action] == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("spec", ["heuristic", "expectimax:depth=4", "mcts:sims=300"])
def test_a_win_at_once_is_not_put_off(spec):
    game = make("fortress")
    position = {"to_move": 0, "walls": [[6, 6, 6], [1]], "monsters": [[6], [1, 1, 1]]}
    action = dicefort.load_agent(spec, game).choose(game.from_position(position))
    assert game.describe(action) == "monster 6 attacks wall 1"


def test_tree_search_converges_on_the_exact_value_of_an_endgame():
    game = make("fortress")
    state = game.from_position({"to_move": 0, "walls": [[5], [6]], "monsters": [[4], [3]]})
    values = dicefort.load_agent("mcts:sims=3000", game).evaluator.values(state.array[None])
    assert values[0] == pytest.approx([1 / 3, -1 / 3], abs=0.01)


@pytest.mark.parametrize(
    ("variant", "floor", "games"), [("fortress", 0.38, 2000), ("fortify-petersen", 0.30, 600)]
)
def test_the_heuristic_holds_its_own_and_search_does_better(variant, floor, games):
    heuristic, deeper, tree = (
        dicefort.evaluate(spec, make(variant), "perfect", count).adjusted_win_interval
        for spec, count in [("heuristic", 4000), ("expectimax:depth=3", 100), ("mcts", games // 4)]
    )
    assert heuristic[0] > floor
    assert deeper[0] > heuristic[1]
    assert sum(tree) > sum(heuristic)


@pytest.mark.parametrize(
    ("variant", "digest"),
    [
        ("fortress", "3cde7ba312c7"),
        ("fortress-4-money", "df891eb9f31d"),
        ("fortify", "96a64fcb2612"),
        ("fortify-2v2v2", "2d6ac533b3cc"),
    ],
)
def test_the_heuristics_are_frozen(variant, digest):
    game = make(variant)
    agent, batch, played = dicefort.load_agent("heuristic", game), game.batch(32), hashlib.sha256()
    for _ in range(40):
        scores = agent.scores(batch.states)
        played.update(np.round(scores[batch.masks == 1] * 1e4).astype("<i8").tobytes())
        batch.step(batch.random_actions())
    assert played.hexdigest()[:12] == digest
