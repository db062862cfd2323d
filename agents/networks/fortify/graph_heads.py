"""From the last layer's vectors to a score for each move, and back.

A score is that of standing where the move ends, plus what it builds or erases. So the rare
fortifying and neutralising share all that is learnt from walks.
"""

from typing import NamedTuple

from dicefort.agents.networks.vectors import LANES, Vector, load, relu, step, store, total
from dicefort.envs.engine.bits import has_bit
from dicefort.envs.engine.compile import kernel, rule
from dicefort.envs.engine.rules import MOVER
from dicefort.envs.fortify.layout import (
    COUNTERS,
    NODES,
    PLACING,
    fortify_action,
    forts_at,
    side_of,
)
from dicefort.support.arrays import Floats, Ints

# The heads, each a vector of weights. CONTRAST reads how the erased node exceeds the mover's.
STAND, BUILD, ERASE, CONTRAST = range(4)
MOVE_HEADS = 4

_NONE = -1


class Asked(NamedTuple):
    """The moves to score."""

    config: Ints
    states: Ints
    first_nodes: Ints
    """Where each state's nodes begin among the vectors."""
    parents: Ints
    actions: Ints


@rule
def _effects(asked: Asked, move: int) -> tuple[int, int, int]:
    """The node that the mover ends on; 1 if it gains a fort there; and the node that it erases."""
    config, state, action = asked.config, asked.states[asked.parents[move]], asked.actions[move]
    first, here = asked.first_nodes[asked.parents[move]], state[COUNTERS + state[MOVER]]
    if action < config[NODES]:
        return first + action, state[PLACING], _NONE
    if action == fortify_action(config):
        is_own = has_bit(state, forts_at(config, side_of(config, state[MOVER])), here)
        return first + here, 1 - is_own, _NONE
    return first + here, 0, first + action - config[NODES]


@rule
def _add(out: Floats, at: int, vector: Vector) -> None:
    store(out, at, load(out, at) + vector)


@kernel
def score_moves(asked: Asked, vectors: Floats, heads: Floats, scores: Floats) -> None:
    """`vectors` has a row for each node, and `heads` one for each head."""
    for move in range(len(scores)):
        end, builds, erased = _effects(asked, move)
        products = load(heads[STAND], 0) * 0
        for lane in range(0, heads.shape[1], LANES):
            here = load(vectors[end], lane)
            products += here * (load(heads[STAND], lane) + builds * load(heads[BUILD], lane))
            if erased != _NONE:
                there = load(vectors[erased], lane)
                products += there * load(heads[ERASE], lane)
                products += relu(there - here) * load(heads[CONTRAST], lane)
        scores[move] = total(products)


@kernel
def back_through_moves(
    asked: Asked,
    vectors: Floats,
    heads: Floats,
    by_scores: Floats,
    by_vectors: Floats,
    by_heads: Floats,
) -> None:
    """Add to the loss's gradients by the vectors and by the heads."""
    for move in range(len(by_scores)):
        (end, builds, erased), by_score = _effects(asked, move), by_scores[move]
        for lane in range(0, heads.shape[1], LANES):
            here = load(vectors[end], lane)
            _add(by_heads[STAND], lane, by_score * here)
            _add(by_heads[BUILD], lane, builds * by_score * here)
            weights = load(heads[STAND], lane) + builds * load(heads[BUILD], lane)
            if erased != _NONE:
                there = load(vectors[erased], lane)
                _add(by_heads[ERASE], lane, by_score * there)
                _add(by_heads[CONTRAST], lane, by_score * relu(there - here))
                contrast = step(there - here) * load(heads[CONTRAST], lane)
                _add(by_vectors[erased], lane, by_score * (load(heads[ERASE], lane) + contrast))
                weights -= contrast
            _add(by_vectors[end], lane, by_score * weights)
