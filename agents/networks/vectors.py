"""Runs of 32 floats that compiled code keeps in the processor's vector registers.

Numba would add such runs up in memory, several times slower. In plain Python they are NumPy
arrays. They can be added, subtracted, multiplied and divided, by each other or by a number.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import config, types
from numba.extending import intrinsic, models, overload, register_model

from dicefort.envs.engine.numba_internals import address_of
from dicefort.support.arrays import Floats

LANES = 32
Vector: TypeAlias = Floats

_LLVM = ir.VectorType(ir.FloatType(), LANES)
_ZEROS = ir.Constant(_LLVM, None)
_OPTIONS = {"strict": False, "jit_options": {"forceinline": True}}


class _VectorType(types.Type):  # type: ignore[misc]
    pass


_VECTOR = _VectorType("Vector")


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _LLVM)


def load(array: Floats, first: int) -> Vector:
    return array[first : first + LANES].copy()


def store(array: Floats, first: int, vector: Vector) -> None:
    array[first : first + LANES] = vector


def relu(vector: Vector) -> Vector:
    return np.maximum(vector, 0)


def step(vector: Vector) -> Vector:
    """ReLU's derivative."""
    return (vector > 0).astype(np.float32)


def root(vector: Vector) -> Vector:
    return np.sqrt(vector)


def total(vector: Vector) -> float:
    return float(vector.sum())


def positive_lanes(vector: Vector) -> int:
    """A bit for each lane that is above 0."""
    return int((vector > 0) @ (1 << np.arange(LANES)))


def _pointer(context: Any, builder: Any, kind: Any, array: Any, first: Any) -> Any:
    return builder.bitcast(address_of(context, builder, kind, array, first), _LLVM.as_pointer())


def _typed_load(typing: Any, array: Any, first: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        return builder.load(_pointer(context, builder, array, *given), align=4)

    return _VECTOR(array, types.intp), emit


def _typed_store(typing: Any, array: Any, first: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, given: Any) -> None:
        builder.store(given[2], _pointer(context, builder, array, *given[:2]), align=4)

    return types.none(array, types.intp, _VECTOR), emit


_load, _store = intrinsic(_typed_load), intrinsic(_typed_store)


def _checked_load(array: Floats, first: int) -> Any:
    """Indexing the last lane lets Numba check the bounds."""
    array[first + LANES - 1]
    return _load(array, first)


def _checked_store(array: Floats, first: int, vector: Vector) -> None:
    array[first + LANES - 1] = 0
    _store(array, first, vector)


def _call(builder: Any, name: str, result: Any, *arguments: Any, **flags: Any) -> Any:
    kind = ir.FunctionType(result, [each.type for each in arguments])
    name = f"llvm.{name}.v{LANES}f32"
    function = builder.module.globals.get(name) or ir.Function(builder.module, kind, name)
    return builder.call(function, arguments, **flags)


def _define(function: Callable[..., Any], result: Any, emit: Callable[[Any, Any], Any]) -> None:
    def typed(typing: Any, vector: Any) -> Any:
        return result(_VECTOR), lambda _, builder, __, given: emit(builder, given[0])

    instruction = intrinsic(typed)
    overload(function, **_OPTIONS)(lambda vector: lambda vector: instruction(vector))


def _define_operator(name: str, instruction: str) -> None:
    def typed(typing: Any, left: Any, right: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, given: Any) -> Any:
            operands = [each if each.type == _LLVM else _fill(builder, each) for each in given]
            return getattr(builder, instruction)(*operands, flags=["contract"])

        return _VECTOR(
            *(_VECTOR if each == _VECTOR else types.float32 for each in (left, right))
        ), emit

    operation = intrinsic(typed)

    def compile_operator(left: Any, right: Any) -> Any:
        return (lambda left, right: operation(left, right)) if _VECTOR in (left, right) else None

    for function in getattr(operator, name), getattr(operator, f"i{name}"):
        overload(function, **_OPTIONS)(compile_operator)


def _fill(builder: Any, number: Any) -> Any:
    first = builder.insert_element(_ZEROS, number, ir.IntType(32)(0))
    lanes = ir.Constant(ir.VectorType(ir.IntType(32), LANES), None)
    return builder.shuffle_vector(first, _ZEROS, lanes)


def _positive(builder: Any, vector: Any) -> Any:
    return builder.fcmp_ordered(">", vector, _ZEROS)


def _emit_total(builder: Any, vector: Any) -> Any:
    zero = ir.FloatType()(0)
    return _call(builder, "vector.reduce.fadd", zero.type, zero, vector, fastmath=["reassoc"])


def _emit_lanes(builder: Any, vector: Any) -> Any:
    bits = builder.bitcast(_positive(builder, vector), ir.IntType(LANES))
    return builder.zext(bits, ir.IntType(64))


overload(load, **_OPTIONS)(
    lambda array, first: (
        _checked_load if config.BOUNDSCHECK else lambda array, first: _load(array, first)
    )
)
overload(store, **_OPTIONS)(
    lambda array, first, vector: (
        _checked_store
        if config.BOUNDSCHECK
        else lambda array, first, vector: _store(array, first, vector)
    )
)
_define(relu, _VECTOR, lambda builder, each: builder.select(_positive(builder, each), each, _ZEROS))
_define(step, _VECTOR, lambda builder, each: builder.uitofp(_positive(builder, each), _LLVM))
_define(root, _VECTOR, lambda builder, vector: _call(builder, "sqrt", _LLVM, vector))
_define(total, types.float32, _emit_total)
_define(positive_lanes, types.int64, _emit_lanes)
for _names in ("add", "fadd"), ("sub", "fsub"), ("mul", "fmul"), ("truediv", "fdiv"):
    _define_operator(*_names)
