"""Sets of small numbers, one bit each, stored in `words` from index `at` on."""

import numpy as np

from dicefort.envs.arrays import Ints
from dicefort.envs.engine.compile import rule

WORD_BITS = 64
_WORD_SHIFT = 6
_BIT_IN_WORD = WORD_BITS - 1
_ONE = np.int64(1)

_PAIRS = np.uint64(0x5555555555555555)
_NIBBLES = np.uint64(0x3333333333333333)
_BYTES = np.uint64(0x0F0F0F0F0F0F0F0F)
_EACH_BYTE = np.uint64(0x0101010101010101)


def words_for(members: int) -> int:
    return -(-members // WORD_BITS)


@rule
def count_bits(word: int) -> int:
    """The portable form of a population count, which LLVM turns into one instruction."""
    bits = np.uint64(word)
    bits -= (bits >> np.uint64(1)) & _PAIRS
    bits = (bits & _NIBBLES) + ((bits >> np.uint64(2)) & _NIBBLES)
    bits = (bits + (bits >> np.uint64(4))) & _BYTES
    return np.int64((bits * _EACH_BYTE) >> np.uint64(56))  # type: ignore[return-value]


@rule
def without_lowest_bit(word: int) -> int:
    return word & np.int64(np.uint64(word) - np.uint64(1))  # type: ignore[return-value]


@rule
def lowest_bit(word: int) -> int:
    return count_bits(~word & np.int64(np.uint64(word) - np.uint64(1)))  # type: ignore[arg-type]


@rule
def has_bit(words: Ints, at: int, member: int) -> int:
    """1 if `member` is in the set, else 0."""
    word: int = words[at + (member >> _WORD_SHIFT)]
    return (word >> (member & _BIT_IN_WORD)) & 1


@rule
def add_bit(words: Ints, at: int, member: int) -> None:
    words[at + (member >> _WORD_SHIFT)] |= _ONE << (member & _BIT_IN_WORD)


@rule
def remove_bit(words: Ints, at: int, member: int) -> None:
    words[at + (member >> _WORD_SHIFT)] &= ~(_ONE << (member & _BIT_IN_WORD))


@rule
def add_bits(words: Ints, at: int, first: int, bits: int) -> None:
    """Add `first + i` for every bit `i` of the non-negative number `bits`."""
    word, shift = at + (first >> _WORD_SHIFT), first & _BIT_IN_WORD
    words[word] |= np.int64(bits) << shift
    overflow = (bits >> 1) >> (_BIT_IN_WORD - shift)
    if overflow:
        words[word + 1] |= overflow


@rule
def mark_members(words: Ints, at: int, length: int, out: np.ndarray, first: int) -> None:
    """Write 1 to `out[first + member]` for each member of a set that is `length` words long."""
    for index in range(length):
        word = words[at + index]
        while word:
            out[first + index * WORD_BITS + lowest_bit(word)] = 1
            word = without_lowest_bit(word)


@rule
def count_members(words: Ints, at: int, length: int) -> int:
    members = 0
    for index in range(length):
        members += count_bits(words[at + index])
    return members


@rule
def nth_member(words: Ints, at: int, rank: int) -> int:
    """The member that has `rank` smaller ones. The set must be larger than `rank`."""
    index = 0
    while rank >= count_bits(words[at + index]):
        rank -= count_bits(words[at + index])
        index += 1
    word = words[at + index]
    for _ in range(rank):
        word = without_lowest_bit(word)
    return index * WORD_BITS + lowest_bit(word)
