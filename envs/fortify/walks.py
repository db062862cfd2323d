"""Where a counter can be after each line of a walk, without listing paths.

The *frontier* is the set of nodes that some walk ends on. A *lone* node was reached from a single
neighbour, its *origin*, and the next line may not lead back there. A node reached from several
has no origin: whichever way it goes on, some walk allows it. A node's *exits* are the neighbours
it can go on to.

Sets of nodes are handled a word of 64 at a time, so a node costs the same whatever its degree.
The `config` is that of the state's board.
"""

from dicefort.envs.engine.bits import (
    WORD_BITS,
    bit_of,
    count_bits,
    lowest_bit,
    nth_bit,
    spread_bit,
    unsigned,
    without_lowest_bit,
    word_of,
)
from dicefort.envs.engine.compile import rule
from dicefort.envs.engine.rules import MOVER, PLAYERS, right_of
from dicefort.envs.fortify.layout import (
    COUNTERS,
    DESTROYED,
    NODE_SETS,
    NODE_WORDS,
    NODES,
    forts_at,
    has_sudden_death,
    neighbour_word,
    side_of,
    turns_left_at,
)
from dicefort.support.arrays import Ints

NO_ORIGIN = -1

# Scratch: the number of lines walked; a record for each word of nodes; then the exits.
_LINES = 0

# A record holds one word of each of these sets.
_CLOSED = 0
_NEXT = 1
_NEXT_LONE = 2
_FRONTIER = 3
_LONE = 4
_PREVIOUS = 5  # The frontier one line ago.
_PREVIOUS_LONE = 6
_TWO_LINES_AGO = 7
_RECORD = 8


@rule
def _record_at(word: int) -> int:
    return _LINES + 1 + _RECORD * word


@rule
def _exits_at(config: Ints, scratch: Ints, node: int, word: int) -> int:
    """Where that word of the node's exits is kept, until two more lines have been walked."""
    pair: int = _record_at(config[NODE_WORDS]) + 2 * (word * config[NODES] + node)
    return unsigned(pair + (scratch[_LINES] & 1))


def scratch_size(nodes: int, words: int) -> int:
    return _record_at(words) + 2 * words * nodes


@rule
def _holds(scratch: Ints, nodes: int, node: int) -> int:
    """All ones if `node` is in that set of the records, else 0."""
    word: int = scratch[unsigned(_record_at(word_of(node)) + nodes)]
    return spread_bit(word, node)


@rule
def frontier_word(scratch: Ints, word: int) -> int:
    nodes: int = scratch[_record_at(word) + _FRONTIER]
    return nodes


@rule
def frontier_node(scratch: Ints, entry: int) -> int:
    """The frontier's nodes in ascending order, for `entry` from 0 to its size less one."""
    word = 0
    while entry >= count_bits(frontier_word(scratch, word)):
        entry -= count_bits(frontier_word(scratch, word))
        word += 1
    return word * WORD_BITS + nth_bit(frontier_word(scratch, word), entry)


@rule
def _origin_word(config: Ints, scratch: Ints, node: int, word: int) -> int:
    """One word of the set that holds only the origin of a frontier node, or nothing.

    The origin is the neighbour on the previous frontier that had not itself just come from here.
    """
    record = _record_at(word)
    earlier_exits = scratch[_exits_at(config, scratch, node, word)]
    earlier_exits &= _holds(scratch, _TWO_LINES_AGO, node)
    came_from_here: int = earlier_exits & scratch[record + _PREVIOUS_LONE]
    ways_in: int = neighbour_word(config, node, word) & scratch[record + _PREVIOUS]
    return ways_in & ~came_from_here & _holds(scratch, _LONE, node)


@rule
def origin_of(config: Ints, scratch: Ints, node: int) -> int:
    for word in range(config[NODE_WORDS]):
        origin = _origin_word(config, scratch, node, word)
        if origin:
            return word * WORD_BITS + lowest_bit(origin)
    return NO_ORIGIN


@rule
def enemy_word(config: Ints, state: Ints, seat: int, word: int) -> int:
    """Opponents' forts and counters, and ruins, which bar the way."""
    own_side, enemies = side_of(config, seat), 0
    for side in range(config[NODE_SETS]):
        enemies |= state[forts_at(config, side) + word] * (side != own_side)
    for other in range(config[PLAYERS]):
        node = state[COUNTERS + other]
        enemies |= bit_of(node) * ((word_of(node) == word) & (side_of(config, other) != own_side))
    return enemies


@rule
def unstoppable_start(config: Ints, state: Ints, seat: int, word: int) -> int:
    """One word of a set that holds the seat's node if its next move would leave a ruin there."""
    if not has_sudden_death(config):
        return 0
    turns_left, mover = state[turns_left_at(config)], state[MOVER]
    while mover != seat:
        turns_left -= state[COUNTERS + mover] != DESTROYED
        mover = right_of(config, mover)
    node = state[COUNTERS + seat]
    start: int = bit_of(node) * ((word_of(node) == word) & (turns_left <= 0))
    return start


@rule
def begin_walk(config: Ints, state: Ints, seat: int, scratch: Ints) -> int:
    """Put the frontier on the seat's counter, and return its size."""
    scratch[_LINES] = 0
    for word in range(config[NODE_WORDS]):
        record = _record_at(word)
        scratch[record + _CLOSED] = enemy_word(config, state, seat, word)
        for nodes in range(_FRONTIER, _RECORD):
            scratch[record + nodes] = 0
    start = state[COUNTERS + seat]
    scratch[_record_at(word_of(start)) + _FRONTIER] = bit_of(start)
    return 1


@rule
def _reach(config: Ints, scratch: Ints, word: int) -> None:
    """Find one word of the next frontier: the exits of all the nodes on this one."""
    once = twice = 0
    for source in range(config[NODE_WORDS]):
        waiting = frontier_word(scratch, source)
        while waiting:
            node = source * WORD_BITS + lowest_bit(waiting)
            waiting = without_lowest_bit(waiting)
            exits = neighbour_word(config, node, word) & ~_origin_word(config, scratch, node, word)
            scratch[_exits_at(config, scratch, node, word)] = exits
            twice |= once & exits
            once |= exits
    record = _record_at(word)
    scratch[record + _NEXT] = once & ~scratch[record + _CLOSED]
    scratch[record + _NEXT_LONE] = once & ~twice


@rule
def extend_walk(config: Ints, scratch: Ints, size: int) -> int:
    """Move the frontier on by one line, and return its new size."""
    for word in range(config[NODE_WORDS]):
        _reach(config, scratch, word)
    size = 0
    for word in range(config[NODE_WORDS]):
        record = _record_at(word)
        scratch[record + _TWO_LINES_AGO] = scratch[record + _PREVIOUS]
        scratch[record + _PREVIOUS] = scratch[record + _FRONTIER]
        scratch[record + _PREVIOUS_LONE] = scratch[record + _LONE]
        scratch[record + _FRONTIER] = scratch[record + _NEXT]
        scratch[record + _LONE] = scratch[record + _NEXT_LONE]
        size += count_bits(scratch[record + _FRONTIER])
    scratch[_LINES] += 1
    return size
