"""Fortify's named variants, which are the suite's games, and its generated training boards."""

from typing import Any

import numpy as np

from dicefort.envs.fortify.boards import Board, generate_board
from dicefort.support.checks import one_of

UNSEEN_TRAINING_SEEDS = range(9000, 9016)

# Generated training boards take seeds from here on, so that the low ones stay unseen.
FIRST_TRAINING_SEED = 1_000_000
_TRAINING_SIZES = {
    "open": (24, 14, 32, 18, 10, 28, 20, 40, 16),
    "citadel": (24, 16, 32, 48, 20, 28, 12, 40, 24, 64, 22, 36, 90),
}
_EXTRA_LINES_PER_NODE = {"open": (0, 0, 0.1, 0.35), "citadel": (0, 0, 0, 0.08)}


def unseen_board(seed: int) -> Board:
    """A board of `fortify-unseen`; a citadel, since on open maps good players stall."""
    return generate_board(24, seed, "citadel")


VARIANTS = {
    "fortify": {},
    "fortify-petersen": {"board": "petersen"},
    "fortify-4p": {"num_players": 4},
    "fortify-teams": {"num_players": 4, "teams": 2},
    "fortify-realm": {"board": "realm"},
    # As a game, the task stands for a training board, so that `train` never sees a test board.
    "fortify-unseen": {"board": unseen_board(UNSEEN_TRAINING_SEEDS[0]).to_json()},
}


def training_variant(index: int, style: str) -> dict[str, Any]:
    """Some get extra lines, since users' boards are often better connected than ours."""
    sizes = _TRAINING_SIZES[one_of("style", style, _TRAINING_SIZES)]
    seed = FIRST_TRAINING_SEED + index
    nodes, rng = sizes[index % len(sizes)], np.random.default_rng(seed)
    board = generate_board(nodes, seed, style)
    lines = round(nodes * _EXTRA_LINES_PER_NODE[style][index % 4])
    extra = [rng.choice(nodes, 2, replace=False) for _ in range(lines)]
    edges = [*board.edges, *((board.nodes[a], board.nodes[b]) for a, b in extra)]
    return {"board": Board.build(edges)}
