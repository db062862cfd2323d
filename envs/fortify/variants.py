"""Fortify's named variants, which are the games of the suite's tasks."""

from dicefort.envs.fortify.boards import Board, generate_board

UNSEEN_TRAINING_SEEDS = range(9000, 9016)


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


def training_variant(index: int) -> dict[str, Any]:
    """Half get extra lines, since users' boards are often better connected than ours."""
    nodes, seed = _TRAINING_SIZES[index % len(_TRAINING_SIZES)], FIRST_TRAINING_SEED + index
    board, rng = generate_board(nodes, seed, "open"), np.random.default_rng(seed)
    lines = round(nodes * _EXTRA_LINES_PER_NODE[index % len(_EXTRA_LINES_PER_NODE)])
    extra = [rng.choice(nodes, 2, replace=False) for _ in range(lines)]
    edges = [*board.edges, *((board.nodes[a], board.nodes[b]) for a, b in extra)]
    return {"board": Board.build(edges)}
