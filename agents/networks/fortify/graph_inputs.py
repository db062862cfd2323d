"""What the graph network reads: facts about each node, and about the whole position.

The roll and the mover's counter are left out, so one pass values every move of all six rolls. The
*rival* is the first opponent on the board who plays after the mover. Where a move would leave a
ruin, the facts are those with the ruin in place.
"""

import math
from typing import NamedTuple

import numpy as np

from dicefort.agents.networks.fortify.graph_loops import LOOP_INPUTS, write_loops
from dicefort.agents.networks.fortify.graph_paths import (
    LANE_BITS,
    ROUNDS,
    Paths,
    in_lane,
    measure_distances,
    measure_walks,
    new_paths,
)
from dicefort.envs.engine.bits import (
    WORD_BITS,
    add_bit,
    count_bits,
    count_members,
    lowest_bit,
    unsigned,
    without_lowest_bit,
)
from dicefort.envs.engine.compile import kernel, routine, rule
from dicefort.envs.engine.rules import FACES, MOVER, OUT, PLAYERS, SIDES, copy_state, right_of
from dicefort.envs.fortify.game import Fortify
from dicefort.envs.fortify.heuristic import saving_rolls, taken_word
from dicefort.envs.fortify.layout import (
    COUNTERS,
    DESTROYED,
    NODE_WORDS,
    OWN_NODES,
    PLACING,
    UNPLACED,
    board_start,
    forts_at,
    has_sudden_death,
    moves_leave_ruins,
    neighbour_slots,
    ruin_word,
    ruins_at,
    side_of,
    turns_left_at,
)
from dicefort.envs.fortify.rules import erase_fort
from dicefort.envs.fortify.walks import begin_walk, enemy_word, extend_walk, frontier_word
from dicefort.support.arrays import Floats, Ints

VERSION = 1
"""Raise it with any change to what the inputs mean. Checkpoints store it."""

# A node's inputs.
OWN_FORT, RIVAL_FORT, OTHER_FORT, RUIN, DOOMED = range(5)
DEAD_END, CORRIDOR, DEGREE = range(5, 8)
FROM_RIVAL, TO_RIVAL = range(8, 10)  # Nearness along the rival's ways, and along the mover's.
FATAL_ROLLS, REACH, FORTS, WAIT = range(10, 14)  # Of the counter that stands here.

# Then these for each role that a counter can have. The last three say what it would cost that
# counter if the mover stood here.
COUNTER, LANDINGS, MORE_FATAL_ROLLS, LOST_REACH, LOST_MOVES = range(5)
RIVAL, OTHER_ENEMY, TEAMMATE = range(14, 29, 5)

# Then these for each terrain, which is a set of open nodes: how long a walk from here can be.
LENGTH, ANY_ROLL, ENDLESS, ON_LOOPS = range(4)
TERRAINS_AT, WALK_INPUTS = 29, 4
OPEN_NOW, OPEN_TO_MOVER, OPEN_TO_RIVAL, ON_OWN_FORTS, ON_RIVAL_FORTS = range(5)
TERRAINS = 5

# Then those of `graph_loops`, for the mover's side and for the rival's.
OWN_LOOPS = TERRAINS_AT + TERRAINS * WALK_INPUTS
RIVAL_LOOPS = OWN_LOOPS + LOOP_INPUTS
NODE_INPUTS = RIVAL_LOOPS + LOOP_INPUTS

# The position's inputs.
IS_PLACING, UNPLACED_SEATS, MORE_ENEMIES, MORE_SIDES, TEAMMATES, SMALLNESS, OWN_FORTS = range(7)
RIVAL_FATAL_ROLLS, RIVAL_REACH, COUNTDOWN, RUINS_NEXT, RUINS_NOW = range(7, 12)
GRAPH_INPUTS = 12

NO_NODE = -1
LONGEST_FATAL_ROLL = FACES - 1
MOST_TRIED = 12
"""The mover is tried only on nodes so near to a counter that there are no more than this many."""

_REACHED, _TAKEN = FACES, FACES + 1


