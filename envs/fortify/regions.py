"""The ground around a counter, as sets of nodes: where it can land, and the loops that it has.

A counter that can reach a loop has a move for every roll, so the game is a fight over loops.
Its *region* is what it could get to if only forts and ruins barred the way, and the region's *core*
is what is left once dead ends are pruned: the loops, and the roads between them. All of it is
local, so the cost does not grow with the board.

The moves from one position leave nearly the same ground. So a survey keeps what each part was found
from, and a part is found again only if that has changed.
"""

from dicefort.envs.engine.bits import (
    WORD_BITS,
    bit_of,
    count_bits,
    lowest_bit,
    unsigned,
    without_lowest_bit,
    word_of,
)
from dicefort.envs.engine.compile import rule
from dicefort.envs.engine.rules import FACES, PLAYERS, SIDES
from dicefort.envs.fortify.layout import (
    BOARD_INDEX,
    COUNTERS,
    NODE_WORDS,
    forts_at,
    neighbour_word,
    ruin_word,
    side_of,
)
from dicefort.envs.fortify.walks import begin_walk, extend_walk, frontier_word, unstoppable_start
from dicefort.support.arrays import Ints

RADIUS = 9
PRUNINGS = 6

# A seat's survey: a few numbers, and then a record for each word of nodes.
LOOPS = 0  # Independent loops in the region.
OPEN_LOOPS = 1  # Those within a roll's reach, with enemy counters in the way too.
DISTANCE = 2  # Lines to the nearest enemy counter in the region; 0 if there is none.
_BOARD, _NODE = 3, 4  # Each plus 1, so that a survey of zeros is of nowhere.
_COUNTS = 5

# A record holds one word of each of these sets.
ENEMY_FORTS = 0
REGION = 1
CORE = 2
JUNCTIONS = 3  # Nodes of the core where loops meet.
BESIDE_FORTS = 4  # Nodes next to an enemy fort.
_ENEMIES = 5
_BARRED = 6  # Enemy forts and ruins.
_UNSTOPPABLE = 7
_BESIDE_WALKS = 8  # The nodes that could alter a walk by opening or closing.
_PRUNED = 9  # The region whose loops and core these are.
_OLD = 10
_NEW = 11
_RINGS = 12  # The region's nodes at each distance.
LANDINGS = _RINGS + RADIUS  # One set for each roll.
_RECORD = LANDINGS + FACES


@rule
def survey_size(words: int) -> int:
    return _COUNTS + _RECORD * words


@rule
def set_at(nodes: int, word: int) -> int:
    return unsigned(_COUNTS + _RECORD * word + nodes)


@rule
def _spread(config: Ints, survey: Ints, nodes: int, word: int) -> tuple[int, int, int, int]:
    """One word of the nodes with one, two and three neighbours in a set, and of its lines' ends."""
    once = twice = thrice = ends = 0
    for source in range(config[NODE_WORDS]):
        waiting = survey[set_at(nodes, source)]
        while waiting:
            near = neighbour_word(config, source * WORD_BITS + lowest_bit(waiting), word)
            waiting = without_lowest_bit(waiting)
            thrice |= twice & near
            twice |= once & near
            once |= near
            ends += count_bits(near & survey[set_at(nodes, word)])
    return once, twice, thrice, ends


@rule
def _count_loops(config: Ints, survey: Ints, nodes: int, neighbours: int) -> int:
    """A connected set has as many independent loops as it has lines beyond a tree's.

    The nodes next to any of it are left in the set `neighbours`.
    """
    ends = members = 0
    for word in range(config[NODE_WORDS]):
        survey[set_at(neighbours, word)], _, _, more_ends = _spread(config, survey, nodes, word)
        ends, members = ends + more_ends, members + count_bits(survey[set_at(nodes, word)])
    return ends // 2 - members + 1


@rule
def _replace(survey: Ints, at: int, value: int) -> int:
    """Returns the bits that this changes."""
    changed: int = survey[at] ^ value
    survey[at] = value
    return changed


