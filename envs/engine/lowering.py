"""What we tell LLVM about rules, through Numba's hook for custom compilers."""

from typing import Any

from llvmlite import ir
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


def _keep_loops_short(function: Any) -> None:
    """Forbid vectorising loops, and unrolling those of unknown length.

    A rule's loops run over two seats or one word. Code for long loops would never be reached,
    yet slows the short ones down, and multiplies each time that a rule is inlined in another.
    """
    module = function.module
    hints = [
        module.add_metadata(["llvm.loop.vectorize.enable", ir.IntType(1)(0)]),
        module.add_metadata(["llvm.loop.unroll.runtime.disable"]),
    ]
    places = {block: place for place, block in enumerate(function.blocks)}
    loops: dict[Any, Any] = {}
    for block, place in places.items():
        for target in block.terminator.operands:
            if isinstance(target, ir.Block) and places[target] <= place:
                if target not in loops:
                    loop = loops[target] = ir.MDValue(module, (), str(len(module.metadata)))
                    loop.operands = (loop, *hints)
                block.terminator.set_metadata("llvm.loop", loops[target])


class _RuleLibrary(JITCodeLibrary):  # type: ignore[misc]
    def add_ir_module(self, module: Any) -> None:
        for function in module.functions:
            _keep_loops_short(function)
        super().add_ir_module(module)


class RuleCompiler(Compiler):  # type: ignore[misc]
    def compile_extra(self, function: Any) -> Any:
        self.state.library = _RuleLibrary(self.state.targetctx.codegen(), function.__qualname__)
        return super().compile_extra(function)


class RoutineCompiler(RuleCompiler):
    def compile_extra(self, function: Any) -> Any:
        self.state.flags.noalias = True
        return super().compile_extra(function)
