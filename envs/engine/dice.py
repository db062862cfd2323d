"""Counter-based randomness: every die is a pure function of where in which game it falls.

A *key* is 63 random bits. Keys branch from the seed by stream, episode, decision and die, so
results do not depend on batch size, threads or device.
"""

import numpy as np

from dicefort.envs.engine.compile import kernel, rule
from dicefort.support.arrays import Ints
from dicefort.support.checks import whole_number

KEY_BITS = 63

# The constants of SplitMix64 (Steele, Lea and Flood, 2014).
_INCREMENT = np.uint64(0x9E3779B97F4A7C15)
_FIRST_MULTIPLIER = np.uint64(0xBF58476D1CE4E5B9)
_SECOND_MULTIPLIER = np.uint64(0x94D049BB133111EB)


@rule
def branch(key: int, counter: int) -> int:
    """The `counter`-th key derived from `key`."""
    bits = np.uint64(key) + np.uint64(counter + 1) * _INCREMENT
    bits = (bits ^ (bits >> np.uint64(30))) * _FIRST_MULTIPLIER
    bits = (bits ^ (bits >> np.uint64(27))) * _SECOND_MULTIPLIER
    return np.int64((bits ^ (bits >> np.uint64(31))) >> np.uint64(1))  # type: ignore[return-value]


@rule
def below(key: int, bound: int) -> int:
    """A uniform number from 0 to `bound - 1`, for bounds up to 2**20."""
    return ((key >> 20) * bound) >> (KEY_BITS - 20)


@kernel
def branch_key(key: int, counter: int) -> int:
    """`branch`, for callers in Python."""
    return branch(key, counter)


def seed_key(seed: int | None) -> int:
    """The root key of a seed; of fresh entropy for None."""
    entropy = None if seed is None else whole_number("seed", seed, 0)
    return int(np.random.SeedSequence(entropy).generate_state(1, np.uint64)[0]) >> 1


def draw_keys(rng: np.random.Generator, count: int) -> Ints:
    if not isinstance(rng, np.random.Generator):
        raise TypeError(f"rng must be a numpy Generator, not {type(rng).__name__}")
    return rng.integers(1 << KEY_BITS, size=count, dtype=np.int64)
