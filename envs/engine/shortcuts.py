"""Work that Numba can leave out while it translates Python, with no effect on the result.

Like `numba_internals`, this file must be checked against each new version of Numba.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from types import CodeType
from typing import Any

from numba import types
from numba.core import typed_passes, untyped_passes

_ONLY_FOR_ALLOCATING = (
    typed_passes.NopythonRewrites,  # Fuses array expressions.
    typed_passes.IRLegalization,  # Marks where each variable is freed.
    typed_passes.AnnotateTypes,  # Needs those marks.
)

_find_signature = types.Function.get_call_type
_found: dict[tuple[Any, ...], tuple[Any, Any]] = {}
"""For each call that has been typed: its signature, and the implementation that was chosen."""


def drop_needless_passes(pipeline: Any, code: CodeType, can_allocate: bool) -> None:
    needless = [] if can_allocate else [*_ONLY_FOR_ALLOCATING]
    if not any(isinstance(constant, CodeType) for constant in code.co_consts):
        needless.append(untyped_passes.InlineClosureLikes)
    pipeline.passes = [entry for entry in pipeline.passes if entry[0] not in needless]
    pipeline.finalize()


@contextmanager
def remembering_signatures(can_allocate: bool) -> Iterator[None]:
    """Numba searches every overload of `+` several times at each `+`. Hold its compiler's lock."""

    def recall(function: Any, context: Any, arguments: Any, keywords: Any) -> Any:
        call = function, context, can_allocate, tuple(arguments), tuple(dict(keywords).items())
        if call in _found:
            signature, implementation = _found[call]
            # Compiling for another target, such as CUDA, may have replaced it since.
            if function.get_impl_key(signature) is implementation:
                return signature
        signature = _find_signature(function, context, arguments, keywords)
        _found[call] = signature, function.get_impl_key(signature)
        return signature

    before, types.Function.get_call_type = types.Function.get_call_type, recall
    try:
        yield
    finally:
        types.Function.get_call_type = before
