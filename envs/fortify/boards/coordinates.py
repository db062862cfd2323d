"""Where to draw a board's nodes when its source does not say."""

import functools

import numpy as np

from dicefort.envs.fortify.boards.board import Board, Point
from dicefort.envs.fortify.boards.clearance import line_ends, passes
from dicefort.support.arrays import Doubles, Ints

CLEAR_SHARE = 0.45

_MOST_ATTEMPTS = 16
_PAIRS_AFFORDED = 60_000
_ROUNDS = 120
_MOST_LINES_COMPARED = 400
_CROWDED = 0.4
_ELBOW_ROOM = 0.65

# In an arrangement, whose lines start about 1 long: between two nodes, and from a node to a line.
_GAP, _CLEARANCE = 0.75, 0.36
_OVERSHOOT = 1.12
_GROWTH, _PUSHES_A_SIZE = 1.12, 20
_WIDEST = 50  # Any wider, and the nodes of a small map would be mere dots.
_PUSHING_AFFORDED = 2e8  # In pairs of a node and a line. A pair that is too near counts for more.
_COST_IF_NEAR = 150


def layout(board: Board) -> tuple[Point, ...]:
    """Return where to draw each node of `board`, as an (x, y) for each, with y pointing up.

    These are the board's own coordinates if it has distinct ones, or else a tidy arrangement.
    """
    own = board.coordinates
    # Editors save nodes that nobody has placed at one and the same point.
    if own is not None and len(set(own)) == len(own):
        return own
    return _arrange(board)


def roomy_layout(board: Board) -> tuple[Point, ...]:
    """For drawing: `layout`, the same way up, with crowded nodes such as twin towns moved apart."""
    own = board.coordinates
    return _loosen(own) if own and is_drawn_from_coordinates(board) else layout(board)


def is_drawn_from_coordinates(board: Board) -> bool:
    """Whether most of its nodes have places of their own."""
    own = board.coordinates or ()
    return 2 * len(set(own)) > len(own) + 1


def room(board: Board, places: tuple[Point, ...]) -> float | None:
    """The gap by which to size the nodes of an arrangement, so that its lines pass clear of them.

    No two nodes are closer, and a line keeps `CLEAR_SHARE` of it from a node unless the board is
    too dense. None for the board's own places, and for an arrangement whose nodes overlap.
    """
    from scipy.spatial.distance import pdist

    points = np.array(places)
    if places == board.coordinates or places != layout(board):
        return None
    if (gap := pdist(points).min()) < _CROWDED:
        return None
    distances = abs(passes(points, line_ends(board), CLEAR_SHARE * gap).across)
    return float(min(gap, max(distances.min(initial=gap), _CLEARANCE) / CLEAR_SHARE))


@functools.lru_cache(maxsize=32)
def _loosen(places: tuple[Point, ...]) -> tuple[Point, ...]:
    from scipy.spatial import KDTree

    points = np.array(places) - np.min(places, axis=0)
    unit = points.max() / np.sqrt(len(points)) * 0.6  # About half the gap in an even spread.
    if not KDTree(points / unit).query_pairs(_CROWDED):
        return places
    shake = np.random.default_rng(0).normal(0, 1e-4, points.shape)  # Parts those on one spot.
    return tuple((x, y) for x, y in _spread(points / unit + shake).tolist())