class Graphs(NamedTuple):
    """A batch of positions. The nodes of each follow those of the one before."""

    config: Ints
    boards: Ints
    """Where each position's board begins in `config`."""
    starts: Ints
    """Where each position's nodes begin, and one more."""
    rivals: Ints
    """The node of each position's rival, or NO_NODE."""
    node_inputs: Floats
    graph_inputs: Floats


class _Survey(NamedTuple):
    """Of one seat's walks, over all rolls."""

    fatal_rolls: int
    reach: int
    moves: int


class _Work(NamedTuple):
    position: Ints
    walk: Ints
    sets: Ints
    """Of nodes: where each roll's walks end, then _REACHED and _TAKEN."""
    terrains: Ints
    """The set of each one's nodes."""
    tried: Ints
    paths: Paths


def encode(game: Fortify, states: Ints, most_lines: int) -> Graphs:
    """The inputs are flat. No state may be over."""
    boards, rivals = np.empty((2, len(states)), np.int64)
    starts = np.zeros(len(states) + 1, np.int64)
    _locate(game.config, states, boards, starts)
    nodes = np.zeros((starts[-1], NODE_INPUTS), np.float32)
    wholes = np.zeros((len(states), GRAPH_INPUTS), np.float32)
    work = _Work(
        np.empty(game.state_size, np.int64),
        game.new_scratch(),
        np.empty((_TAKEN + 1, game.config[NODE_WORDS]), np.int64),
        np.empty((TERRAINS, game.config[NODE_WORDS]), np.int64),
        np.empty(game.num_nodes, np.int64),
        new_paths(game.num_nodes, most_lines),
    )
    _write_inputs(game.config, states, starts, work, rivals, nodes, wholes)
    return Graphs(game.config, boards, starts, rivals, nodes.ravel(), wholes.ravel())


@kernel
def _locate(config: Ints, states: Ints, boards: Ints, starts: Ints) -> None:
    for row in range(len(states)):
        boards[row] = board_start(config, states[row])
        starts[row + 1] = starts[row] + config[boards[row] + OWN_NODES]


@rule
def _find_rival(board: Ints, state: Ints) -> int:
    """The mover, if no opponent is on the board yet."""
    mover: int = state[MOVER]
    seat = right_of(board, mover)
    while seat != mover:
        if state[COUNTERS + seat] >= 0 and side_of(board, seat) != side_of(board, mover):
            break
        seat = right_of(board, seat)
    return seat


@rule
def _write_pieces(board: Ints, rival: int, work: _Work, nodes: Floats) -> None:
    """Also sets out the terrains."""
    position, mover = work.position, work.position[MOVER]
    for word in range(board[NODE_WORDS]):
        forts, ruins = 0, ruin_word(board, position, word)
        for side in range(board[SIDES]):
            forts |= position[forts_at(board, side) + word]
        own = position[forts_at(board, side_of(board, mover)) + word]
        rivals = position[forts_at(board, side_of(board, rival)) + word] & ~own
        others, barred = forts & ~own & ~rivals, enemy_word(board, position, mover, word)
        terrains = (
            ~barred,
            ~(rivals | others | ruins),
            ~(own | others | ruins),
            own & ~barred,
            rivals,
        )
        for terrain in range(TERRAINS):
            work.terrains[terrain, word] = terrains[terrain]
        for bit in range(min(WORD_BITS, len(nodes) - word * WORD_BITS)):
            node = unsigned(word * WORD_BITS + bit)
            inputs, degree = nodes[node], len(neighbour_slots(board, word * WORD_BITS + bit))
            inputs[OWN_FORT], inputs[RIVAL_FORT] = own >> bit & 1, rivals >> bit & 1
            inputs[OTHER_FORT], inputs[RUIN] = others >> bit & 1, ruins >> bit & 1
            inputs[DEAD_END], inputs[CORRIDOR] = degree == 1, degree == 2
            inputs[DEGREE] = min(degree, 8) / 4
            lanes = 0
            for terrain in range(TERRAINS):
                lanes |= (terrains[terrain] >> bit & 1) << terrain * LANE_BITS
            work.paths.open[node] = lanes


