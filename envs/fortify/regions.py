"""The ground around a counter, as sets of nodes: where it can land, and the loops that it has.

A counter that can reach a loop has a move for every roll, so the game is a fight over loops.
Its *region* is what it could get to if only forts and ruins barred the way, and the region's *core*
is what is left once dead ends are pruned: the loops, and the roads between them. All of it is
local, so the cost does not grow with the board.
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

# A seat's survey: three counts, and then a record for each word of nodes.
LOOPS = 0  # Independent loops in the region.
OPEN_LOOPS = 1  # Those within a roll's reach, with enemy counters in the way too.
DISTANCE = 2  # Lines to the nearest enemy counter in the region; 0 if there is none.
_COUNTS = 3

# A record holds one word of each of these sets.
ENEMY_FORTS = 0
REGION = 1
CORE = 2
JUNCTIONS = 3  # Nodes of the core where loops meet.
BESIDE_FORTS = 4  # Nodes next to an enemy fort.
_ENEMIES = 5
_OLD = 6
_NEW = 7
LANDINGS = 8  # One set for each roll.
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
def _count_loops(config: Ints, survey: Ints, nodes: int) -> int:
    """A connected set has as many independent loops as it has lines beyond a tree's."""
    ends = members = 0
    for word in range(config[NODE_WORDS]):
        if survey[set_at(nodes, word)]:
            ends += _spread(config, survey, nodes, word)[3]
            members += count_bits(survey[set_at(nodes, word)])
    return ends // 2 - members + 1


@rule
def _find_enemies(config: Ints, state: Ints, seat: int, survey: Ints) -> None:
    side = side_of(config, seat)
    for word in range(config[NODE_WORDS]):
        forts = enemies = 0
        for other in range(config[SIDES]):
            forts |= state[forts_at(config, other) + word] * (other != side)
        for other in range(config[PLAYERS]):
            node = state[COUNTERS + other]
            enemies |= bit_of(node) * ((word_of(node) == word) & (side_of(config, other) != side))
        survey[set_at(ENEMY_FORTS, word)], survey[set_at(_ENEMIES, word)] = forts, enemies
    for word in range(config[NODE_WORDS]):
        survey[set_at(BESIDE_FORTS, word)] = _spread(config, survey, ENEMY_FORTS, word)[0]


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
            start = unstoppable_start(config, state, seat, word)
            survey[set_at(LANDINGS + roll, word)] = frontier_word(scratch, word) & ~start
            survey[set_at(_OLD, word)] |= frontier_word(scratch, word)
    survey[OPEN_LOOPS] = _count_loops(config, survey, _OLD)


@rule
def _find_region(config: Ints, state: Ints, node: int, survey: Ints) -> None:
    _begin_at(config, survey, REGION, node)
    _begin_at(config, survey, _OLD, node)
    survey[DISTANCE] = 0
    for lines in range(1, RADIUS + 1):
        for word in range(config[NODE_WORDS]):
            barred = survey[set_at(REGION, word)] | survey[set_at(ENEMY_FORTS, word)]
            barred |= ruin_word(config, state, word)
            survey[set_at(_NEW, word)] = _spread(config, survey, _OLD, word)[0] & ~barred
        found = enemies = 0
        for word in range(config[NODE_WORDS]):
            new = survey[set_at(_OLD, word)] = survey[set_at(_NEW, word)]
            survey[set_at(REGION, word)] |= new
            found |= new
            enemies |= new & survey[set_at(_ENEMIES, word)]
        survey[DISTANCE] += lines * ((enemies != 0) & (survey[DISTANCE] == 0))
        if not found:
            break
    survey[LOOPS] = _count_loops(config, survey, REGION)


@rule
def _find_core(config: Ints, survey: Ints) -> None:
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
    """Fill in the survey of a seat whose counter is on the board."""
    _find_enemies(config, state, seat, survey)
    _find_landings(config, state, seat, scratch, survey)
    _find_region(config, state, state[COUNTERS + seat], survey)
    _find_core(config, survey)
