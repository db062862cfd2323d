"""Skipping to the end of fights that last for thousands of turns.

Against a policy that seldom attacks a wall, a best response can wait for a very rare roll. Sweeps
then creep towards values that one linear system gives at once.
"""

from typing import NamedTuple

import numpy as np

from dicefort.agents.solvers.fortress.fights import Fights
from dicefort.envs.engine.rules import FACES
from dicefort.support.arrays import Doubles

# Play stops with this chance at each step, and is then worth what it was before. So a fight that
# never ends keeps its value, and no value passes the truth.
_STOPPING = 1e-10
_ROUNDING = 1e-14


class Lane(NamedTuple):
    """One seat's decisions for one pair of walls. `chances` is None where it plays its best."""

    fights: Fights
    values: Doubles
    exits: Doubles
    chances: Doubles | None


def skip_ahead(first: Lane, second: Lane) -> None:
    """Set the values to where sweeps would take them if nobody changed a move."""
    from scipy import sparse
    from scipy.sparse.linalg import splu

    blocks, exits = [], []
    for own, enemy in (first, second), (second, first):
        graph, rows, decisions = own.fights, len(own.values), len(own.exits)
        leaving, chances = _present_play(own, enemy)
        starts = np.pad(graph.starts, (0, rows - decisions), "edge")
        fights = sparse.csr_array((-chances, graph.replies, starts), (rows, len(enemy.values)))
        in_air, faces = np.arange(decisions, rows).repeat(FACES), graph.landings.ravel()
        dice = sparse.coo_array((np.full(len(faces), 1 / FACES), (in_air, faces)), (rows, rows))
        blocks.append([dice, fights] if own is first else [fights, dice])
        exits.append(np.pad(leaving, (0, rows - decisions)))
    step = sparse.block_array(blocks, format="csc")
    step.eliminate_zeros()
    values = np.concatenate([first.values, second.values])
    change = np.concatenate(exits) + step @ values - values
    change[np.abs(change) < _ROUNDING] = 0
    system = sparse.eye_array(len(values), format="csc") - (1 - _STOPPING) * step
    # Pivots on the diagonal keep the rounding of other rows out of an endless fight's.
    values += splu(system, "MMD_AT_PLUS_A", diag_pivot_thresh=0).solve(change)
    first.values[:], second.values[:] = np.split(values, [len(first.values)])


def _present_play(own: Lane, enemy: Lane) -> tuple[Doubles, Doubles]:
    """What each decision earns by its exits, and the chance of each fight."""
    if own.chances is not None:
        return own.exits, own.chances
    starts, values = own.fights.starts, -enemy.values[own.fights.replies]
    owners = np.arange(len(own.exits)).repeat(np.diff(starts))
    best = np.lexsort((-values, owners))[starts[:-1]]
    stays = values[best] > own.exits
    chances = np.zeros(len(values))
    chances[best[stays]] = 1
    return np.where(stays, 0, own.exits), chances
