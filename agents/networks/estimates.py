"""A cache of a value network's estimates, since different rolls and games reach the same position.

Threads share a table without a lock, as in chess programs. An entry holds a value, and the XOR of
that value with its key, so one that is half written matches no key.
"""

import functools
import secrets
from typing import NamedTuple

import numpy as np

from dicefort.envs.engine.bits import unsigned
from dicefort.envs.engine.checksums import checksum, checksum_keys
from dicefort.envs.engine.compile import rule
from dicefort.support.arrays import Ints

_SHORT_LIVED_ENTRIES = 1 << 12
_LASTING_ENTRIES = 1 << 18
_CHECK, _VALUE = range(2)


class Cache(NamedTuple):
    multipliers: Ints
    """These make the keys. With its own, a network finds no other's entries."""
    table: Ints


def new_multipliers(state_size: int) -> Ints:
    return checksum_keys(secrets.token_hex(), state_size)


def new_table(entries: int = _SHORT_LIVED_ENTRIES) -> Ints:
    return np.zeros((entries, 2), np.int64)


@functools.cache
def lasting_table() -> Ints:
    """One for the whole process, so that memory does not grow with the number of networks."""
    return new_table(_LASTING_ENTRIES)


@rule
def key_of(cache: Cache, state: Ints, viewer: int) -> int:
    return checksum(cache.multipliers, state) ^ viewer << 32


@rule
def _slot_of(cache: Cache, key: int) -> int:
    return unsigned(key >> 32 & len(cache.table) - 1)


@rule
def recall(cache: Cache, key: int) -> tuple[bool, float]:
    """Whether the key has a value, and that value."""
    entry = cache.table[_slot_of(cache, key)]
    bits = entry[_VALUE]
    return entry[_CHECK] ^ bits == key, np.int64(bits).view(np.float64)


@rule
def remember(cache: Cache, key: int, value: float) -> None:
    entry, bits = cache.table[_slot_of(cache, key)], np.float64(value).view(np.int64)
    entry[_CHECK], entry[_VALUE] = key ^ bits, bits
