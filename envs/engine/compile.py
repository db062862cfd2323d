"""The decorators that turn Python into machine code: `rule`, `routine` and `kernel`."""

import hashlib
import secrets
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.extending import register_jitable

from dicefort.envs.engine import linking, numba_internals, shortcuts
from dicefort.envs.engine.fingerprints import Fingerprint, add_rule, file_digest, take_fingerprint
from dicefort.envs.engine.linking import KernelCompiler, RoutineCompiler, RuleCompiler
from dicefort.envs.engine.numba_internals import NO_REFERENCE_COUNTS

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True, **NO_REFERENCE_COUNTS}
_RULE_OPTIONS = {"forceinline": True, "pipeline_class": RuleCompiler, **_OPTIONS}

AS_RULE = {"strict": False, "jit_options": _RULE_OPTIONS}
"""Keywords for `numba.extending.overload`, which then compiles its function as `rule` does."""


def rule(function: Function) -> Function:
    """Mark `function` as one that compiled code may call, and return it. Use this as a decorator.

    Numba compiles it, so it may make no lists, arrays or text. The values of any globals that it
    reads are fixed then. It stays an ordinary Python function too.
    """
    add_rule(function)
    register_jitable(**_RULE_OPTIONS)(function)
    return function


def routine(function: Function) -> Function:
    """Like `rule`, but never inlined, and optimised for arrays that do not overlap."""
    add_rule(function)
    register_jitable(forceinline=False, pipeline_class=RoutineCompiler, **_OPTIONS)(function)
    return function


def kernel(function: Function) -> Function:
    """Compile `function` at its first call, without the GIL, and keep the result on disk."""
    add_rule(function)
    compiled = numba.njit(nogil=True, pipeline_class=KernelCompiler, **_OPTIONS)(function)
    add_rule(compiled)
    numba_internals.enable_cache(compiled, _name_uniquely)
    return cast(Function, compiled)


def c_function(function: Callable[[int], int]) -> Any:
    """Compile `function` now, for C to call at the result's `address`.

    It is cached as a kernel is, but may allocate arrays.
    """
    add_rule(function)
    compiled = numba.njit(error_model="numpy", pipeline_class=KernelCompiler)(function)
    numba_internals.enable_cache(compiled, _name_uniquely)
    compiled.compile((numba.int64,))
    return numba.types.CompileResultWAP(compiled.overloads[(numba.int64,)])


def fingerprint(*functions: Callable[..., Any]) -> str:
    """A key for whatever `functions` compute. Where none can be sure, it is new at each call."""
    return _key(take_fingerprint(functions))


def _name_uniquely(function: Callable[..., Any]) -> str | None:
    """Closures over different games share a name, which Numba uses for files and symbols.

    This waits for the first call, since that is when Numba reads the values. It returns the name
    of any value that keeps the function out of the cache.
    """
    taken = take_fingerprint(function, freeze=True)
    function.__qualname__ = f"{function.__name__}_{_key(taken)}"
    return taken.unreadable


def _key(taken: Fingerprint) -> str:
    if taken.unreadable:
        return secrets.token_hex(8)
    hooks = [file_digest(str(module.__file__)) for module in (linking, numba_internals, shortcuts)]
    compiler = _OPTIONS, bool(numba.config.BOUNDSCHECK), hooks
    return hashlib.sha256(repr((taken, compiler)).encode()).hexdigest()[:16]