@rule
def _write_walks(board: Ints, paths: Paths, nodes: Floats) -> None:
    measure_walks(board, paths)
    for node in range(len(nodes)):
        inputs = nodes[node]
        for terrain in range(TERRAINS):
            at, length = TERRAINS_AT + terrain * WALK_INPUTS, in_lane(paths.lengths[node], terrain)
            inputs[at + LENGTH] = min(length, LONGEST_FATAL_ROLL) * (1 / LONGEST_FATAL_ROLL)
            inputs[at + ANY_ROLL] = length >= LONGEST_FATAL_ROLL
            inputs[at + ENDLESS] = length == ROUNDS
            inputs[at + ON_LOOPS] = in_lane(paths.twice[node], terrain)


@rule
def _write_nearness(board: Ints, start: int, terrain: int, paths: Paths, out: Floats) -> None:
    for entry in range(measure_distances(board, start, terrain, paths)):
        node = unsigned(paths.queue[entry])
        out[node] = 4 / (3 + max(paths.distances[node], 1))


@rule
def _walk_every_roll(board: Ints, position: Ints, seat: int, walk: Ints, sets: Ints) -> _Survey:
    size, stuck, moves = begin_walk(board, position, seat, walk), 0, 0
    for word in range(board[NODE_WORDS]):
        sets[_REACHED, word], sets[_TAKEN, word] = 0, taken_word(board, position, seat, word)
    for roll in range(1, FACES + 1):
        size, earlier_moves = extend_walk(board, walk, size), moves
        for word in range(board[NODE_WORDS]):
            frontier = sets[roll - 1, word] = frontier_word(walk, word)
            sets[_REACHED, word] |= frontier
            moves += count_bits(frontier & ~sets[_TAKEN, word])
        stuck |= (moves == earlier_moves) << roll
    fatal_rolls = count_bits(stuck & ~saving_rolls(board, position, seat)) if stuck else 0
    return _Survey(fatal_rolls, count_members(sets[_REACHED], 0, board[NODE_WORDS]), moves)


@routine
def _survey(board: Ints, position: Ints, seat: int, walk: Ints, sets: Ints) -> _Survey:
    if board[NODE_WORDS] == 1:  # The compiler makes a copy without the loops over words.
        return _walk_every_roll(board, position, seat, walk, sets)
    return _walk_every_roll(board, position, seat, walk, sets)


@rule
def _write_landings(board: Ints, work: _Work, out: Floats) -> int:
    """After `_survey`. Lists in `work.tried` the nodes that the shortest rolls reach."""
    sets, listed, kept = work.sets, 0, 0
    for roll in range(FACES):
        for word in range(board[NODE_WORDS]):
            waiting, unlisted = sets[roll, word], sets[_REACHED, word]
            sets[_REACHED, word] &= ~waiting
            while waiting:
                bit, waiting = lowest_bit(waiting), without_lowest_bit(waiting)
                out[unsigned(word * WORD_BITS + bit)] += 1 / 3
                if unlisted >> bit & 1:
                    work.tried[listed] = word * WORD_BITS + bit
                    listed += 1
        # All of a roll's nodes or none, so that their numbering does not matter.
        kept = listed if listed <= MOST_TRIED else kept
    return kept


@rule
def _fort_count(board: Ints, position: Ints, seat: int) -> float:
    forts = count_members(position, forts_at(board, side_of(board, seat)), board[NODE_WORDS])
    return math.sqrt(min(forts, 36)) / 3


@rule
def _write_counter(board: Ints, seat: int, role: int, work: _Work, nodes: Floats) -> None:
    position, here = work.position, nodes[work.position[COUNTERS + seat]]
    mover = position[MOVER]
    fatal_rolls, reach, moves = _survey(board, position, seat, work.walk, work.sets)
    here[role + COUNTER], here[FATAL_ROLLS] = 1, fatal_rolls / 2
    here[REACH], here[FORTS] = math.sqrt(min(reach, 64)) / 4, _fort_count(board, position, seat)
    for entry in range(_write_landings(board, work, nodes[:, role + LANDINGS])):
        node = work.tried[entry]
        if not in_lane(work.paths.open[node], OPEN_NOW):
            continue
        position[COUNTERS + mover] = node
        after = _survey(board, position, seat, work.walk, work.sets)
        nodes[node, role + MORE_FATAL_ROLLS] += (after.fatal_rolls - fatal_rolls) / 2
        nodes[node, role + LOST_REACH] += 2 * (reach - after.reach) / reach
        nodes[node, role + LOST_MOVES] += 2 * (moves - after.moves) / max(moves, 1)
    position[COUNTERS + mover] = UNPLACED