@rule
def _find_obstacles(config: Ints, state: Ints, seat: int, survey: Ints) -> tuple[int, int]:
    """Returns two words, which are 0 if the last survey's region, and its walks, still stand."""
    side, in_region, in_walks = side_of(config, seat), 0, 0
    for word in range(config[NODE_WORDS]):
        forts = enemies = 0
        for other in range(config[SIDES]):
            forts |= state[forts_at(config, other) + word] * (other != side)
        for other in range(config[PLAYERS]):
            node = state[COUNTERS + other]
            enemies |= bit_of(node) * ((word_of(node) == word) & (side_of(config, other) != side))
        changed = _replace(survey, set_at(ENEMY_FORTS, word), forts)
        changed |= _replace(survey, set_at(_BARRED, word), forts | ruin_word(config, state, word))
        in_region |= changed
        changed |= _replace(survey, set_at(_ENEMIES, word), enemies)
        in_walks |= changed & survey[set_at(_BESIDE_WALKS, word)]
        start = unstoppable_start(config, state, seat, word)
        in_walks |= _replace(survey, set_at(_UNSTOPPABLE, word), start)
    return in_region, in_walks


@rule
def _begin_at(config: Ints, survey: Ints, nodes: int, node: int) -> None:
    for word in range(config[NODE_WORDS]):
        survey[set_at(nodes, word)] = bit_of(node) * (word_of(node) == word)


@rule
def _find_landings(config: Ints, state: Ints, seat: int, scratch: Ints, survey: Ints) -> None:
    _begin_at(config, survey, _OLD, state[COUNTERS + seat])
    size = begin_walk(config, state, seat, scratch)
    for roll in range(FACES):
        size = extend_walk(config, scratch, size)
        for word in range(config[NODE_WORDS]):
            start = survey[set_at(_UNSTOPPABLE, word)]
            survey[set_at(LANDINGS + roll, word)] = frontier_word(scratch, word) & ~start
            survey[set_at(_OLD, word)] |= frontier_word(scratch, word)
    survey[OPEN_LOOPS] = _count_loops(config, survey, _OLD, _BESIDE_WALKS)


@rule
def _find_region(config: Ints, node: int, survey: Ints) -> None:
    _begin_at(config, survey, REGION, node)
    _begin_at(config, survey, _OLD, node)
    for ring in range(_RINGS, _RINGS + RADIUS):
        for word in range(config[NODE_WORDS]):
            barred = survey[set_at(REGION, word)] | survey[set_at(_BARRED, word)]
            survey[set_at(ring, word)] = _spread(config, survey, _OLD, word)[0] & ~barred
        for word in range(config[NODE_WORDS]):
            survey[set_at(_OLD, word)] = survey[set_at(ring, word)]
            survey[set_at(REGION, word)] |= survey[set_at(ring, word)]


@rule
def _distance_to_enemy(config: Ints, survey: Ints) -> int:
    distance = 0
    for ring in range(RADIUS - 1, -1, -1):
        for word in range(config[NODE_WORDS]):
            if survey[set_at(_RINGS + ring, word)] & survey[set_at(_ENEMIES, word)]:
                distance = ring + 1
    return distance


@rule
def _find_core(config: Ints, survey: Ints) -> None:
    survey[LOOPS] = _count_loops(config, survey, REGION, _NEW)
    for word in range(config[NODE_WORDS]):
        survey[set_at(CORE, word)] = survey[set_at(REGION, word)] * (survey[LOOPS] > 0)
    for _ in range(PRUNINGS):
        for word in range(config[NODE_WORDS]):
            core = survey[set_at(CORE, word)]
            _, twice, thrice, _ = _spread(config, survey, CORE, word) if core else (0, 0, 0, 0)
            survey[set_at(_NEW, word)] = core & twice
            survey[set_at(JUNCTIONS, word)] = core & thrice
        pruned = 0
        for word in range(config[NODE_WORDS]):
            pruned |= survey[set_at(CORE, word)] ^ survey[set_at(_NEW, word)]
            survey[set_at(CORE, word)] = survey[set_at(_NEW, word)]
        if not pruned:
            break


@rule
def take_survey(config: Ints, state: Ints, seat: int, scratch: Ints, survey: Ints) -> None:
    """Bring up to date the survey of a seat whose counter is on the board. It begins as zeros."""
    node, new_board = state[COUNTERS + seat], _replace(survey, _BOARD, config[BOARD_INDEX] + 1)
    moved = _replace(survey, _NODE, node + 1) | new_board
    in_region, in_walks = _find_obstacles(config, state, seat, survey)
    if moved | in_walks:
        _find_landings(config, state, seat, scratch, survey)
    if moved | in_region:
        _find_region(config, node, survey)
        new_region = new_board
        for word in range(config[NODE_WORDS]):
            survey[set_at(BESIDE_FORTS, word)] = _spread(config, survey, ENEMY_FORTS, word)[0]
            new_region |= _replace(survey, set_at(_PRUNED, word), survey[set_at(REGION, word)])
        if new_region:
            _find_core(config, survey)
    survey[DISTANCE] = _distance_to_enemy(config, survey)
