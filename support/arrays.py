"""Names for the array types that cross module boundaries."""

from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dicefort.support.errors import InputError

Ints: TypeAlias = NDArray[np.int64]
Floats: TypeAlias = NDArray[np.float32]
Doubles: TypeAlias = NDArray[np.float64]
Masks: TypeAlias = NDArray[np.int8]
Flags: TypeAlias = NDArray[np.bool_]


def as_array(what: str, values: ArrayLike) -> np.ndarray:
    try:
        return np.asarray(values)
    except ValueError as error:
        raise InputError(f"{what} must form an array: {error}") from error
