"""The decorators that turn Python into machine code: `rule`, `routine` and `kernel`."""

import functools
import hashlib
from collections.abc import Callable, Iterator
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any, TypeVar, cast

import numba
from numba.extending import register_jitable

from dicefort.envs.engine import numba_internals
from dicefort.envs.engine.numba_internals import NO_REFERENCE_COUNTS, RoutineCompiler, RuleCompiler

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {"error_model": "numpy", **NO_REFERENCE_COUNTS}


def rule(function: Function) -> Function:
    """Let kernels call `function`, inlined. It stays an ordinary Python function too."""
    register_jitable(forceinline=True, pipeline_class=RuleCompiler, **_OPTIONS)(function)
    return function


def routine(function: Function) -> Function:
    """Like `rule`, but not forced inline, and optimised for arrays that do not overlap."""
    _name_uniquely(function)
    register_jitable(pipeline_class=RoutineCompiler, **_OPTIONS)(function)
    return function


def kernel(function: Function) -> Function:
    """Compile `function` at its first call, without the GIL, and keep the result on disk."""
    _name_uniquely(function)
    compiled = numba.njit(nogil=True, **_OPTIONS)(function)
    numba_internals.enable_cache(compiled)
    return cast(Function, compiled)


def _name_uniquely(function: Callable[..., Any]) -> None:
    """Closures over different games share a name, which Numba uses for files and symbols."""
    function.__qualname__ = f"{function.__name__}_{fingerprint(function)}"


def fingerprint(*functions: Callable[..., Any]) -> str:
    """A digest of the source and constants of `functions` and all that they call.

    Numba's own cache looks at a kernel's file alone, so it would miss an edited rule.
    """
    parts = {repr(sorted(_OPTIONS.items())), f"bounds checks {bool(numba.config.BOUNDSCHECK)}"}
    parts.add(f"compiled by {_file_digest(numba_internals.__file__)}")
    waiting = [cast(FunctionType, function) for function in functions]
    seen = set(waiting)
    while waiting:
        function = waiting.pop()
        parts.add(f"{function.__name__} {_source_digest(function.__code__)}")
        for name, value in _references(function):
            value = getattr(value, "__wrapped__", value)  # A kernel, or an LLVM instruction.
            if isinstance(value, FunctionType):
                parts.add(f"{function.__name__} calls {value.__name__} as {name}")
                if value not in seen:
                    seen.add(value)
                    waiting.append(value)
            elif hasattr(value, "tobytes") and not isinstance(value, type):
                parts.add(f"{function.__name__} {name} {value.tobytes()!r}")
            elif isinstance(value, int | float | tuple):
                parts.add(f"{function.__name__} {name} {value!r}")
    return hashlib.sha256("\n".join(sorted(parts)).encode()).hexdigest()[:16]


def _references(function: FunctionType) -> Iterator[tuple[str, Any]]:
    code = function.__code__
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        yield name, cell.cell_contents
    for name in code.co_names:
        value = function.__globals__.get(name)
        yield name, value
        if isinstance(value, ModuleType) and value.__name__ not in ("numpy", "math"):
            yield from ((attribute, vars(value).get(attribute)) for attribute in code.co_names)


def _source_digest(code: CodeType) -> str:
    """Covers the bytecode too, because the file may have been edited after it was imported."""
    constants = [
        _source_digest(each) if isinstance(each, CodeType) else each for each in code.co_consts
    ]
    return repr((_file_digest(code.co_filename), code.co_code, code.co_names, constants))


@functools.cache
def _file_digest(filename: str) -> str | None:
    try:
        return hashlib.sha256(Path(filename).read_bytes()).hexdigest()
    except OSError:  # Typed at a prompt or in a notebook.
        return None
