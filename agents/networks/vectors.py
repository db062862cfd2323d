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

from dicefort.envs.engine.compile import AS_RULE
from dicefort.envs.engine.numba_internals import address_of
from dicefort.support.arrays import Floats

LANES = 32
HALF = LANES // 2
Vector: TypeAlias = Floats

_LLVM = ir.VectorType(ir.FloatType(), LANES)
_ZEROS = ir.Constant(_LLVM, None)


class _VectorType(types.Type):  # type: ignore[misc]
    def __init__(self, lanes: int) -> None:
        super().__init__(f"Vector{lanes}")
        self.llvm = ir.VectorType(ir.FloatType(), lanes)


_VECTOR = _VectorType(LANES)


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, kind.llvm)


def load(array: Floats, first: int) -> Vector:
    return array[first : first + LANES].copy()


def load_half(array: Floats, first: int) -> Vector:
    """Half vectors have only arithmetic and `store`."""
    return array[first : first + HALF].copy()


def store(array: Floats, first: int, vector: Vector) -> None:
    array[first : first + len(vector)] = vector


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


def _define_load(function: Callable[..., Any], lanes: int) -> None:
    kind = _VectorType(lanes)

    def typed(typing: Any, array: Any, first: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, given: Any) -> Any:
            address = address_of(context, builder, array, *given)
            return builder.load(builder.bitcast(address, kind.llvm.as_pointer()), align=4)

        return kind(array, types.intp), emit

    instruction = intrinsic(typed)

    def checked(array: Floats, first: int) -> Any:
        """Indexing the last lane lets Numba check the bounds."""
        array[first + lanes - 1]
        return instruction(array, first)

    overload(function, **AS_RULE)(
        lambda array, first: (
            checked if config.BOUNDSCHECK else lambda array, first: instruction(array, first)
        )
    )


def _typed_store(typing: Any, array: Any, first: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, given: Any) -> None:
        address = address_of(context, builder, array, *given[:2])
        builder.store(given[2], builder.bitcast(address, vector.llvm.as_pointer()), align=4)

    return types.none(array, types.intp, vector), emit


_store = intrinsic(_typed_store)


def _compile_store(array: Any, first: Any, vector: Any) -> Any:
    last_lane = vector.llvm.count - 1

    def checked(array: Any, first: Any, vector: Any) -> None:
        array[first + last_lane] = 0
        _store(array, first, vector)

    if config.BOUNDSCHECK:
        return checked
    return lambda array, first, vector: _store(array, first, vector)


def _call(builder: Any, name: str, result: Any, *arguments: Any, **flags: Any) -> Any:
    kind = ir.FunctionType(result, [each.type for each in arguments])
    name = f"llvm.{name}.v{LANES}f32"
    function = builder.module.globals.get(name) or ir.Function(builder.module, kind, name)
    return builder.call(function, arguments, **flags)


def _define(function: Callable[..., Any], result: Any, emit: Callable[[Any, Any], Any]) -> None:
    def typed(typing: Any, vector: Any) -> Any:
        return result(_VECTOR), lambda _, builder, __, given: emit(builder, given[0])

    instruction = intrinsic(typed)
    overload(function, **AS_RULE)(lambda vector: lambda vector: instruction(vector))


def _define_operator(name: str, instruction: str) -> None:
    def typed(typing: Any, left: Any, right: Any) -> Any:
        kind = left if isinstance(left, _VectorType) else right

        def emit(context: Any, builder: Any, signature: Any, given: Any) -> Any:
            operands = [_as_vector(builder, each, kind.llvm) for each in given]
            return getattr(builder, instruction)(*operands, flags=["contract"])

        return kind(*(kind if each == kind else types.float32 for each in (left, right))), emit

    operation = intrinsic(typed)

    def compile_operator(left: Any, right: Any) -> Any:
        if isinstance(left, _VectorType) or isinstance(right, _VectorType):
            return lambda left, right: operation(left, right)
        return None

    for function in getattr(operator, name), getattr(operator, f"i{name}"):
        overload(function, **AS_RULE)(compile_operator)


def _as_vector(builder: Any, operand: Any, kind: Any) -> Any:
    """A number fills every lane."""
    if operand.type == kind:
        return operand
    zeros = ir.Constant(kind, None)
    first = builder.insert_element(zeros, operand, ir.IntType(32)(0))
    lanes = ir.Constant(ir.VectorType(ir.IntType(32), kind.count), None)
    return builder.shuffle_vector(first, zeros, lanes)


def _positive(builder: Any, vector: Any) -> Any:
    return builder.fcmp_ordered(">", vector, _ZEROS)


def _emit_total(builder: Any, vector: Any) -> Any:
    zero = ir.FloatType()(0)
    return _call(builder, "vector.reduce.fadd", zero.type, zero, vector, fastmath=["reassoc"])


def _emit_lanes(builder: Any, vector: Any) -> Any:
    bits = builder.bitcast(_positive(builder, vector), ir.IntType(LANES))
    return builder.zext(bits, ir.IntType(64))


_define_load(load, LANES)
_define_load(load_half, HALF)
overload(store, **AS_RULE)(_compile_store)
_define(relu, _VECTOR, lambda builder, vector: _call(builder, "maxnum", _LLVM, vector, _ZEROS))
_define(step, _VECTOR, lambda builder, each: builder.uitofp(_positive(builder, each), _LLVM))
_define(root, _VECTOR, lambda builder, vector: _call(builder, "sqrt", _LLVM, vector))
_define(total, types.float32, _emit_total)
_define(positive_lanes, types.int64, _emit_lanes)
for _names in ("add", "fadd"), ("sub", "fsub"), ("mul", "fmul"), ("truediv", "fdiv"):
    _define_operator(*_names)
