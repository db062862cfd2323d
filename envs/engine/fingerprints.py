"""Digests of compiled functions, with every value and function that they can read.

Numba freezes globals, closures and defaults into machine code, yet its cache looks at one file
alone. Only known kinds of value are digested here. Any other is reported as unreadable, and code
that reaches one must not be cached.
"""

import dis
import enum
import functools
import hashlib
import sys
from pathlib import Path
from types import CodeType, EllipsisType, FunctionType, ModuleType, NoneType
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numba
import numpy as np
from numba.extending import is_jitted

from dicefort.support.errors import InputError

_PLAIN = {NoneType, EllipsisType, bool, int, float, complex, str, bytes, range}
_LIBRARIES = {"builtins", "math", "cmath", "operator", "_operator", "numpy", "numba"}
_CODE_FIELDS = (
    "co_code",
    "co_exceptiontable",
    "co_names",
    "co_varnames",
    "co_freevars",
    "co_argcount",
    "co_kwonlyargcount",
)

Reads = dict[str, str]
"""A description of each value that a function reads, by the name that it reads it under."""

_rules: WeakKeyDictionary[Any, Reads | None] = WeakKeyDictionary()
"""Every rule, routine and kernel, with what it read when it first went into machine code."""


class Fingerprint(NamedTuple):
    digest: str
    """Of bytecode and values."""
    sources: tuple[str, ...]
    """A digest of each file that defines one of the functions."""
    unreadable: str | None
    """Something that is reached, and that `digest` may not wholly cover."""


def add_rule(function: Any) -> None:
    _rules.setdefault(function, None)


def is_ours(function: object) -> bool:
    """By where it is defined, since `functools.wraps` copies `__module__`."""
    return str(getattr(function, "__globals__", {}).get("__name__")).startswith("dicefort.")


def take_fingerprint(value: object, *, freeze: bool = False) -> Fingerprint:
    """Give `freeze` when `value` goes into machine code, after which what it reads must stay."""
    reader = _Reader()
    digest = _digest(reader.describe("the rules", value))
    if freeze:
        _refuse_changes(reader.reads)
        _rules.update({rule: reads for rule, reads in reader.reads.items() if rule in _rules})
    sources = {file_digest(function.__code__.co_filename) for function in reader.reads}
    return Fingerprint(digest, tuple(sorted(sources)), reader.unreadable)


def check_unchanged(value: object) -> None:
    """Refuse rules whose machine code in this process holds other values than they now read."""
    reader = _Reader()
    reader.describe("the rules", value)
    _refuse_changes(reader.reads)


def _refuse_changes(functions: dict[FunctionType, Reads]) -> None:
    for function, reads in functions.items():
        frozen = _rules.get(function) or reads
        for name in reads:
            if reads[name] != frozen.get(name):
                raise InputError(
                    f"{name} has changed since the rule {function.__name__} was compiled, which "
                    "fixed its value. Run the code that defines the rules again, or keep the "
                    "value in config"
                )


