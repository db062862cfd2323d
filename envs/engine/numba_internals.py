"""Every use of Numba's private names. Check this file against each new version of Numba.

The docstring of this package has the measured worth of each hook.
"""

import functools
import hashlib
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from numba import typeof, types
from numba.core import cgutils, errors
from numba.core.caching import FunctionCache, IndexDataCacheFile, NullCache
from numba.core.runtime import rtsys
from numba.extending import is_jitted

# Reference counting would cost more than the rules do. Without it compiled code cannot allocate,
# so callers pass in every array.
NO_REFERENCE_COUNTS = {"_nrt": False}

# What Numba raises for code that it cannot compile. The second has no public name.
COMPILE_ERRORS = (errors.NumbaError, errors.UnsupportedBytecodeError)

Rename = Callable[[Any], str | None]
"""Puts a function's fingerprint in its `__qualname__`, and names any value that it cannot cover."""


def address_of(context: Any, builder: Any, array_type: Any, array: Any, index: Any) -> Any:
    """A pointer to `array[index]`, which atomic operations and vector stores need."""
    fields = context.make_array(array_type)(context, builder, array)
    return cgutils.get_item_pointer(context, builder, array_type, fields, [index])


def compiled_for(kernel: Any, *arguments: Any) -> Any:
    """The entry point for these arguments' types. It skips a type check that slows small jobs."""
    if not is_jitted(kernel):  # NUMBA_DISABLE_JIT is set.
        return kernel
    return kernel.compile(tuple(map(typeof, arguments)))


def enable_cache(kernel: Any, rename: Rename) -> None:
    """Like `cache=True`, but a missing folder or a damaged file only means compiling again."""
    if not is_jitted(kernel):
        return
    try:
        kernel._cache = _KernelCache(kernel.py_func, rename)
    except RuntimeError:  # No folder is writable.
        kernel._cache = _NoCache(kernel.py_func, rename)


@functools.cache
def _announce_compilation(remark: str = "later runs load it from a cache") -> None:
    print(f"dicefort: compiling game code; {remark}", file=sys.stderr)


class _NoCache(NullCache):  # type: ignore[misc]
    def __init__(self, function: Any, rename: Rename) -> None:
        self.function, self.rename = function, rename

    def load_overload(self, signature: Any, context: Any) -> None:
        self.rename(self.function)
        _announce_compilation("to keep it for later runs, set NUMBA_CACHE_DIR to a writable folder")


class _KernelCache(FunctionCache):  # type: ignore[misc]
    """Numba calls `load_overload` just before it would compile, and `save_overload` after."""

    _cache_file: Any

    def __init__(self, function: Any, rename: Rename) -> None:
        super().__init__(function)
        self.function, self.rename = function, rename
        self.unreadable: str | None = None

    def _index_key(self, signature: Any, codegen: Any) -> tuple[Any, ...]:
        """The file's name has the fingerprint. Numba's key for a closure differs in each run."""
        return signature, codegen.magic_tuple()

    def _choose_files(self, signature: Any, codegen: Any) -> None:
        """Each processor and signature gets its own, since Numba numbers files with no lock.

        Two processes could otherwise take one number, and one would load the other's code.
        """
        key = repr(([*map(_type_in_full, signature)], codegen.magic_tuple(), sys.version))
        digest = hashlib.sha256(key.encode()).hexdigest()[:8]
        name = (
            f"{Path(self.function.__code__.co_filename).stem}.{self.function.__qualname__}-{digest}"
        )
        self._cache_file = IndexDataCacheFile(self.cache_path, name, self._cache_file._source_stamp)

    def load_overload(self, signature: Any, context: Any) -> Any:
        self.unreadable = self.rename(self.function)
        if self.unreadable:
            _announce_compilation(
                f"it is not cached, since {self.unreadable} is neither a @rule nor a plain value"
            )
            return None
        self._choose_files(signature, context.codegen())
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
        if not self.unreadable:
            self._choose_files(signature, compiled.codegen)
            with suppress(OSError):
                super().save_overload(signature, compiled)


def _type_in_full(kind: Any) -> object:
    """The name of a named tuple's type leaves out its fields, whose order the code depends on."""
    if isinstance(kind, types.BaseTuple):
        return str(kind), getattr(kind, "fields", ()), [*map(_type_in_full, kind)]
    return str(kind)
