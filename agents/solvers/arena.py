"""A two-player dice game as an explicit graph, and the kernels that sweep it.

At each *node* a player rolls one die and moves to another node, where the other player rolls.
A roll that leaves no move loses the game. Values are always the roller's.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dicefort.envs.engine.bits import lowest_bit, without_lowest_bit
from dicefort.envs.engine.compile import kernel, rule
from dicefort.envs.engine.rules import FACES
from dicefort.support.arrays import Doubles, Flags

# Unsigned, so that Numba does not test each index for being negative.
Indices = NDArray[np.uint32]
Picks = NDArray[np.uint8]
"""(nodes, faces): which of the node's moves its roller makes."""

MOST_MOVES = 32
"""Of a node whose roller chooses."""
TIE = 1e-9
"""Moves whose values are this close are equally good."""
PATIENCE = 0.9
"""In `urgency`, what an ending counts for if it comes one turn later."""


class Arena(NamedTuple):
    starts: Indices
    """Node `i` has the moves `starts[i]:starts[i + 1]`."""
    targets: Indices
    """The node that each move leads to."""
    options: Indices
    """(nodes, faces): a bit for each of the node's moves that the roller may choose. All are 0
    where the roller follows a policy."""
    chances: Doubles
    """How likely each move is. A policy's are given; the solver writes the others."""
    fatal: Doubles
    """Each node's chance of a roll that loses."""

    @staticmethod
    def join(parts: Sequence["Arena"]) -> "Arena":
        """One arena from consecutive runs of its nodes."""
        sizes = np.concatenate([[0], *(np.diff(part.starts) for part in parts)])
        _, *fields = zip(*parts, strict=True)
        return Arena(sizes.cumsum().astype(np.uint32), *map(np.concatenate, fields))


@rule
def _after(arena: Arena, node: int, move: int) -> int:
    target: int = arena.targets[np.uint64(arena.starts[node] + move)]
    return target


@rule
def _chooses(arena: Arena, node: int) -> bool:
    options = 0
    for face in range(FACES):
        options |= arena.options[node, face]
    return options != 0


@rule
def _mean_after(arena: Arena, node: int, values: Doubles) -> float:
    mean = 0.0
    for move in range(arena.starts[node], arena.starts[node + 1]):
        mean += arena.chances[move] * values[arena.targets[move]]
    return mean


@rule
def _best_move(arena: Arena, node: int, face: int, values: Doubles) -> tuple[int, float]:
    """The option that leaves the other player least, and what it leaves them."""
    options, best, least = arena.options[node, face], 0, np.inf
    while options:
        move = lowest_bit(options)
        value = values[_after(arena, node, move)]
        best, least = (move, value) if value < least else (best, least)
        options = without_lowest_bit(options)
    return best, least


@rule
def _follow_picks(arena: Arena, node: int, picks: Picks) -> None:
    for move in range(arena.starts[node], arena.starts[node + 1]):
        arena.chances[move] = 0
    for face in range(FACES):
        if arena.options[node, face]:
            arena.chances[arena.starts[node] + picks[node, face]] += 1 / FACES


@kernel
def improve(arena: Arena, values: Doubles, picks: Picks, margin: float) -> int:
    """Switch to moves that are better by more than `margin`; return how many switched."""
    switches = 0
    for node in range(len(values)):
        before = switches
        for face in range(FACES):
            if arena.options[node, face]:
                best, least = _best_move(arena, node, face, values)
                if least < values[_after(arena, node, picks[node, face])] - margin:
                    picks[node, face] = best
                    switches += 1
        if switches > before:
            _follow_picks(arena, node, picks)
        values[node] = -arena.fatal[node] - _mean_after(arena, node, values)
    return switches


@kernel
def sweep(arena: Arena, values: Doubles, loss: float) -> None:
    """Update each value in turn under the present chances, with `loss` for a fatal roll."""
    for node in range(len(values)):
        values[node] = loss * arena.fatal[node] - _mean_after(arena, node, values)


@kernel
def spread_endings(arena: Arena, can_end: Flags) -> int:
    """Mark the nodes that may lead to a marked one; return how many are new."""
    marked = 0
    for node in range(len(can_end)):
        for move in range(arena.starts[node], arena.starts[node + 1]):
            if can_end[node]:
                break
            can_end[node] = arena.chances[move] > 0 and can_end[arena.targets[move]]
            marked += can_end[node]
    return marked


@rule
def _preferred_move(arena: Arena, node: int, face: int, values: Doubles, urgency: Doubles) -> int:
    """Of the best moves, the most urgent for a roller who is ahead, and otherwise the least."""
    preferred, least = _best_move(arena, node, face, values)
    options, sign = arena.options[node, face], 1.0 if values[node] > 0 else -1.0
    while options:
        move = lowest_bit(options)
        target = _after(arena, node, move)
        gain = sign * (urgency[target] - urgency[_after(arena, node, preferred)])
        preferred = move if values[target] <= least + TIE and gain > 0 else preferred
        options = without_lowest_bit(options)
    return preferred


@kernel
def raise_urgency(arena: Arena, values: Doubles, urgency: Doubles) -> None:
    """One sweep towards the mean of `PATIENCE ** turns left`, when both sides keep to their best
    moves, the one ahead hurries, and the one behind stalls. An even position counts as an end.
    """
    for node in range(len(values)):
        ahead = 0.0
        if _chooses(arena, node):
            for face in range(FACES):
                if arena.options[node, face]:
                    move = _preferred_move(arena, node, face, values, urgency)
                    ahead += urgency[_after(arena, node, move)] / FACES
        else:
            ahead = _mean_after(arena, node, urgency)
        urgency[node] = 1.0 if abs(values[node]) <= TIE else PATIENCE * (arena.fatal[node] + ahead)


@kernel
def stall(arena: Arena, values: Doubles, urgency: Doubles, picks: Picks) -> None:
    """Where the side that is behind can put the end off for ever, let it."""
    for node in range(len(values)):
        if urgency[node] == 0 and values[node] < 0 and _chooses(arena, node):
            for face in range(FACES):
                picks[node, face] = _preferred_move(arena, node, face, values, urgency)
            _follow_picks(arena, node, picks)
