"""Networks count seats from the viewer's; everything else counts from seat 0."""

from typing import TypeVar

import numpy as np

from dicefort.support.arrays import Doubles, Floats, Ints

Values = TypeVar("Values", Doubles, Floats, Ints)


def by_seat(relative: Values, viewers: Ints) -> Values:
    """Columns that begin at each row's viewer, put in the order of the seats."""
    players = relative.shape[1]
    return np.take_along_axis(relative, (np.arange(players) - viewers[:, None]) % players, axis=1)


def from_seat(values: Values, viewers: Ints) -> Values:
    """The inverse of `by_seat`."""
    return by_seat(values, -viewers)
