"""Seeded maps, one at a time or in sets.

A seed must give the same map for ever. So the styles draw only from `Random.random` and `uniform`,
whose sequences Python guarantees, and choose lines by arithmetic that every platform rounds alike.
"""

from collections.abc import Iterable, Iterator, Sequence
from random import Random
from typing import Any

import numpy as np

from dicefort.envs.fortify.boards import islands
from dicefort.envs.fortify.boards.board import MAX_NODES, Board
from dicefort.envs.fortify.boards.many import is_one_board, with_folders_opened
from dicefort.envs.fortify.boards.sources import BoardSource, load_board
from dicefort.envs.fortify.boards.styles import lattice, metro, pick, ring, roads
from dicefort.support.checks import list_of, one_of, whole_number
from dicefort.support.errors import InputError

MIN_GENERATED_NODES = 4
MAX_GENERATED_BOARDS = 100_000
STYLES = {
    "citadel": islands.citadel,
    "open": islands.open_map,
    "roads": roads,
    "lattice": lattice,
    "ring": ring,
    "metro": metro,
}

# Most maps that people draw are like roads.
_USUAL_MIXTURE = (*STYLES, "roads", "roads", "roads", "roads", "lattice", "metro")
_SEEDS_IN_SETS = range(10**9, 10**10)  # Far from those that people type.
_DRAWS_PER_CHECK = 500
_SPARE_DRAWS, _DRAWS_PER_BOARD = 5000, 4
_REFINEMENTS = 4


def generate_board(nodes: int = 24, seed: int = 0, style: str = "citadel") -> Board:
    """Return a connected `Board` of `nodes` nodes, from 4 to 1,024, named "0", "1" and so on.

    The same arguments, with the same `seed`, give the same map in every release. `style` is one of:

    - "citadel" has its loops in the middle, which the players must then fight for.
    - "open" has loops all over, and good players can each keep to one for ever.
    - "roads", "lattice", "ring" and "metro" are like the maps that people draw.
    """
    nodes = whole_number("nodes", nodes, MIN_GENERATED_NODES, MAX_NODES)
    seed = whole_number("seed", seed, 0)
    sketch = STYLES[one_of("style", style, STYLES)]
    points, lines = sketch(nodes, Random(seed * (MAX_NODES + 1) + nodes))
    coordinates = {str(node): (round(x, 2), round(y, 2)) for node, (x, y) in enumerate(points)}
    edges = [(str(first), str(second)) for first, second in lines]
    return Board.build(edges, name=f"{style}-{nodes}-{seed}", coordinates=coordinates)


def generate_boards(
    count: int,
    nodes: int | Sequence[int] = 24,
    seed: int = 0,
    exclude: Iterable[BoardSource] | BoardSource | None = None,
    styles: Sequence[str] | str | None = None,
) -> list[Board]:
    """Return a list of `count` generated `Board`s, no two of which are isomorphic.

    - `nodes` is their size: one number, a pair of the fewest and the most, or a `range`.
    - `seed` fixes the list. A larger `count` gives the same boards first.
    - `exclude` lists boards, or folders of them, to which none may be isomorphic.
    - `styles` lists the styles of `generate_board` to draw from, and one that is named twice is
      drawn twice as often. By default all are mixed, with "roads" the most often.

    Small maps repeat, so it raises an `InputError` if it cannot find enough.
    """
    count = whole_number("count", count, 1, MAX_GENERATED_BOARDS)
    sizes, mixture = _sizes(nodes), _mixture(styles)
    excluded = set(map(isomorphism_hash, _boards_in(() if exclude is None else exclude)))
    allowed = _SPARE_DRAWS + _DRAWS_PER_BOARD * (count + len(excluded))
    boards: list[Board] = []
    seen: set[int] = set()
    seen_before = 0
    for draws, board in enumerate(_draws(sizes, mixture, whole_number("seed", seed, 0)), 1):
        key = isomorphism_hash(board)
        if key not in seen and key not in excluded:
            boards.append(board)
            if len(boards) == count:
                return boards
        seen.add(key)
        if draws % _DRAWS_PER_CHECK == 0:
            # New boards only grow rarer, so stop once even the latest rate would not be enough.
            rate, seen_before = (len(seen) - seen_before) / _DRAWS_PER_CHECK, len(seen)
            if len(boards) + rate * (allowed - draws) < count:
                break
    size = f"{sizes[0]}" if len(sizes) == 1 else f"{sizes[0]} to {sizes[-1]}"
    raise InputError(
        f"cannot make {count:,} different boards of {size} nodes: {draws:,} draws gave "
        f"{len(boards):,}{' that are not excluded' * bool(excluded)}, and new ones had become "
        f"rare. Ask for fewer boards, or allow more nodes{' or styles' * (styles is not None)}"
    )


def _draws(sizes: Sequence[int], mixture: Sequence[str], seed: int) -> Iterator[Board]:
    rng = Random(seed)
    while True:
        yield generate_board(pick(sizes, rng), pick(_SEEDS_IN_SETS, rng), pick(mixture, rng))


def _sizes(nodes: int | Sequence[int]) -> Sequence[int]:
    if isinstance(nodes, range) and nodes.step > 0 and nodes:
        return _sizes((nodes[0], nodes[-1]))[:: nodes.step]
    is_pair = isinstance(nodes, list | tuple | np.ndarray)
    ends = list_of("nodes, as (fewest, most),", nodes, 2) if is_pair else (nodes, nodes)
    fewest, most = (whole_number("nodes", end, MIN_GENERATED_NODES, MAX_NODES) for end in ends)
    if fewest > most:
        raise InputError(f"nodes must have the smaller number first, unlike {fewest} and {most}")
    return range(fewest, most + 1)


def _mixture(styles: Sequence[str] | str | None) -> Sequence[str]:
    if styles is None:
        return _USUAL_MIXTURE
    names = [styles] if isinstance(styles, str) else list_of("styles", styles)
    if not names:
        raise InputError(f"styles is empty; name some of {', '.join(STYLES)}")
    return [one_of("style", name, STYLES) for name in names]


def _boards_in(sources: Any) -> Iterator[Board]:
    is_many = isinstance(sources, Iterable) and not (
        isinstance(sources, str) or is_one_board(sources)
    )
    return map(load_board, with_folders_opened(sources if is_many else [sources]))


def isomorphism_hash(board: Board) -> int:
    """Return a number for `board` that isomorphic boards share, and other boards very seldom do.

    It comes from colour refinement, which starts from each node's degree and triangles. It is the
    same in every process.
    """
    around = [set(near) for near in board.neighbours]
    colours = [hash((len(near), sum(len(near & around[n]) for n in near))) for near in around]
    for _ in range(_REFINEMENTS):
        colours = [
            hash((colour, *sorted([colours[node] for node in near])))
            for colour, near in zip(colours, around, strict=True)
        ]
    return hash(tuple(sorted(colours)))
