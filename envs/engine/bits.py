"""Sets of small numbers, one bit each, stored in `words` from index `at` on."""

import numpy as np

from dicefort.envs.engine.compile import rule
from dicefort.envs.engine.instructions import count_bits as count_bits
from dicefort.envs.engine.instructions import lowest_bit as lowest_bit
from dicefort.envs.engine.instructions import nth_bit as nth_bit
from dicefort.envs.engine.instructions import spread_8_bits, spread_32_bits
from dicefort.envs.engine.instructions import without_lowest_bit as without_lowest_bit
from dicefort.support.arrays import Ints

WORD_BITS = 64
_WORD_SHIFT = 6
_BIT_IN_WORD = WORD_BITS - 1
_ONE = np.int64(1)


def words_for(members: int) -> int:
    return -(-members // WORD_BITS)


@rule
def unsigned(index: int) -> int:
    """An unsigned index skips Numba's check for negative indices."""
    return np.uint64(index)  # type: ignore[return-value]


@rule
def word_of(member: int) -> int:
    return member >> _WORD_SHIFT


@rule
def bit_of(member: int) -> int:
    return _ONE << (member & _BIT_IN_WORD)  # type: ignore[return-value]


@rule
def spread_bit(word: int, member: int) -> int:
    """All ones if `word` has the member's bit, else 0: a test that needs no branch."""
    return (word << (~member & _BIT_IN_WORD)) >> _BIT_IN_WORD


@rule
def _bits_from(words: Ints, at: int, member: int) -> int:
    """The member's bit, followed by the rest of its word."""
    word: int = words[unsigned(at + word_of(member))]
    return word >> (member & _BIT_IN_WORD)


@rule
def has_bit(words: Ints, at: int, member: int) -> int:
    """1 if `member` is in the set, else 0."""
    return _bits_from(words, at, member) & 1


@rule
def add_bit(words: Ints, at: int, member: int) -> None:
    words[unsigned(at + word_of(member))] |= bit_of(member)


@rule
def remove_bit(words: Ints, at: int, member: int) -> None:
    words[unsigned(at + word_of(member))] &= ~bit_of(member)


@rule
def write_flags(words: Ints, at: int, out: np.ndarray) -> None:
    """Write 1 to `out[member]` for each member of a set, and 0 to the rest of `out`."""
    for first in range(0, len(out) & ~31, 32):
        spread_32_bits(_bits_from(words, at, first), out, first)
    for first in range(len(out) & ~31, len(out) & ~7, 8):
        spread_8_bits(_bits_from(words, at, first), out, first)
    for member in range(len(out) & ~7, len(out)):
        out[member] = has_bit(words, at, member)


@rule
def count_members(words: Ints, at: int, length: int) -> int:
    members = 0
    for index in range(length):
        members += count_bits(words[at + index])
    return members


@rule
def nth_member(words: Ints, at: int, length: int, rank: int) -> int:
    """The member that has `rank` smaller ones. The set must be larger than `rank`."""
    index = skipped = counted = 0
    for earlier in range(length - 1):
        members = count_bits(words[at + earlier])
        counted += members
        index += counted <= rank
        skipped += members * (counted <= rank)
    return index * WORD_BITS + nth_bit(words[unsigned(at + index)], rank - skipped)