@functools.lru_cache(maxsize=32)
def _arrange(board: Board) -> tuple[Point, ...]:
    """The least tangled of several drawings whose distances follow those along the lines."""
    from scipy.sparse.csgraph import shortest_path

    size = len(board.nodes)
    lines = line_ends(board)
    joined = np.zeros((size, size), bool)
    joined[lines[:, 0], lines[:, 1]] = True
    distances: Doubles = shortest_path(joined, directed=False, unweighted=True)
    outline = _classical_scaling(distances)
    rng = np.random.default_rng(0)
    attempts = min(max(_PAIRS_AFFORDED // size**2, 1), _MOST_ATTEMPTS)
    shakes = np.geomspace(0.05, 2 * distances.max(), attempts)
    drawings = [_relax(outline + rng.normal(0, shake, (size, 2)), distances) for shake in shakes]
    best = min(drawings, key=lambda points: _tangle(points, lines))
    return tuple((x, y) for x, y in _lay_flat(_clear(best, lines)).round(3).tolist())


def _classical_scaling(distances: Doubles) -> Doubles:
    squares = distances**2
    centred = squares - squares.mean(0) - squares.mean(1, keepdims=True) + squares.mean()
    # Asked for only two, LAPACK may find none where many are equal, as on a symmetric board.
    values, vectors = np.linalg.eigh(-centred / 2)
    points: Doubles = vectors[:, -2:] * np.sqrt(values[-2:].clip(0))
    return points


def _relax(points: Doubles, distances: Doubles) -> Doubles:
    """Stress majorisation: Kamada and Kawai's aim, much sooner than networkx on large boards."""
    from scipy.spatial.distance import cdist

    pulls = np.divide(1, distances, out=np.zeros_like(distances), where=distances > 0)
    weights = pulls**2
    solve = np.linalg.inv(np.diag(weights.sum(1)) - weights + 1 / len(points))
    pushes = np.empty_like(distances)
    for _ in range(_ROUNDS):
        np.divide(pulls, cdist(points, points, out=pushes).clip(1e-9, out=pushes), out=pushes)
        points = solve @ (pushes.sum(1, keepdims=True) * points - pushes @ points)
    return points


def _spread(points: Doubles) -> Doubles:
    """Nudge apart nodes that would overlap, as distant branches can."""
    from scipy.spatial import KDTree

    points = points.copy()
    for _ in range(_ROUNDS):
        first, second = KDTree(points).query_pairs(_ELBOW_ROOM, output_type="ndarray").T
        apart = points[first] - points[second]
        nudge = 0.02 * apart / np.linalg.norm(apart, axis=1, keepdims=True).clip(1e-9)
        np.add.at(points, first, nudge)
        np.add.at(points, second, -nudge)
    return points


def _clear(points: Doubles, lines: Ints) -> Doubles:
    """Push nodes off each other and off the lines that pass them. A crowded drawing grows."""
    from scipy.spatial import KDTree

    points, pairs = points.copy(), len(points) * len(lines)
    widest = max(_WIDEST, 3 * np.ptp(points, axis=0).max())
    # A large drawing is afforded fewer pushes, so it must grow sooner.
    patience = int(np.clip(_PUSHING_AFFORDED / pairs / 30, 1, _PUSHES_A_SIZE))
    done, left = 0, _PUSHING_AFFORDED
    while left > 30 * pairs and np.ptp(points, axis=0).max() < widest:
        near = passes(points, lines, _OVERSHOOT * _CLEARANCE)
        first, second = KDTree(points).query_pairs(_OVERSHOOT * _GAP, output_type="ndarray").T
        apart = points[first] - points[second]
        gaps = np.linalg.norm(apart, axis=1, keepdims=True).clip(1e-9)
        if (abs(near.across) > _CLEARANCE).all() and (gaps > _GAP).all():
            return points
        parting = 0.75 * (_OVERSHOOT * _GAP - gaps) * apart / gaps
        lacking = np.copysign(_OVERSHOOT * _CLEARANCE, near.across) - near.across
        away, along = 0.9 * lacking[:, None] * near.normals, near.along[:, None]
        # A node and the line that is too near it both give way, the line more at its nearer end.
        pushed = np.concatenate([first, second, near.nodes, *lines[near.lines].T])
        pushes = np.concatenate([parting, -parting, away, (along - 1) * away, -along * away])
        np.add.at(points, pushed, pushes / np.sqrt(np.bincount(pushed)[pushed, None]))
        done, left = done + 1, left - pairs - _COST_IF_NEAR * len(near.nodes)
        if done % patience == 0:
            points *= _GROWTH
    return _spread(points)


def _tangle(points: Doubles, lines: Ints) -> int:
    """Crossings, and pairs of nodes that are too close."""
    from scipy.spatial.distance import pdist

    starts, ends = points[lines[:_MOST_LINES_COMPARED].T]

    def side(others: Doubles) -> Doubles:
        along, towards = (ends - starts)[:, None], others[None] - starts[:, None]
        turn: Doubles = along[..., 0] * towards[..., 1] - along[..., 1] * towards[..., 0]
        return turn

    straddles = side(starts) * side(ends) < 0
    return int((straddles & straddles.T).sum() // 2 + (pdist(points) < _CROWDED).sum())


def _lay_flat(points: Doubles) -> Doubles:
    """Turn a drawing until it is as low as it can be."""
    turned = (points @ [1, 1j])[None] * np.exp(1j * np.radians(np.arange(180)))[:, None]
    flat = turned[np.ptp(turned.imag, axis=1).argmin()]
    return np.column_stack([flat.real, flat.imag])
