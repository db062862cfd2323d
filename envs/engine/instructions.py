"""Bit operations that processors have and Python lacks.

Each is defined in plain Python, and then given the LLVM instructions that stand for it.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import config, types
from numba.extending import intrinsic, overload

from dicefort.envs.engine.compile import AS_RULE
from dicefort.envs.engine.numba_internals import address_of

_FALSE = ir.IntType(1)(0)


def count_bits(word: int) -> int:
    return (int(word) % 2**64).bit_count()


def lowest_bit(word: int) -> int:
    """The place of the lowest set bit; 64 if there is none."""
    return count_bits(~int(word) & (int(word) - 1))


def leading_zeros(word: int) -> int:
    return 64 - (int(word) % 2**64).bit_length()


def without_lowest_bit(word: int) -> int:
    return 0 if count_bits(word) == 1 else word & (word - 1)


def nth_bit(word: int, rank: int) -> int:
    """The set bit that has `rank` lower ones, by a binary search with no branch to mispredict."""
    bit = 0
    for halvings in range(1, 7):
        stride = 64 >> halvings
        bit += stride * (count_bits(word << (64 - stride - bit)) <= rank)
    return bit


def _spreader(count: int) -> Callable[[int, np.ndarray, int], None]:
    def spread(word: int, out: np.ndarray, first: int) -> None:
        """Write the lowest `count` bits of `word`, as 0 or 1, to `out` from `first` on."""
        for bit in range(count):
            out[first + bit] = (word >> bit) & 1

    def typed_store(typing: Any, word: Any, out: Any, first: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
            lowest = builder.trunc(arguments[0], ir.IntType(count))
            bits = builder.bitcast(lowest, ir.VectorType(ir.IntType(1), count))
            address = address_of(context, builder, out, *arguments[1:])
            vector = ir.VectorType(address.type.pointee, count)
            widen = builder.uitofp if isinstance(out.dtype, types.Float) else builder.zext
            pointer = builder.bitcast(address, vector.as_pointer())
            builder.store(widen(bits, vector), pointer, align=1)

        return types.none(types.int64, out, types.intp), emit

    def compile_spread(word: Any, out: Any, first: Any) -> Any:
        if out.layout != "C" or config.BOUNDSCHECK:
            return spread
        return lambda word, out, first: vector_store(word, out, first)

    vector_store = intrinsic(typed_store)
    overload(spread, **AS_RULE)(compile_spread)
    return spread


spread_8_bits = _spreader(8)
spread_32_bits = _spreader(32)


def _compile_as(function: Callable[[int], int], emit: Callable[[Any, Any], Any]) -> None:
    def typed(typing: Any, word: Any) -> Any:
        return types.int64(types.int64), lambda _, builder, __, words: emit(builder, words[0])

    instruction = intrinsic(typed)
    overload(function, **AS_RULE)(lambda word: lambda word: instruction(word))


def _typed_deposit(typing: Any, bits: Any, places: Any) -> Any:
    """x86's PDEP: move the lowest of `bits`, in order, to where `places` has its set bits."""

    def emit(context: Any, builder: Any, signature: Any, words: Any) -> Any:
        kind = ir.FunctionType(words[0].type, [word.type for word in words])
        deposit = builder.module.declare_intrinsic("llvm.x86.bmi.pdep.64", fnty=kind)
        return builder.call(deposit, words)

    return types.int64(types.int64, types.int64), emit


def _compile_nth_bit_for_the_cpu(word: Any, rank: Any) -> Any:
    features = config.CPU_FEATURES
    if features is None:
        with suppress(RuntimeError):  # LLVM cannot list the features of every processor.
            features = binding.get_host_cpu_features().flatten()
    if "+bmi2" not in (features or "").split(","):
        return nth_bit
    return lambda word, rank: lowest_bit(_deposit(1 << rank, word))


_deposit = intrinsic(_typed_deposit)
overload(nth_bit, **AS_RULE)(lambda word, rank: nth_bit)
overload(nth_bit, target="cpu", **AS_RULE)(_compile_nth_bit_for_the_cpu)
_compile_as(count_bits, lambda builder, word: builder.ctpop(word))
_compile_as(lowest_bit, lambda builder, word: builder.cttz(word, _FALSE))
_compile_as(leading_zeros, lambda builder, word: builder.ctlz(word, _FALSE))
_compile_as(
    without_lowest_bit, lambda builder, word: builder.and_(word, builder.sub(word, word.type(1)))
)
