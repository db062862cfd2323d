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

    def _optimize_final_module(self) -> None:
        """One round of passes: Numba's first is for reference counts, and rules have none."""
        passes, builder = self._codegen._module_pass_manager()
        passes.run(self._final_module, builder)

    def _finalize_specific(self) -> None:
        """Make no machine code: a rule runs only inside kernels, which take a copy of it."""
        self._finalized = True
        self._get_module_for_linking()
        for function in self._final_module.functions:
            if not function.is_declaration:
                function.linkage = "available_externally"
        super()._finalize_specific()


class _RoutineLibrary(_RuleLibrary):
    def add_ir_module(self, module: Any) -> None:
        """LLVM would copy a routine into each of its callers, and compile every copy."""
        for function in module.functions:
            if not function.is_declaration and "alwaysinline" not in function.attributes:
                function.attributes.add("noinline")
        super().add_ir_module(module)


class RuleCompiler(Compiler):  # type: ignore[misc]
    library = _RuleLibrary

    def compile_extra(self, function: Any) -> Any:
        self.state.flags.no_cpython_wrapper = self.state.flags.no_cfunc_wrapper = True
        self.state.library = self.library(self.state.targetctx.codegen(), function.__qualname__)
        return super().compile_extra(function)


class RoutineCompiler(RuleCompiler):
    library = _RoutineLibrary

    def compile_extra(self, function: Any) -> Any:
        self.state.flags.noalias = True
        self.state.flags.forceinline = False  # Else it follows the calling rule.
        return super().compile_extra(function)
