import pytest

from dicefort.envs.boards import generate_boards
from helpers.examples import load_example


@pytest.mark.slow
def test_it_beats_random_on_unseen_and_larger_maps():
    example, boards = load_example("graph_ppo.py"), generate_boards(32, nodes=(10, 12), seed=0)
    network = example.train(boards, steps=40_000)
    unseen = generate_boards(16, nodes=(12, 16), seed=1, exclude=boards)
    assert example.examine(network, unseen, games=2000).score_interval[0] > 0.6