class _Reader:
    """Describes values as text that is the same in every process."""

    def __init__(self) -> None:
        self.reads: dict[FunctionType, Reads] = {}
        """For each function that was reached, after those that it calls."""
        self.unreadable: str | None = None
        self._digests: dict[FunctionType, str] = {}

    def describe(self, name: str, value: Any) -> str:
        kind = type(value)
        if kind in _PLAIN:
            return repr(value)
        if kind is FunctionType and value in _rules:
            return self._function(value)
        if isinstance(value, enum.Enum):
            return f"{self.describe(name, kind)}.{value.name} {self.describe(name, value.value)}"
        if isinstance(value, tuple):
            items = ", ".join(self.describe(name, item) for item in value)
            return f"{kind.__name__}{getattr(kind, '_fields', '')}({items})"
        if (kind is np.ndarray or isinstance(value, np.generic)) and not value.dtype.hasobject:
            layout = kind.__name__, value.dtype, value.shape, value.strides
            return f"{layout} {hashlib.sha256(value.tobytes()).hexdigest()}"
        if kind is slice:
            return f"slice {self.describe(name, (value.start, value.stop, value.step))}"
        if isinstance(value, np.dtype | numba.types.Number | numba.types.Boolean):
            return f"{kind.__name__} {value!r}"
        if library_name := _name_in_library(value):
            return library_name
        if isinstance(value, type):
            return self._class(name, value)
        return self._callable(name, value)

    def _class(self, name: str, kind: Any) -> str:
        names = [base.__name__ for base in kind.__mro__]
        if issubclass(kind, enum.Enum):
            members = tuple((key, member.value) for key, member in kind.__members__.items())
            return f"{names} {self.describe(name, members)}"
        if issubclass(kind, tuple) and hasattr(kind, "_fields"):
            return f"{names} {self.describe(name, (kind._fields, kind.__new__.__defaults__))}"
        if not issubclass(kind, BaseException):
            self._cannot_read(name)
        return repr(names)

    def _callable(self, name: str, value: Any) -> str:
        # A jitted function or an intrinsic has its definition inside it.
        function = value if isinstance(value, FunctionType) else getattr(value, "__wrapped__", None)
        if not isinstance(function, FunctionType):
            self._cannot_read(name)
            return type(value).__name__
        before = self.unreadable
        digest = self._function(function)
        if is_ours(function) and function not in _rules:
            # It stands for LLVM instructions, which its own file defines.
            self.unreadable = before
        elif not (is_jitted(value) and value in _rules and function in _rules):
            # Numba may have other code for it: an overload, or a cache of its own.
            self._cannot_read(name)
        return digest

    def _function(self, function: FunctionType) -> str:
        if function not in self._digests:
            self._digests[function] = f"recursion to {len(self._digests)}"
            reads = {"its code": _code_digest(function.__code__)}
            defaults = function.__defaults__, tuple((function.__kwdefaults__ or {}).items())
            reads["a default"] = self.describe(f"a default of {function.__name__}", defaults)
            for is_global, *path in _paths(function.__code__):
                name, value = _look_up(function, is_global, path)
                reads[name] = self.describe(name, value)
            self.reads[function] = reads
            self._digests[function] = f"function {_digest(repr(reads))}"
        return self._digests[function]

    def _cannot_read(self, name: str) -> None:
        self.unreadable = self.unreadable or name


def _name_in_library(value: Any) -> str | None:
    """That of a function or class such as `min`, `np.sqrt` or `np.float32`."""
    module = "numpy" if isinstance(value, np.ufunc) else getattr(value, "__module__", None)
    if isinstance(module, str) and module.partition(".")[0] in _LIBRARIES:
        name = getattr(value, "__name__", "")
        if getattr(sys.modules.get(module), name, None) is value:
            return f"{module}.{name}"
    return None


def _look_up(function: FunctionType, is_global: bool, path: list[str]) -> tuple[str, Any]:
    """Follow a dotted name as far as it goes through modules. What is undefined is unreadable."""
    name, undefined = path[0], object()
    if is_global:
        value = function.__globals__.get(name, function.__builtins__.get(name, undefined))
    else:
        cells = dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))
        try:
            value = cells[name].cell_contents
        except ValueError:
            value = undefined
    for attribute in path[1:]:
        if not isinstance(value, ModuleType):
            break
        name, value = f"{name}.{attribute}", getattr(value, attribute, undefined)
    return name if is_global else f"the enclosed {name}", value


@functools.cache
def _paths(code: CodeType) -> list[tuple[Any, ...]]:
    """`(is_global, name, *attributes)` for each outer name that is read, in nested code too."""
    paths: list[list[Any]] = []
    path: list[Any] = []
    for instruction in dis.get_instructions(code):
        operation, name = instruction.opname, instruction.argval
        if operation in ("LOAD_GLOBAL", "LOAD_DEREF"):
            paths.append(path := [operation == "LOAD_GLOBAL", name])
        elif operation in ("LOAD_ATTR", "LOAD_METHOD"):
            path.append(name)
        elif operation != "EXTENDED_ARG":
            path = []
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            paths.extend(map(list, _paths(constant)))
    return sorted({tuple(path) for path in paths if path[0] or path[1] in code.co_freevars})


@functools.cache
def _code_digest(code: CodeType) -> str:
    fields = [getattr(code, field) for field in _CODE_FIELDS]
    return _digest(repr((fields, [*map(_constant, code.co_consts)])))


def _constant(value: object) -> object:
    if isinstance(value, frozenset):  # Its order differs from process to process.
        return sorted(map(repr, value))
    return _code_digest(value) if isinstance(value, CodeType) else value


@functools.cache
def file_digest(filename: str) -> str:
    try:
        return hashlib.sha256(Path(filename).read_bytes()).hexdigest()
    except OSError:  # Typed at a prompt or in a notebook.
        return ""


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:32]
