"""XLA's foreign function interface (FFI), as compiled code reads it, with no C compiler.

XLA calls a *handler* with the address of a call frame. The structs here are the leading fields of
those in `xla/ffi/api/c_api.h`, which jaxlib ships, and `check_header` compares the two.
"""

import re
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from dicefort.envs.engine.compile import rule
from dicefort.support.errors import InputError

MAJOR_VERSION, MINOR_VERSION = 0, 3
SUCCESS = 0  # A handler returns the address of an error, or this.
_METADATA_EXTENSION = 1
_INTERNAL_ERROR = 13

_ADDRESS = _SIZE = np.int64
_ENUM = np.int32


def _struct(**fields: Any) -> np.dtype[np.void]:
    return np.dtype(list(fields.items()), align=True)


def _extensible(**fields: Any) -> np.dtype[np.void]:
    return _struct(struct_size=_SIZE, extension_start=_ADDRESS, **fields)


_VERSION = _extensible(major_version=np.int32, minor_version=np.int32)
_API = _extensible(api_version=_VERSION, internal_api=_ADDRESS, XLA_FFI_Error_Create=_ADDRESS)
_ARRAY = _struct(dtype=_ENUM, size=_SIZE, data=_ADDRESS)
_BUFFER = _extensible(dtype=_ENUM, data=_ADDRESS, rank=_SIZE, dims=_ADDRESS)
_ERROR = _extensible(message=_ADDRESS, errc=_ENUM)
_ERROR_SIZE = _ERROR.itemsize
_EXTENSION = _struct(
    extension_base=_struct(struct_size=_SIZE, type=_ENUM, next=_ADDRESS), metadata=_ADDRESS
)
_METADATA = _struct(
    struct_size=_SIZE, api_version=_VERSION, traits=_ENUM, state_type_id=_struct(type_id=np.int64)
)
CALL_FRAME = _extensible(
    api=_ADDRESS,
    ctx=_ADDRESS,
    stage=_ENUM,
    args=_extensible(size=_SIZE, types=_ADDRESS, args=_ADDRESS),
    rets=_extensible(size=_SIZE, types=_ADDRESS, rets=_ADDRESS),
    attrs=_extensible(size=_SIZE, types=_ADDRESS, names=_ADDRESS, attrs=_ADDRESS),
)
_STRUCTS = {
    "XLA_FFI_Api": _API,
    "XLA_FFI_Array": _ARRAY,
    "XLA_FFI_Buffer": _BUFFER,
    "XLA_FFI_CallFrame": CALL_FRAME,
    "XLA_FFI_Error_Create_Args": _ERROR,
    "XLA_FFI_Metadata": _METADATA,
    "XLA_FFI_Metadata_Extension": _EXTENSION,
}

# Checking the header.


def check_header(header: str) -> None:
    """Refuse a `c_api.h` that is older, of another major version, or that has moved a field."""
    code = re.sub(r"//.*", "", header)
    code = re.sub(r"_XLA_FFI_API_STRUCT_FIELD\((\w+)\);", r"void* \1;", code)
    major, minor = map(int, re.findall(r"#define XLA_FFI_API_M(?:AJ|IN)OR (\d+)", code))
    problem = (
        f"dicefort is written for version {MAJOR_VERSION}.{MINOR_VERSION} of XLA's foreign "
        f"function interface, and this jaxlib has version {major}.{minor}"
    )
    remedy = "Install a JAX from 0.10 to 0.12"
    if major != MAJOR_VERSION or minor < MINOR_VERSION:
        raise InputError(f"{problem}. {remedy}")
    bodies = dict(re.findall(r"struct (\w+) \{(.*?)\}", code, re.DOTALL))
    for name, ours in _STRUCTS.items():
        wanted = _fields(ours)
        if name not in bodies or _fields(_declared(bodies, name))[: len(wanted)] != wanted:
            raise InputError(f"{problem}, in which {name} has other fields. {remedy}")


