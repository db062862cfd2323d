"""Fixed positions, on which a copy of an agent is compared with the original."""

import numpy as np

from dicefort.envs.core.game import Game
from dicefort.support.arrays import Ints

_SEED = 1 << 55  # Far from the dice of training and of users' matches.


def sample_positions(game: Game, count: int) -> Ints:
    """Decisions from all stages of random games; always the same ones."""
    batch, found = game.batch(count // 16, _SEED, threads=1), []
    for _ in range(16 * 3):
        batch.step(batch.random_actions())
        found.append(batch.states.copy())
    return game.hide(np.concatenate(found[::3]))
