"""The base of every error that is the user's to mend."""

from collections.abc import Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """The `ValueError` that dicefort raises for bad input. Its message names the cause."""


@contextmanager
def refusing_input() -> Iterator[None]:
    """For a game's own checks, which may refuse input with a plain `ValueError`."""
    try:
        yield
    except InputError:
        raise
    except ValueError as error:
        raise InputError(str(error)) from error
