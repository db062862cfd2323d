"""A hand of up to six dice, packed into one integer.

Bit `6 * k + face - 1` is set when more than `k` dice show `face`. So equal hands are equal
integers, and the lowest six bits are the set of faces shown.
"""

from collections.abc import Iterable

from dicefort.envs.engine.bits import WORD_BITS, count_bits
from dicefort.envs.engine.compile import rule
from dicefort.envs.engine.instructions import leading_zeros
from dicefort.envs.engine.rules import FACES

EMPTY_HAND = 0
ALL_FACES = (1 << FACES) - 1
_ALL_ONES = sum(1 << (FACES * copy) for copy in range(6))


@rule
def with_die(hand: int, face: int) -> int:
    same_face = hand & (_ALL_ONES << (face - 1))
    return hand | (same_face << FACES) | (1 << (face - 1))


@rule
def without_die(hand: int, face: int) -> int:
    same_face = hand & (_ALL_ONES << (face - 1))
    return (hand ^ same_face) | (same_face >> FACES)


@rule
def count_face(hand: int, face: int) -> int:
    return count_bits(hand & (_ALL_ONES << (face - 1)))


@rule
def highest(hand: int) -> int:
    """The highest face; 0 for an empty hand."""
    return WORD_BITS - leading_zeros(hand & ALL_FACES)


@rule
def total(hand: int) -> int:
    pips = 0
    for face in range(1, FACES + 1):
        pips += face * count_face(hand, face)
    return pips


def pack(faces: Iterable[int]) -> int:
    hand = EMPTY_HAND
    for face in faces:
        hand = with_die(hand, face)
    return hand


def unpack(hand: int) -> list[int]:
    """The faces in ascending order."""
    bits = int(hand)
    return sorted(bit % FACES + 1 for bit in range(bits.bit_length()) if bits >> bit & 1)