def _declared(bodies: dict[str, str], name: str) -> np.dtype[np.void]:
    fields: dict[str, Any] = {}
    for kind, field in re.findall(r"([\w*]+) (\w+);", bodies[name]):
        if kind in bodies:
            fields[field] = _declared(bodies, kind)
        else:
            fields[field] = _SIZE if kind.endswith(("*", "size_t", "int64_t")) else _ENUM
    return _struct(**fields)


def _fields(struct: np.dtype[np.void]) -> list[Any]:
    """Each one's name, type and offset."""
    return list((struct.fields or {}).items())


# Raw memory.


def _typed_at(typing: Any, address: Any, dtype: Any) -> Any:
    kind = dtype.dtype if isinstance(dtype.dtype, types.Record) else types.CPointer(dtype.dtype)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.inttoptr(arguments[0], context.get_value_type(kind))

    return kind(types.int64, dtype), emit


def _typed_on_stack(typing: Any, dtype: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        word = ir.IntType(64)
        return builder.ptrtoint(builder.alloca(word, dtype.dtype.size // 8), word)

    return types.int64(dtype), emit


def _typed_call(typing: Any, function: Any, argument: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        word = ir.IntType(64)
        pointer = builder.inttoptr(arguments[0], ir.FunctionType(word, [word]).as_pointer())
        return builder.call(pointer, arguments[1:])

    return types.int64(types.int64, types.int64), emit


at = intrinsic(_typed_at)
"""`(address, dtype)`: the struct at that address, or a pointer to the numbers there."""
_on_stack = intrinsic(_typed_on_stack)
"""`(dtype)`: the address of room for a struct, which lasts until the calling function returns."""
_call = intrinsic(_typed_call)
"""`(function, argument)`: call a C function that takes an address and returns one."""

# Reading a call frame. `buffers` is its `args.args` or `rets.rets`.


@rule
def _buffer(buffers: int, index: int) -> Any:
    return at(at(buffers, np.int64)[index], _BUFFER)


@rule
def pointer_to(buffers: int, index: int, dtype: Any) -> Any:
    return at(_buffer(buffers, index).data, dtype)


@rule
def shape_as_rows(buffers: int, index: int) -> tuple[int, int]:
    """The product of a buffer's leading dimensions, and its last one."""
    buffer = _buffer(buffers, index)
    dimensions, rows = at(buffer.dims, np.int64), 1
    for axis in range(buffer.rank - 1):
        rows *= dimensions[axis]
    return rows, dimensions[buffer.rank - 1]


@rule
def array_attribute(frame: Any, index: int) -> tuple[Any, int]:
    """The pointer and length of an attribute that is an int64 array. XLA sorts them by name."""
    array = at(at(frame.attrs.attrs, np.int64)[index], _ARRAY)
    return at(array.data, np.int64), array.size


# Answering XLA.


@rule
def answer_if_asked_for_metadata(frame: Any) -> bool:
    """As it registers a handler, XLA calls it once with no buffers, to learn its version."""
    if not frame.extension_start:
        return False
    extension = at(frame.extension_start, _EXTENSION)
    if extension.extension_base.type != _METADATA_EXTENSION:
        return False
    metadata = at(extension.metadata, _METADATA)
    metadata.api_version.major_version = MAJOR_VERSION
    metadata.api_version.minor_version = MINOR_VERSION
    metadata.traits = metadata.state_type_id.type_id = 0
    return True


@rule
def new_error(frame: Any, message: Any) -> int:
    """What a handler returns to fail. `message` is an array of bytes that ends with a zero."""
    address = _on_stack(_ERROR)
    error = at(address, _ERROR)
    error.struct_size, error.extension_start = _ERROR_SIZE, 0
    error.message, error.errc = message.ctypes.data, _INTERNAL_ERROR
    made: int = _call(at(frame.api, _API).XLA_FFI_Error_Create, address)
    return made
