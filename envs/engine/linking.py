"""Compiling a kernel and all that it calls as one LLVM module.

Left alone, Numba optimises every function with its callees inlined, so a rule would be optimised
again at each level above it. Here a rule is only translated and tidied, and each kernel optimises
what it reaches. Like `numba_internals`, this file needs a check against each new Numba.
"""

import functools
from types import SimpleNamespace
from typing import Any

from llvmlite import binding, ir
from numba.core import cgutils
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler

from dicefort.envs.engine.shortcuts import drop_needless_passes, remembering_signatures


class _KernelLibrary(JITCodeLibrary):  # type: ignore[misc]
    """Collects a function's code and its callees, and puts all work off until `finalize`."""

    def __init__(self, codegen: Any, name: str) -> None:
        super().__init__(codegen, name)
        self.modules: list[Any] = []
        self.rules: dict[_RuleLibrary, None] = {}
        """All that it calls, at any depth. A dict keeps their order the same in every run."""
        self.other_callees: dict[Any, None] = {}
        self.environments: dict[str, Any] = {}
        """Python objects that a rule reads, as `print` does, by the name of their pointer."""

    def add_ir_module(self, module: Any) -> None:
        self.modules.append(binding.parse_assembly(cgutils.normalize_ir_text(str(module))))

    def add_linking_library(self, library: Any) -> None:
        if isinstance(library, _RuleLibrary):
            self.rules |= {library: None} | library.rules
            self.other_callees |= library.other_callees
        else:
            self.other_callees[library] = None

    def finalize(self) -> None:
        whole = self._link_rules()
        _inline_rules(whole)
        self.add_llvm_module(whole)
        for library in self.other_callees:
            super().add_linking_library(library)
        super().finalize()
        for library in self, *self.rules:
            for name, environment in library.environments.items():
                super().codegen.set_env(name, environment)

    def _link_rules(self) -> Any:
        """Rules become private to the module, so that those of two games can share a name."""
        whole = binding.parse_assembly(str(self.create_ir_module(self.name)))
        for module in self.modules:
            whole.link_in(module, preserve=True)
        entry_points = {each.name for each in whole.functions if not each.is_declaration}
        for rule in self.rules:
            for module in rule.modules:
                whole.link_in(module, preserve=True)
        for function in whole.functions:
            if not function.is_declaration and function.name not in entry_points:
                function.linkage = "internal"
        whole.verify()
        return whole


class _RuleLibrary(_KernelLibrary):
    """Makes no machine code of its own, unless a function that is not a kernel links to it."""

    def add_ir_module(self, module: Any) -> None:
        for function in module.functions:
            if not function.is_declaration:
                _keep_loops_short(function)
                if "alwaysinline" not in function.attributes:  # A routine.
                    function.attributes.add("noinline")
        super().add_ir_module(module)
        _tidy(self.modules[-1])

    def get_pointer_to_function(self, name: str) -> int:
        """Only compiled code calls a rule."""
        return 0

    @property
    def codegen(self) -> Any:
        """Numba sets the pointers at once, but they exist only in machine code."""
        return SimpleNamespace(set_env=self.environments.__setitem__)


def _keep_loops_short(function: Any) -> None:
    """Forbid vectorising loops, and unrolling those of unknown length.

    A rule's loops run over two seats or one word. Code for long loops would never be reached,
    yet it slows the short ones down and can double the time to compile.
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


def _tidy(module: Any) -> None:
    """Clear away the two thirds of Numba's instructions that only move values about."""
    passes = binding.create_new_module_pass_manager()
    passes.add_sroa_pass()
    passes.add_instruction_combine_pass()
    passes.add_simplify_cfg_pass()
    passes.run(module, _pass_builder())


def _inline_rules(module: Any) -> None:
    """Numba optimises only twice after this. Each step helps it to find the known config fields."""
    passes = binding.create_new_module_pass_manager()
    passes.add_ipsccp_pass()  # Hands constants to rules, and finds that most cannot raise.
    passes.add_dead_arg_elimination_pass()
    passes.run(module, _pass_builder())

    for function in module.functions:
        if function.linkage == binding.Linkage.internal:
            builder = _pass_builder()
            builder.getFunctionPassManager().run(function, builder)  # Unrolls constant loops.

    passes = binding.create_new_module_pass_manager()
    passes.add_always_inliner_pass()
    passes.add_global_dead_code_eliminate_pass()
    passes.run(module, _pass_builder())
    _tidy(module)

    passes = binding.create_new_module_pass_manager()
    passes.add_post_order_function_attributes_pass()  # Finds that `config` is only read.
    passes.run(module, _pass_builder())


def _pass_builder() -> Any:
    return binding.create_pass_builder(_machine(), binding.PipelineTuningOptions(speed_level=1))


@functools.cache
def _machine() -> Any:
    return binding.Target.from_triple(binding.get_process_triple()).create_target_machine()


class KernelCompiler(Compiler):  # type: ignore[misc]
    """A `pipeline_class` for `numba.njit`. Its subclasses are for the functions that it calls."""

    library_class = _KernelLibrary

    def compile_extra(self, function: Any) -> Any:
        state = self.state
        state.library = self.library_class(state.targetctx.codegen(), function.__qualname__)
        state.library.enable_object_caching()
        # Numba compiles a rule again for each caller whose flags differ, so all show a rule's.
        self.own_flags, shown = state.flags, state.flags.copy()
        shown.forceinline = shown.no_cpython_wrapper = shown.no_cfunc_wrapper = True
        shown.noalias = shown.release_gil = False
        state.flags = shown
        with remembering_signatures(can_allocate=shown.nrt):
            return super().compile_extra(function)

    def define_pipelines(self) -> Any:
        """Numba calls this once it has noted the flags that callees see."""
        state = self.state
        state.flags = self.own_flags
        (pipeline,) = super().define_pipelines()
        drop_needless_passes(pipeline, state.func_id.code, can_allocate=state.flags.nrt)
        return [pipeline]


class RuleCompiler(KernelCompiler):
    library_class = _RuleLibrary


class RoutineCompiler(RuleCompiler):
    def compile_extra(self, function: Any) -> Any:
        self.state.flags.noalias = True  # Keeps `config` in registers while a state is written.
        return super().compile_extra(function)