@rule
def _write_seats(board: Ints, rival: int, work: _Work, nodes: Floats, whole: Floats) -> None:
    position, mover = work.position, work.position[MOVER]
    seat, wait, teammates, sides = mover, 0, 0, 0
    for _ in range(board[PLAYERS] - 1):
        seat = right_of(board, seat)
        node, is_teammate = position[COUNTERS + seat], side_of(board, seat) == side_of(board, mover)
        if node >= 0:
            role = RIVAL if seat == rival else TEAMMATE if is_teammate else OTHER_ENEMY
            _write_counter(board, seat, role, work, nodes)
            nodes[node, WAIT] = wait / 2
        if node != DESTROYED:
            wait, teammates = wait + 1, teammates + is_teammate
        whole[UNPLACED_SEATS] += (node == UNPLACED) / 2
    for side in range(board[SIDES]):
        sides += 1 - (position[OUT] >> side & 1)
    whole[TEAMMATES], whole[MORE_ENEMIES] = teammates, (wait - teammates - 1) / 2
    whole[MORE_SIDES] = (sides - 2) / 2


@rule
def _write_position(board: Ints, state: Ints, work: _Work, nodes: Floats, whole: Floats) -> int:
    """Returns the rival's node."""
    position, paths, mover = work.position, work.paths, state[MOVER]
    here, rival = state[COUNTERS + mover], _find_rival(board, state)
    copy_state(state, position)
    position[COUNTERS + mover] = UNPLACED
    if here >= 0 and moves_leave_ruins(board, state):
        erase_fort(board, position, here)
        add_bit(position, ruins_at(board), here)
        nodes[here, DOOMED] = 1
    _write_pieces(board, rival, work, nodes)
    _write_walks(board, paths, nodes)
    for at, is_open, forts in (
        (OWN_LOOPS, OPEN_TO_MOVER, ON_OWN_FORTS),
        (RIVAL_LOOPS, OPEN_TO_RIVAL, ON_RIVAL_FORTS),
    ):
        sets = work.terrains
        write_loops(board, sets[is_open], sets[forts], work.tried, paths.queue, nodes[:, at:])
    _write_seats(board, rival, work, nodes, whole)

    whole[IS_PLACING], whole[SMALLNESS] = state[PLACING], 24 / (len(nodes) + 12)
    whole[OWN_FORTS] = _fort_count(board, position, mover)
    if has_sudden_death(board):
        turns = state[turns_left_at(board)]
        whole[COUNTDOWN] = math.exp(-turns / 15)
        whole[RUINS_NEXT], whole[RUINS_NOW] = turns <= 1, turns == 0
    if rival == mover:
        return NO_NODE
    node: int = state[COUNTERS + rival]
    whole[RIVAL_FATAL_ROLLS], whole[RIVAL_REACH] = nodes[node, FATAL_ROLLS], nodes[node, REACH]
    _write_nearness(board, node, OPEN_TO_RIVAL, paths, nodes[:, FROM_RIVAL])
    _write_nearness(board, node, OPEN_TO_MOVER, paths, nodes[:, TO_RIVAL])
    return node


@kernel
def _write_inputs(
    config: Ints,
    states: Ints,
    starts: Ints,
    work: _Work,
    rivals: Ints,
    nodes: Floats,
    wholes: Floats,
) -> None:
    for row in range(len(states)):
        board, own = (
            config[board_start(config, states[row]) :],
            nodes[starts[row] : starts[row + 1]],
        )
        rivals[row] = _write_position(board, states[row], work, own, wholes[row])
