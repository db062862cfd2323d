"""Fortify's named variants, which are the suite's games, its training boards, and their horizon."""

import itertools
import json
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from dicefort.envs.fortify.boards import Board, generate_board
from dicefort.envs.fortify.boards.board import MAX_NODES
from dicefort.envs.fortify.game import Fortify
from dicefort.support.checks import one_of

UNSEEN_TRAINING_SEEDS = range(9000, 9016)

# Generated training boards take seeds from here on, so that the low ones stay unseen.
FIRST_TRAINING_SEED = 1_000_000
_USUAL_SIZES = (24, 14, 32, 18, 10, 28, 20, 40, 16)
_CITADEL_SIZES = (24, 16, 32, 48, 20, 28, 12, 40, 24, 64, 22, 36, 90)
_EXTRA_LINES_PER_NODE = {
    "open": (0, 0, 0.1, 0.35),
    "citadel": (0, 0, 0, 0.08),
    "roads": (0, 0, 0, 0.08),
    **dict.fromkeys(("lattice", "ring", "metro"), (0, 0, 0, 0)),
}
_MERGES_PER_NODE = (0, 0.2, 0.5)

_TURNS_PER_LOOP, _LONGEST_HORIZON = 4, 120


def unseen_board(seed: int) -> Board:
    """A board of `fortify-unseen`; a citadel, since on open maps good players stall."""
    return generate_board(24, seed, "citadel")


def _stored_boards(part: str, nodes: int) -> list[dict[str, Any]]:
    """Each is stored as a number, with a bit for each pair of nodes that a line joins."""
    pairs = list(itertools.combinations(map(str, range(nodes)), 2))
    return [
        {"name": f"{part}-{index}", "edges": [p for bit, p in enumerate(pairs) if code >> bit & 1]}
        for index, code in enumerate(_STORED[part])
    ]


def _small_board(name: str, lines: str) -> dict[str, Any]:
    return {"board": {"name": name, "edges": [list(line) for line in lines.split()]}}


_STORED = json.loads(Path(__file__).with_name("task_boards.json").read_bytes())
MAPS = {part: _stored_boards(part, 6 if part == "small" else 8) for part in _STORED}
"""The boards of the task set `maps`: connected random graphs, no two of them isomorphic.

They have 8 nodes and 11 to 14 lines; the small ones, 6 nodes and 7 to 10. On the first training
board, the first 8 and the first 32, `heuristic` has about the regret that it has in the exam.
"""

VARIANTS = {
    "fortify": {},
    "fortify-petersen": {"board": "petersen"},
    "fortify-4p": {"num_players": 4},
    "fortify-teams": {"num_players": 4, "teams": 2},
    "fortify-realm": {"board": "realm"},
    # As a game, the task stands for a training board, so that `train` never sees a test board.
    "fortify-unseen": {"board": unseen_board(UNSEEN_TRAINING_SEEDS[0]).to_json()},
    "exact-gem": _small_board("gem", "01 02 03 04 12 23 34"),
    "exact-prism": _small_board("prism", "01 12 02 34 45 35 03 14 25"),
    "exact-spindle": _small_board("spindle", "01 02 12 13 23 04 05 45 46 56 36"),
    "exact-grid": {"board": "grid3x3"},
    **{f"maps-{count}": {"boards": MAPS["training"][:count]} for count in (1, 8, 64, 512)},
    "maps-larger": {"boards": MAPS["small"]},
}


def training_variant(index: int, style: str, sizes: Sequence[int] = ()) -> dict[str, Any]:
    """Some get extra lines, since users' boards are often better connected than ours."""
    one_of("style", style, _EXTRA_LINES_PER_NODE)
    sizes = sizes or (_CITADEL_SIZES if style == "citadel" else _USUAL_SIZES)
    seed = FIRST_TRAINING_SEED + index
    nodes, rng = sizes[index % len(sizes)], np.random.default_rng(seed)
    merges = round(nodes * rng.choice(_MERGES_PER_NODE)) if style == "roads" else 0
    merges = min(merges, MAX_NODES - nodes)
    board = generate_board(nodes + merges, seed, style)
    if merges:
        board = _like_borders(board, merges, rng)
    lines = round(nodes * _EXTRA_LINES_PER_NODE[style][index % 4])
    extra = [rng.choice(nodes, 2, replace=False) for _ in range(lines)]
    edges = [*board.edges, *((board.nodes[a], board.nodes[b]) for a, b in extra)]
    return {"board": Board.build(edges)}


def _like_borders(board: Board, merges: int, rng: np.random.Generator) -> Board:
    """Merging neighbours makes hubs, like large countries. Then some triangles are closed."""
    edges = list(board.edges)
    for _ in range(merges):
        kept, gone = edges[rng.integers(len(edges))]
        renamed = ([kept if end == gone else end for end in edge] for edge in edges)
        edges = [(first, second) for first, second in renamed if first != second]
    merged = Board.build(edges)
    corners = [near for near in merged.neighbours if len(near) > 1]
    for corner in rng.integers(len(corners), size=rng.integers(len(corners) // 2 + 1)):
        first, second = rng.choice(corners[corner], 2, replace=False)
        edges.append((merged.nodes[first], merged.nodes[second]))
    return Board.build(edges)


def horizon(game: Fortify) -> float:
    """Loops are what let careful players survive. The web export's agent.js repeats this."""
    loops = fmean(len(board.edges) - len(board.nodes) + 1 for board in game.boards)
    turns = min(_TURNS_PER_LOOP * loops, _LONGEST_HORIZON)
    return turns if game.sudden_death is None else min(turns, game.sudden_death)
