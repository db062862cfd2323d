"""Recorded games for tests."""

import numpy as np

from dicefort.envs.core.replay import Replay


def random_game(game, seed=0, most_moves=300, players=None):
    rng = np.random.default_rng(seed)
    replay = Replay(game, seed, players or ["random"] * game.num_players)
    while not replay.state.is_over and len(replay.moves) < most_moves:
        replay.play(int(rng.choice(replay.state.legal_actions())), int(rng.integers(1 << 62)))
    return replay


def from_position(game, position, *moves, players=None):
    """Each move is its words, as `game.describe` gives them, and then the dice that follow."""
    replay = Replay(game, game.from_position(position), players)
    for words, *dice in moves:
        legal = {game.describe(action): action for action in replay.state.legal_actions()}
        replay.play(legal[words], dice)
    return replay
