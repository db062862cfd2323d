"""The boards and seatings on which a board-independent network trains."""

import numpy as np

from dicefort.envs.core.game import Game
from dicefort.envs.core.registry import make_game
from dicefort.envs.fortify.boards import Board, generate_board
from dicefort.training.recipe import TdSettings

# Generated boards take seeds from here on, so that the low ones stay unseen.
FIRST_TRAINING_SEED = 1_000_000
_SIZES = (24, 14, 32, 18, 10, 28, 20, 40, 16)
_EXTRA_LINES_PER_NODE = (0, 0, 0.1, 0.35)


def training_games(game: Game, settings: TdSettings) -> list[Game]:
    boards = [*settings.boards, *map(_training_board, range(settings.generated_boards))]
    on_boards = [{"board": board} for board in boards] or [{}]
    seatings = [{"teams": None, **seating} for seating in settings.seatings] or [{}]
    return [
        make_game(
            game.name,
            **game.options | on_boards[index % len(on_boards)] | seatings[index % len(seatings)],
        )
        for index in range(max(len(on_boards), len(seatings)))
    ]


def _training_board(index: int) -> Board:
    """Half get extra lines, since users' boards are often better connected than ours."""
    nodes, seed = _SIZES[index % len(_SIZES)], FIRST_TRAINING_SEED + index
    board, rng = generate_board(nodes, seed, "open"), np.random.default_rng(seed)
    lines = round(nodes * _EXTRA_LINES_PER_NODE[index % len(_EXTRA_LINES_PER_NODE)])
    extra = [rng.choice(nodes, 2, replace=False) for _ in range(lines)]
    return Board.build([*board.edges, *((board.nodes[a], board.nodes[b]) for a, b in extra)])
