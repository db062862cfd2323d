"""Flat observations as graphs, whose features mean the same on every board.

`nodes` has a column for each seat's counter, one for each side's forts, and one for ruins.
`globals` has the flat observation's roll and flags, then whether there is sudden death, and the
fraction of its turns that are left. Seats and sides run from the observer's to the right.
"""

import functools
from typing import NamedTuple

import numpy as np

from dicefort.envs.core.hooks import Graph
from dicefort.envs.engine.bits import add_bit, bit_of, word_of
from dicefort.envs.engine.compile import kernel, rule
from dicefort.envs.engine.rules import FACES, PLAYERS
from dicefort.envs.engine.stepping import write_mask
from dicefort.envs.fortify.game import Fortify
from dicefort.envs.fortify.layout import (
    BOARDS,
    COUNTERS,
    NEIGHBOUR_STARTS,
    NODE_SETS,
    NODE_WORDS,
    NODES,
    OWN_NODES,
    ROLL,
    UNPLACED,
    forts_at,
    has_sudden_death,
    turns_left_at,
)
from dicefort.envs.fortify.observation import added_sections, sections
from dicefort.envs.fortify.rules import offer_places, offer_turn
from dicefort.support.arrays import Floats, Ints, Masks
from dicefort.support.errors import InputError

# Columns of `globals`, after the roll.
_PLACING = FACES
_OBSERVER_MOVES = FACES + 1

_ALL_READ = -1


class _Seen(NamedTuple):
    """The parts of many graphs, named as their keys."""

    nodes: Floats
    adjacency: Floats
    node_mask: Masks
    globals: Floats


def as_graph(game: Fortify, observations: Floats, masks: Masks | None) -> Graph:
    seen = _take_apart(game, observations)
    return seen._asdict() | {"action_mask": _masks_of(game, seen) if masks is None else masks}


def _take_apart(game: Fortify, observations: Floats) -> _Seen:
    count, size, has_ruins = len(observations), game.num_nodes, game.sudden_death is not None
    planes = game.num_players + game.num_sides
    _, roll, *_, end = sections(game.num_players, game.num_sides, size)
    turns_left, existing, pairs, _ = added_sections(end, size, has_ruins, game.draws_board)

    nodes = np.zeros((count, size, planes + 1), np.float32)
    nodes[:, :, :planes] = observations[:, :roll].reshape(count, planes, size).swapaxes(1, 2)
    shared = np.zeros((count, end - roll + 2), np.float32)
    shared[:, :-2] = observations[:, roll:end]
    if has_ruins:
        nodes[:, :, -1] = observations[:, end:turns_left]
        shared[:, -2], shared[:, -1] = 1, observations[:, turns_left]

    if game.draws_board:
        adjacency = observations[:, pairs:].take(_pair_numbers(size), axis=1)
        adjacency[:, range(size), range(size)] = 0
        node_mask = observations[:, existing:pairs].astype(np.int8)
    else:
        adjacency, node_mask = np.tile(_lines(game), (count, 1, 1)), np.ones((count, size), np.int8)
    return _Seen(nodes, adjacency, node_mask, shared)


@functools.lru_cache(maxsize=8)
def _pair_numbers(size: int) -> Ints:
    """Each pair of nodes' place among a flat observation's lines; 0 on the diagonal."""
    numbers = np.zeros((size, size), np.int64)
    numbers[np.tril_indices(size, -1)] = range(size * (size - 1) // 2)
    both_ways: Ints = numbers + numbers.T
    return both_ways


@functools.lru_cache(maxsize=8)
def _lines(game: Fortify) -> Floats:
    adjacency = np.zeros((game.num_nodes, game.num_nodes), np.float32)
    for node, neighbours in enumerate(game.board.neighbours):
        adjacency[node, neighbours] = 1
    return adjacency


def _masks_of(game: Fortify, seen: _Seen) -> Masks:
    """What the rules allow in the position that each graph shows."""
    size, config = game.num_nodes, game.config
    if game.draws_board:  # Each graph's own lines are written into a config of one board.
        room = NEIGHBOUR_STARTS + size + 1 + size * (size + config[NODE_WORDS])
        config = np.concatenate([config[:BOARDS], np.zeros(room - BOARDS, np.int64)])
    masks = np.zeros((len(seen.nodes), game.num_actions), np.int8)
    state, scratch = np.empty(game.state_size, np.int64), game.new_scratch()
    if (row := _write_masks(config, game.draws_board, seen, state, scratch, masks)) != _ALL_READ:
        raise InputError(f"observation {row} is not one of {game}: its mover has no counter")
    return masks


@kernel
def _write_masks(
    config: Ints, draws_board: bool, seen: _Seen, state: Ints, scratch: Ints, masks: Masks
) -> int:
    """Return the first row that shows no position."""
    for row in range(len(masks)):
        shared = seen.globals[row]
        if not shared[_OBSERVER_MOVES]:
            masks[row, 0] = 1  # A pass, as in the environments.
            continue
        if draws_board:
            _write_board(config, seen.adjacency[row], seen.node_mask[row])
        _write_state(config, seen.nodes[row], shared, state)
        if shared[_PLACING]:
            offer_places(config, state)
        elif state[COUNTERS] == UNPLACED:
            return row
        else:
            offer_turn(config, state, scratch)
        write_mask(config, state, masks[row])
    return _ALL_READ


@rule
def _write_board(config: Ints, adjacency: Floats, node_mask: Masks) -> None:
    """As `tables.board_config` does."""
    size, slot = config[NODES], NEIGHBOUR_STARTS + config[NODES] + 1
    config[OWN_NODES] = 0
    for node in range(size):
        config[OWN_NODES] += node_mask[node] != 0
        config[NEIGHBOUR_STARTS + node] = slot
        for other in range(size):
            if adjacency[node, other]:
                config[slot] = other
                slot += 1
    config[NEIGHBOUR_STARTS + size] = slot
    for word in range(size * config[NODE_WORDS]):
        config[slot + word] = 0
    for node in range(size):
        for entry in range(config[NEIGHBOUR_STARTS + node], config[NEIGHBOUR_STARTS + node + 1]):
            config[slot + word_of(config[entry]) * size + node] |= bit_of(config[entry])


@rule
def _write_state(config: Ints, nodes: Floats, shared: Floats, state: Ints) -> None:
    """All that decides the legal actions, with the observer to move in seat 0."""
    players = config[PLAYERS]
    for word in range(len(state)):
        state[word] = 0
    for seat in range(players):
        state[COUNTERS + seat] = UNPLACED
        for node in range(len(nodes)):
            if nodes[node, seat]:
                state[COUNTERS + seat] = node
    for side in range(config[NODE_SETS]):  # Ruins follow the forts, in both forms.
        for node in range(len(nodes)):
            if nodes[node, players + side]:
                add_bit(state, forts_at(config, side), node)
    for face in range(FACES):
        if shared[face]:
            state[ROLL] = face + 1
    if has_sudden_death(config):
        state[turns_left_at(config)] = shared[-1] > 0
