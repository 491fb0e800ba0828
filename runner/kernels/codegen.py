"""LLVM IR in, object code out, through numba's code generator. Only the compiler imports this."""

import os

os.environ["NUMBA_OPT"] = "2"

import llvmlite.binding as llvm
from numba.core.codegen import JITCodeLibrary, JITCPUCodegen
from numba.core.compiler_lock import global_compiler_lock


class _Library(JITCodeLibrary):  # type: ignore[misc]
    def _optimize_final_module(self) -> None:
        """Each function has been optimised by now. Kernels are inlined and vectorised as they are
        written, so going over the whole module again would only double the wait."""


_CODEGEN = JITCPUCodegen("runner")


def object_code(text: str) -> bytes:
    """Raises RuntimeError if LLVM refuses the text."""
    module = llvm.parse_assembly(text)
    module.triple = llvm.get_process_triple()
    module.verify()
    library = _Library(_CODEGEN, "kernels")
    library.enable_object_caching()
    with global_compiler_lock:
        library.add_llvm_module(module)
        library.finalize()
    return bytes(library.serialize_using_object_code()[2][0])
