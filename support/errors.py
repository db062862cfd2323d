"""The base of every error that is the user's to mend, and the form of warnings."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

PYTHONS_FORMAT = warnings.formatwarning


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


def format_warning(message: Warning | str, category: type[Warning], *place: Any) -> str:
    """What is meant for users, such as a doubt about their file, needs no line of our source."""
    if category is UserWarning:
        return f"warning: {message}\n"
    return PYTHONS_FORMAT(message, category, *place)
