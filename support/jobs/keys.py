"""The key of a job's result: the same for the same work, in any process and any release."""

import dis
import io
import itertools
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import fields, is_dataclass
from types import CodeType, FunctionType
from typing import Any

import cloudpickle

from dicefort.support.jobs.payload import Attachment, Packer, digest, dump

PREFIX = "job-"
"""Release 0.2's keys have none."""
OPTIONAL = {"counts_only_if_set": True}
"""The metadata of a dataclass's field that is part of a key only when it is not at its default."""

# Upgrading these changes nothing of the user's, so finished work outlives it.
_PLATFORM = {
    *("dicefort", "numpy", "scipy", "numba", "networkx", "torch"),
    *("gymnasium", "pettingzoo", "stable_baselines3", "sb3_contrib"),
}
_CLASS_BOOKKEEPING = {"__dict__", "__weakref__", "__slotnames__", "__firstlineno__", "_abc_impl"}

_SOURCE_OF_0_2 = "623fc68c5530ddaa"
_NUMPYS_OF_0_2 = [f"2.{minor}.{patch}" for minor in range(6) for patch in range(8)]


def key_of(call: object, files: object, versions: Mapping[str, str], packer: type[Packer]) -> str:
    """`files` are digests of the user's code and data, and `versions` of installed modules."""
    own = {name: each for name, each in versions.items() if _package(name) not in _PLATFORM}
    return PREFIX + fingerprint([call, files, own], packer)


def fingerprint(value: object, packer: type[Packer]) -> str:
    form = _canonical(value, packer, lambda each: _Steady(each, packer).pickled)
    return digest(repr(form).encode())


def keys_in_0_2(
    call: tuple[object, object],
    files: tuple[Mapping[str, str], Mapping[str, str]],
    versions: Mapping[str, str | None],
    packer: type[Packer],
) -> Iterator[str]:
    """The keys under which release 0.2 may have stored the same work.

    They covered its own source, NumPy's version, and its own version unless it ran from a
    checkout. A result records none of those, so each possibility is tried. `versions` has every
    module that the call refers to, with None for those that are not installed.
    """

    def canonical(value: object) -> Any:
        return _canonical(value, packer, lambda each: packer(each).pickled)

    start, (code, data) = canonical([_SOURCE_OF_0_2, *call]), files
    for numpy, is_installed in itertools.product(_NUMPYS_OF_0_2, (True, False)):
        then = {"numpy": numpy, "dicefort": "0.2.0" if is_installed else None}
        known = {name: then.get(_package(name), each) for name, each in versions.items()}
        installed = {name: each for name, each in known.items() if each is not None}
        yield digest(repr([*start, canonical({**code, **installed}), canonical(data)]).encode())


def _package(module: str) -> str:
    return module.partition(".")[0]


def _canonical(value: object, packer: type[Packer], pickled: Callable[[object], bytes]) -> object:
    """A form whose `repr` is the same for equal values, as their pickles may not be."""
    if value is None or isinstance(value, str | int | float | Attachment):
        return value
    if (identity := packer.identity(value)) is not None:
        return identity
    if isinstance(value, Mapping):
        pairs = (
            (repr(key), repr(_canonical(each, packer, pickled))) for key, each in value.items()
        )
        return sorted(pairs)
    if is_dataclass(value) and not isinstance(value, type):
        parts = ((each, getattr(value, each.name)) for each in fields(value))
        kept = [part for each, part in parts if each.metadata != OPTIONAL or part != each.default]
        value = [type(value), kept]
    if isinstance(value, list | tuple):
        return [_canonical(each, packer, pickled) for each in value]
    return digest(pickled(value))


class _Steady(cloudpickle.Pickler):  # type: ignore[misc]
    """A pickle to compare, never to load.

    An ordinary one of a script's or notebook's code changes with its file's name, its line
    numbers, the order of its sets, and a random id for each class.
    """

    def __init__(self, value: object, packer: type[Packer]) -> None:
        buffer, self._packer = io.BytesIO(), packer
        super().__init__(buffer, protocol=5)
        dump(self, value)
        self.pickled = buffer.getvalue()

    def persistent_id(self, value: object) -> object:
        if isinstance(value, set | frozenset) and all(isinstance(each, str) for each in value):
            return sorted(value)
        if isinstance(value, CodeType):
            names = value.co_names, value.co_varnames, value.co_argcount, value.co_flags
            return value.co_code, value.co_consts, value.co_exceptiontable, names
        if isinstance(value, type | FunctionType) and _package(str(value.__module__)) == "dicefort":
            is_closure = isinstance(value, FunctionType) and value.__closure__
            return None if is_closure else value.__qualname__  # Wherever a release keeps it.
        return self._packer.identity(value)

    def reducer_override(self, value: Any) -> Any:
        usual = super().reducer_override(value)
        if usual is NotImplemented or value.__module__ == "builtins":  # Data, or what is imported.
            return usual
        # As the state, which is pickled last, the parts may refer to the whole.
        if isinstance(value, type):
            members = [each for each in vars(value).items() if each[0] not in _CLASS_BOOKKEEPING]
            return str, (value.__qualname__,), (value.__bases__, members)
        used = [value.__globals__.get(name) for name in _globals_of(value.__code__)]
        for cell in value.__closure__ or ():
            with suppress(ValueError):  # The cell is still empty.
                used.append(cell.cell_contents)
        defaults = value.__defaults__, value.__kwdefaults__
        return str, (value.__qualname__,), (value.__code__, defaults, vars(value), used)


def _globals_of(code: CodeType) -> Iterator[str]:
    for instruction in dis.get_instructions(code):
        if instruction.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
            yield instruction.argval
        elif isinstance(instruction.argval, CodeType):
            yield from _globals_of(instruction.argval)
