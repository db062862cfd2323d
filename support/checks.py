"""Checks on what users pass in. Each raises an error that names the cause."""

import difflib
import importlib
import reprlib
import sys
from collections.abc import Collection, Iterable, Mapping, Sequence
from types import ModuleType
from typing import Any

import numpy as np

from dicefort.support.errors import InputError


class IllegalActionError(InputError):
    """An action that is outside the action space, or masked out."""


class MissingExtraError(ImportError):
    """An optional dependency is not installed."""


def whole_number(what: str, value: object, low: int, high: int | None = None) -> int:
    """Return `value` as an int, if it is a whole number from `low` to `high` inclusive.

    A `high` of None sets no upper limit. Anything else raises an `InputError` that calls the value
    `what`.
    """
    if isinstance(value, bool) or not isinstance(value, int | np.integer):
        raise InputError(f"{what} must be a whole number, not {reprlib.repr(value)}")
    if value < low or (high is not None and value > high):
        bounds = f"at least {low:,}" if high is None else f"from {low:,} to {high:,}"
        raise InputError(f"{what} must be {bounds}, not {reprlib.repr(int(value))}")
    return int(value)


def true_or_false(what: str, value: object) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise InputError(f"{what} must be True or False, not {reprlib.repr(value)}")
    return bool(value)


def unknown(what: str, name: object, known: Iterable[str]) -> InputError:
    """The error for a name that is not among `known`, with the nearest one that is."""
    choices = sorted(known)
    nearest = difflib.get_close_matches(str(name)[:100], choices, n=1)
    hint = f"; did you mean {nearest[0]!r}?" if nearest else "."
    listed = ", ".join(choices[:30]) + (", ..." if len(choices) > 30 else "")
    return InputError(f"unknown {what} {reprlib.repr(name)}{hint} Choices: {listed or 'none'}")


def one_of(what: str, name: object, known: Collection[str]) -> str:
    if not isinstance(name, str) or name not in known:
        raise unknown(what, name, known)
    return name


def list_of(what: str, value: object, length: int | None = None) -> Sequence[Any]:
    """Return `value`, if it is a list or tuple that has `length` entries (by default, any number).

    An array is returned as a list. Anything else raises an `InputError` that calls the value
    `what`.
    """
    if isinstance(value, np.ndarray):
        value = value.tolist()
    if not isinstance(value, list | tuple):
        raise InputError(f"{what} must be a list, not {reprlib.repr(value)}")
    if length is not None and len(value) != length:
        raise InputError(f"{what} must have {length} entries, not {len(value)}")
    return value


def mapping_with(
    what: str, value: object, required: Collection[str], optional: Collection[str] = ()
) -> Mapping[str, Any]:
    """Return `value`, if it is a mapping with every `required` key, and perhaps `optional` ones.

    Anything else raises an `InputError` that calls the value `what`.
    """
    if not isinstance(value, Mapping):
        raise InputError(f"{what} must be a mapping, not {reprlib.repr(value)}")
    for key in value:
        one_of(f"key in {what}:", key, [*required, *optional])
    for key in required:
        if key not in value:
            raise InputError(f"{what} lacks {key!r}")
    return value


def check_format_version(what: str, found: object, newest: int) -> int:
    """Return the format version of a stored file, if this release can read it."""
    version = whole_number(f"the format version of {what}", found, 1)
    if version > newest:
        raise InputError(
            f"{what} has format version {version}, newer than this dicefort reads "
            f"(up to {newest}); upgrade dicefort"
        )
    return version


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or name the command that installs it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        # This Python's pip finds dicefort installed, from whatever source, and adds only the rest.
        python = f'"{sys.executable}"' if " " in sys.executable else sys.executable
        raise MissingExtraError(
            f"this needs {error.name}, which the '{extra}' extra adds. "
            f'Run: {python} -m pip install "dicefort[{extra}]"'
        ) from error
