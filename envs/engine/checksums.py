"""The checksum that ends each state. Kernels check no bounds, so they take only states that pass.

Rules never read it. Whatever makes or changes a state seals it before handing it on.
"""

import hashlib

import numpy as np

from dicefort.envs.engine.compile import kernel, rule
from dicefort.support.arrays import Ints

UNSEALED = 0
"""What a batch leaves in the checksum's place when a game moves."""
ALL_SOUND = -1


def checksum_keys(variant: str, state_size: int) -> Ints:
    """An odd multiplier for each word of a state. The last is where the sum starts."""
    digest = hashlib.shake_128(variant.encode()).digest(8 * state_size)
    keys: Ints = np.frombuffer(digest, "<i8") | 1
    return keys


@rule
def checksum(keys: Ints, state: Ints) -> int:
    """63 bits, which also serve as a random key that follows from the position."""
    total = np.uint64(keys[-1])
    for word in range(len(state) - 1):
        bits = np.uint64(state[word])
        # A product would lose most of a change in the highest bits, so they are folded down.
        total += (bits ^ (bits >> np.uint64(32))) * np.uint64(keys[word])
    return np.int64(total >> np.uint64(1))  # type: ignore[return-value]


@kernel
def seal_all(keys: Ints, states: Ints) -> None:
    for index in range(len(states)):
        states[index, -1] = checksum(keys, states[index])


@kernel
def seal_moved(keys: Ints, states: Ints, rows: Ints) -> None:
    """Seal only the `UNSEALED` states, so that an altered one stays unsound."""
    for row in rows:
        if states[row, -1] == UNSEALED:
            states[row, -1] = checksum(keys, states[row])


@kernel
def first_unsound(keys: Ints, states: Ints) -> int:
    for index in range(len(states)):
        if states[index, -1] != checksum(keys, states[index]):
            return index
    return ALL_SOUND
