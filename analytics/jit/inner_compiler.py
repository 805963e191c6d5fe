"""The compiler of functions that only kernels call.

numba optimizes each function together with a copy of all its callees, and generates machine code for the whole, so a
callee is processed again at every call level. Here an inner function stays LLVM IR until a kernel links it in.
"""

from types import SimpleNamespace
from typing import Any

from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class _LinkOnlyLibrary(JITCodeLibrary):
    @property
    def codegen(self) -> Any:
        """The library is never loaded, so it has no global variable to receive the function's environment."""
        return SimpleNamespace(set_env=lambda name, environment: None)

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _UnoptimizedLibrary(_LinkOnlyLibrary):
    def _optimize_final_module(self) -> None:
        pass


class InnerCompiler(Compiler):
    def compile_extra(self, function: Any) -> Any:
        # Inner loops are optimized before they are inlined too; without that, growing a tree takes a third longer.
        library_class = _LinkOnlyLibrary if self.state.flags.forceinline else _UnoptimizedLibrary
        self.state.library = library_class(self.state.targetctx.codegen(), function.__qualname__)
        return super().compile_extra(function)
