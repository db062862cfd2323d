"""From the last layer's vectors to a score for each move and a standing for each side, and back.

A score is that of standing where the move ends, plus what it builds or erases. So the rare
fortifying and neutralising share all that is learnt from walks. A side's standing is a sum over its
counters, but for the mover's.
"""

import math
from typing import NamedTuple

from dicefort.agents.networks.fortify.graph_layers import add_vector
from dicefort.agents.networks.lookahead import MARGIN
from dicefort.agents.networks.vectors import LANES, load, relu, step, total
from dicefort.envs.engine.bits import has_bit
from dicefort.envs.engine.compile import kernel, rule
from dicefort.envs.engine.rules import MOVER, OUT, PLAYERS, SIDES
from dicefort.envs.fortify.layout import (
    COUNTERS,
    NODES,
    PLACING,
    fortify_action,
    forts_at,
    side_of,
)
from dicefort.support.arrays import Doubles, Floats, Ints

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
def move_effects(asked: Asked, move: int) -> tuple[int, int, int]:
    """The node that the mover ends on; 1 if it gains a fort there; and the node that it erases."""
    config, state, action = asked.config, asked.states[asked.parents[move]], asked.actions[move]
    first, here = asked.first_nodes[asked.parents[move]], state[COUNTERS + state[MOVER]]
    if action < config[NODES]:
        return first + action, state[PLACING], _NONE
    if action == fortify_action(config):
        is_own = has_bit(state, forts_at(config, side_of(config, state[MOVER])), here)
        return first + here, 1 - is_own, _NONE
    return first + here, 0, first + action - config[NODES]


@kernel
def score_moves(asked: Asked, vectors: Floats, heads: Floats, scores: Floats) -> None:
    """`vectors` has a row for each node, and `heads` one for each head."""
    for move in range(len(scores)):
        end, builds, erased = move_effects(asked, move)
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
        (end, builds, erased), by_score = move_effects(asked, move), by_scores[move]
        for lane in range(0, heads.shape[1], LANES):
            here = load(vectors[end], lane)
            add_vector(by_heads[STAND], lane, by_score * here)
            add_vector(by_heads[BUILD], lane, builds * by_score * here)
            weights = load(heads[STAND], lane) + builds * load(heads[BUILD], lane)
            if erased != _NONE:
                there = load(vectors[erased], lane)
                add_vector(by_heads[ERASE], lane, by_score * there)
                add_vector(by_heads[CONTRAST], lane, by_score * relu(there - here))
                contrast = step(there - here) * load(heads[CONTRAST], lane)
                add_vector(
                    by_vectors[erased], lane, by_score * (load(heads[ERASE], lane) + contrast)
                )
                weights -= contrast
            add_vector(by_vectors[end], lane, by_score * weights)


@kernel
def score_sides(asked: Asked, vectors: Floats, head: Floats, standings: Floats) -> None:
    """(states, sides), with -inf for a side that is out."""
    config = asked.config
    for row in range(len(standings)):
        state = asked.states[row]
        for side in range(config[SIDES]):
            standings[row, side] = -math.inf if state[OUT] >> side & 1 else 0
        for seat in range(config[PLAYERS]):
            if seat != state[MOVER] and state[COUNTERS + seat] >= 0:
                vector = vectors[asked.first_nodes[row] + state[COUNTERS + seat]]
                for lane in range(0, len(head), LANES):
                    products = load(vector, lane) * load(head, lane)
                    standings[row, side_of(config, seat)] += total(products)


@kernel
def back_through_sides(
    asked: Asked,
    vectors: Floats,
    head: Floats,
    by_standings: Floats,
    by_vectors: Floats,
    by_head: Floats,
) -> None:
    for row in range(len(by_standings)):
        state = asked.states[row]
        for seat in range(asked.config[PLAYERS]):
            if seat != state[MOVER] and state[COUNTERS + seat] >= 0:
                node = asked.first_nodes[row] + state[COUNTERS + seat]
                by_standing = by_standings[row, side_of(asked.config, seat)]
                for lane in range(0, len(head), LANES):
                    add_vector(by_head, lane, by_standing * load(vectors[node], lane))
                    add_vector(by_vectors[node], lane, by_standing * load(head, lane))


@kernel
def write_values(
    config: Ints, states: Ints, parents: Ints, scores: Floats, standings: Floats, values: Doubles
) -> None:
    """A value network's (moves, seats) values. No estimate is as high or as low as a real end."""
    sides = config[SIDES]
    for move in range(len(parents)):
        state, logits = states[parents[move]], values[move]
        for side in range(sides):
            logits[side] = standings[parents[move], side]
        logits[side_of(config, state[MOVER])] += scores[move]
        highest, weight, living = -math.inf, 0.0, 0
        for side in range(sides):
            highest = max(highest, logits[side])
            living += 1 - (state[OUT] >> side & 1)
        for side in range(sides):
            values[move, side] = math.exp(logits[side] - highest)
            weight += values[move, side]
        for side in range(sides):
            chance = values[move, side] / weight * (1 - living * MARGIN)
            chance += 0 if state[OUT] >> side & 1 else MARGIN
            values[move, side] = chance - (1 - chance) / (sides - 1)
        for seat in range(sides, config[PLAYERS]):
            values[move, seat] = values[move, seat - sides]
