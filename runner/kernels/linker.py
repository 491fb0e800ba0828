"""LLVM's linker and its view of the processor, called straight in llvmlite's shared library.

That is all that a run with cached kernels needs of LLVM, and `llvmlite.binding` takes several times
as long to import as the library does to load. The calls hold the GIL.
"""

import os
from ctypes import PyDLL, byref, c_char_p, c_size_t, c_uint, c_uint64, c_void_p
from functools import cache
from typing import Any

from runner.isolation import unseen

_NO_OPTIMISATION = 0


@cache
def _library() -> PyDLL:
    with unseen():
        import llvmlite.utils

    folder = os.path.dirname(llvmlite.__file__)
    return PyDLL(os.path.join(folder, "binding", llvmlite.utils.get_library_name()))


def _call(name: str, *arguments: object, returns: Any = c_void_p) -> Any:
    function = _library()[f"LLVMPY_{name}"]
    function.restype = returns
    result = function(*arguments)
    return c_void_p(result) if returns is c_void_p else result


def _text(name: str) -> bytes:
    _call(name, byref(text := c_char_p()), returns=None)
    return text.value or b""


def cpu_name() -> str:
    return _text("GetHostCPUName").decode()


def cpu_features() -> str:
    """In the order of their names, as llvmlite gives them."""
    features = _text("GetHostCPUFeatures").decode().split(",")
    return ",".join(sorted(features, key=lambda feature: feature[1:]))


@cache
def llvm_build() -> str:
    """LLVM's version, and the kind of system that it writes code for."""
    return f"{_call('GetVersionInfo', returns=c_uint)} {_text('GetProcessTriple')!r}"


class Linker:
    """What it has loaded stays in memory for the life of the process."""

    def __init__(self) -> None:
        _call("InitializeNativeTarget", returns=None)
        _call("InitializeNativeAsmPrinter", returns=None)
        triple, error = _text("GetProcessTriple"), c_char_p()
        target = _call("GetTargetFromTriple", triple, byref(error))
        options = _NO_OPTIMISATION, b"default", b"jitdefault", False, False, b""
        machine = _call("CreateTargetMachine", target, triple, b"", b"", *options)
        module = _call("ParseAssembly", _call("ContextCreate"), b"", byref(error))
        # True asks for llvmlite's allocator. LLVM's may put an object's sections too far apart.
        self._engine = _call("CreateMCJITCompiler", module, machine, True, byref(error))
        if not self._engine:
            raise RuntimeError(f"LLVM cannot load machine code here: {error.value!r}")

    def load(self, *object_codes: bytes) -> None:
        """They may refer to each other."""
        for code in object_codes:
            file = _call("CreateObjectFile", code, c_size_t(len(code)))
            _call("MCJITAddObjectFile", self._engine, file, returns=None)
        _call("FinalizeObject", self._engine, returns=None)

    def address_of(self, symbol: str) -> int:
        return int(_call("GetFunctionAddress", self._engine, symbol.encode(), returns=c_uint64))
