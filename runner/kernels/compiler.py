"""The compiler process: LLVM IR in, object code out, through numba's code generator.

It is a process of its own so that the script never imports numba, runs on while a kernel is
compiled, and survives a crash of LLVM.
"""

import os
import pickle
import queue
import sys
import threading
from typing import Any

os.environ["NUMBA_OPT"] = "2"

import llvmlite.binding as llvm
from numba.core.codegen import JITCPUCodegen
from numba.core.compiler_lock import global_compiler_lock


def compiled_library(codegen: Any, text: str) -> Any:
    module = llvm.parse_assembly(text)
    module.triple = llvm.get_process_triple()
    module.verify()
    library = codegen.create_library("kernels")
    library.enable_object_caching()
    with global_compiler_lock:
        library.add_llvm_module(module)
        library.finalize()
    return library


def _listen(requests: "queue.SimpleQueue[str]") -> None:
    """Ends the process as soon as its parent has gone, even in the middle of a compilation."""
    try:
        while True:
            requests.put(pickle.load(sys.stdin.buffer))
    finally:
        os._exit(0)


def main() -> None:
    requests: queue.SimpleQueue[str] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(requests,), daemon=True).start()
    codegen = JITCPUCodegen("runner")
    while True:
        try:
            answer = compiled_library(codegen, requests.get()).serialize_using_object_code()[2][0]
        except RuntimeError as error:
            answer = str(error)
        pickle.dump(answer, sys.stdout.buffer)
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    main()
