"""Facts about short loops, and about loops of forts that are nearly built.

A loop of forts is a safe home, so the game is about building them. Layers that sum over neighbours
cannot tell whether two of those are joined, so these facts must be inputs.
"""

from dicefort.envs.engine.bits import bit_of, count_bits, has_bit, unsigned, word_of
from dicefort.envs.engine.compile import routine, rule
from dicefort.envs.fortify.layout import NODE_WORDS, neighbour_slots, neighbour_word
from dicefort.support.arrays import Floats, Ints

# Of the loops through a node whose other nodes are open to a side. A number counts its forts there.
TRIANGLES, TRIANGLE_OF_1, TRIANGLE_OF_2, SQUARE, SQUARE_OF_2, SQUARE_OF_3, CLOSES_LOOP = range(7)
LOOP_INPUTS = 7
MOST_TRIANGLES = 4

_UNSEEN = -1


@rule
def _write_short_loops(board: Ints, node: int, is_open: Ints, forts: Ints, out: Floats) -> None:
    """A node two lines away makes a triangle if it is near too, and a square if reached twice."""
    corners = of_1 = of_2 = squares = squares_of_2 = squares_of_3 = 0
    for word in range(board[NODE_WORDS]):
        others = is_open[word] & ~(bit_of(node) * (word_of(node) == word))
        near = neighbour_word(board, node, word)
        once = twice = once_by_forts = twice_by_forts = 0
        for slot in neighbour_slots(board, node):
            middle = board[unsigned(slot)]
            beyond = neighbour_word(board, middle, word) & others * has_bit(is_open, 0, middle)
            by_fort = beyond * has_bit(forts, 0, middle)
            corners += count_bits(beyond & near)
            twice, once = twice | once & beyond, once | beyond
            twice_by_forts |= once_by_forts & by_fort
            once_by_forts |= by_fort
        of_1 |= once_by_forts & near
        of_2 |= once_by_forts & near & forts[word]
        squares |= twice
        squares_of_2 |= twice_by_forts | twice & once_by_forts & forts[word]
        squares_of_3 |= twice_by_forts & forts[word]
    out[TRIANGLES] = min(corners // 2, MOST_TRIANGLES) / 2
    out[TRIANGLE_OF_1], out[TRIANGLE_OF_2] = of_1 != 0, of_2 != 0
    out[SQUARE], out[SQUARE_OF_2] = squares != 0, squares_of_2 != 0
    out[SQUARE_OF_3] = squares_of_3 != 0


@rule
def _write_closings(board: Ints, forts: Ints, seen_from: Ints, queue: Ints, out: Floats) -> None:
    """A fort would close a loop, of any length, on a node that touches one group of forts twice."""
    for node in range(len(out)):
        seen_from[node] = _UNSEEN
    for first in range(len(out)):
        if not has_bit(forts, 0, first) or seen_from[first] != _UNSEEN:
            continue
        queue[0], seen_from[first], done, found = first, first, 0, 1
        while done < found:
            for slot in neighbour_slots(board, queue[unsigned(done)]):
                other = board[unsigned(slot)]
                is_new, seen_from[other] = seen_from[other] != first, first
                if not has_bit(forts, 0, other):
                    out[other, CLOSES_LOOP] = max(out[other, CLOSES_LOOP], 1 - is_new)
                elif is_new:
                    queue[unsigned(found)], found = other, found + 1
            done += 1


@routine
def write_loops(
    board: Ints, is_open: Ints, forts: Ints, marks: Ints, queue: Ints, out: Floats
) -> None:
    """For one side, given as two sets of nodes. `marks` and `queue` are working memory."""
    for node in range(len(out)):
        _write_short_loops(board, node, is_open, forts, out[node])
    _write_closings(board, forts, marks, queue, out)
