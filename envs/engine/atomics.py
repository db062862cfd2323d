"""Reads and writes of one word that several CPU threads share, for use in compiled code.

Each also orders the memory around it: what a thread wrote before `exchange` or `fetch_add` is
visible to the thread that sees the result.
"""

from collections.abc import Callable
from typing import Any, cast

from numba import types
from numba.extending import intrinsic

from dicefort.envs.engine.numba_internals import address_of
from dicefort.support.arrays import Ints


def _load(typing: Any, words: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load_atomic(address_of(context, builder, words, *arguments), "acquire", 8)

    return types.int64(words, types.intp), generate


def _updating(operation: str) -> Callable[[Ints, int, int], int]:
    def update(typing: Any, words: Any, index: Any, value: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            address = address_of(context, builder, words, *arguments[:2])
            return builder.atomic_rmw(operation, address, arguments[2], "acq_rel")

        return types.int64(words, types.intp, types.int64), generate

    return cast(Callable[[Ints, int, int], int], intrinsic(update))


load = cast(Callable[[Ints, int], int], intrinsic(_load))
"""`(words, index)`: the word as it is now."""
exchange = _updating("xchg")
"""`(words, index, value)`: replace the word, and return what it was."""
fetch_add = _updating("add")
"""`(words, index, amount)`: add to the word, and return what it was."""
