"""Bit operations that processors have and Python lacks.

Each is defined in plain Python, and then given the LLVM instructions that stand for it.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import config, types
from numba.core import cgutils
from numba.extending import intrinsic, overload

_INLINED = {"strict": False, "jit_options": {"forceinline": True, "_nrt": False}}


def count_bits(word: int) -> int:
    return (int(word) % 2**64).bit_count()


def lowest_bit(word: int) -> int:
    """The place of the lowest set bit; 64 if there is none."""
    return count_bits(~int(word) & (int(word) - 1))


def without_lowest_bit(word: int) -> int:
    return 0 if count_bits(word) == 1 else word & (word - 1)


def spread_byte(word: int, out: np.ndarray, first: int) -> None:
    """Write the lowest eight bits of `word`, as 0 or 1, to `out` from `first` on."""
    for bit in range(8):
        out[first + bit] = (word >> bit) & 1


def address_of(context: Any, builder: Any, array_type: Any, array: Any, index: Any) -> Any:
    fields = context.make_array(array_type)(context, builder, array)
    return cgutils.get_item_pointer(context, builder, array_type, fields, [index])


def _compile_as(function: Callable[[int], int], emit: Callable[[Any, Any], Any]) -> None:
    def typed(typing: Any, word: Any) -> Any:
        return types.int64(types.int64), lambda _, builder, __, words: emit(builder, words[0])

    instruction = intrinsic(typed)
    overload(function, **_INLINED)(lambda word: lambda word: instruction(word))


def _typed_vector_store(typing: Any, word: Any, out: Any, first: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        bits = builder.bitcast(builder.trunc(arguments[0], ir.IntType(8)), _eight(ir.IntType(1)))
        vector = _eight(context.get_data_type(out.dtype))
        widen = builder.uitofp if isinstance(out.dtype, types.Float) else builder.zext
        address = address_of(context, builder, out, *arguments[1:])
        builder.store(widen(bits, vector), builder.bitcast(address, vector.as_pointer()), align=1)

    return types.none(types.int64, out, types.intp), emit


def _eight(element: Any) -> Any:
    return ir.VectorType(element, 8)


def _compile_spread_byte(word: Any, out: Any, first: Any) -> Any:
    if out.layout != "C" or config.BOUNDSCHECK:
        return spread_byte
    return lambda word, out, first: _vector_store(word, out, first)


_vector_store = intrinsic(_typed_vector_store)
overload(spread_byte, **_INLINED)(_compile_spread_byte)
_compile_as(count_bits, lambda builder, word: builder.ctpop(word))
_compile_as(lowest_bit, lambda builder, word: builder.cttz(word, cgutils.false_bit))
_compile_as(
    without_lowest_bit, lambda builder, word: builder.and_(word, builder.sub(word, word.type(1)))
)
