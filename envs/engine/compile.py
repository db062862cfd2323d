"""The decorators that turn Python into machine code: `rule`, `routine` and `kernel`."""

import functools
import hashlib
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache, NullCache
from numba.core.dispatcher import Dispatcher
from numba.core.runtime import rtsys
from numba.extending import register_jitable

from dicefort.envs.engine import lowering

Function = TypeVar("Function", bound=Callable[..., Any])

# Without its runtime Numba counts no references, which would cost more than the rules do.
# In exchange, compiled code cannot allocate: callers pass in every array.
_OPTIONS = {"_nrt": False, "error_model": "numpy"}


def rule(function: Function) -> Function:
    """Let kernels call `function`, inlined. It stays an ordinary Python function too."""
    register_jitable(forceinline=True, pipeline_class=lowering.RuleCompiler, **_OPTIONS)(function)
    return function


def routine(function: Function) -> Function:
    """Like `rule`, but compiled once and called, on arrays that must not overlap.

    The compiler can then keep `config` in registers while it writes to a state.
    """
    _name_uniquely(function)
    register_jitable(pipeline_class=lowering.RoutineCompiler, **_OPTIONS)(function)
    return function


def kernel(function: Function) -> Function:
    """Compile `function` at its first call, without the GIL, and keep the result on disk."""
    _name_uniquely(function)
    compiled = numba.njit(nogil=True, no_cfunc_wrapper=True, **_OPTIONS)(function)
    try:
        compiled._cache = _KernelCache(function)
    except RuntimeError:  # No folder is writable: each process compiles for itself.
        compiled._cache = _NoCache()
    return cast(Function, compiled)


def compiled_for(function: Function, *arguments: Any) -> Function:
    """A kernel for exactly these arguments' types, which it does not stop to check at each call."""
    if not isinstance(function, Dispatcher):  # NUMBA_DISABLE_JIT is set.
        return function
    return cast(Function, function.compile(tuple(map(numba.typeof, arguments))))


def _name_uniquely(function: Callable[..., Any]) -> None:
    """Closures over different games share a name, which Numba uses for files and symbols."""
    function.__qualname__ = f"{function.__name__}_{fingerprint(function)}"


def fingerprint(*functions: Callable[..., Any]) -> str:
    """A digest of the source and constants of `functions` and all that they call.

    Numba's own cache looks at a kernel's file alone, so it would miss an edited rule.
    """
    parts = {repr(sorted(_OPTIONS.items())), f"bounds checks {bool(numba.config.BOUNDSCHECK)}"}
    parts.add(f"compiled by {_file_digest(lowering.__file__)}")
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
    """Of the bytecode as well, since the file may have been edited since it was imported."""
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


@functools.cache
def _announce_compilation(remark: str = "later runs load it from a cache") -> None:
    print(f"dicefort: compiling game code; {remark}", file=sys.stderr)


class _NoCache(NullCache):  # type: ignore[misc]
    def load_overload(self, signature: Any, context: Any) -> None:
        _announce_compilation("to keep it for later runs, set NUMBA_CACHE_DIR to a writable folder")


class _KernelCache(FunctionCache):  # type: ignore[misc]
    """Numba's cache, keyed by the fingerprint in the kernel's name. It never causes a failure."""

    def _index_key(self, signature: Any, codegen: Any) -> tuple[Any, ...]:
        return signature, codegen.magic_tuple()

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            # Numba's own method first imports its whole compiler, for a third of a second.
            rtsys.initialize(context)
            loaded = self._load_overload(signature, context)
        except Exception:  # A damaged file can raise anything while it is unpickled.
            loaded = None
            with suppress(OSError):
                self.flush()
        if loaded is None:
            _announce_compilation()
        return loaded

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError):
            super().save_overload(signature, compiled)
