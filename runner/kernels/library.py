"""A unit's kernels, ready to call: from memory, from the cache, or from the compiler process."""

import _thread
import atexit
import ctypes
import os
import pickle
import queue
import subprocess
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import Any

import llvmlite.binding as llvm

from runner.ir.plan import Unit
from runner.isolation import clean_environment
from runner.kernels import cache
from runner.kernels.compiler import Request
from runner.kernels.host import key_of
from runner.kernels.programs import module_text, symbol

Kernel = Callable[[int, int], int]
"""Takes the addresses of the heap and of the frame, and runs without the GIL."""
Kernels = dict[str, Kernel]
_SIGNATURE = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_void_p, ctypes.c_void_p)


class CompilerError(Exception):
    pass


def _send(compiler: Any, request: Request) -> None:
    pickle.dump(request, compiler.stdin)
    compiler.stdin.flush()


class Library:
    def __init__(self) -> None:
        llvm.initialize_native_target()
        llvm.initialize_native_asmprinter()
        machine = llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine()
        self._engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), machine)
        self._lock = threading.Lock()
        self._known: dict[str, Future[Kernels]] = {}
        self._wanted: queue.SimpleQueue[tuple[str, Unit, str]] = queue.SimpleQueue()
        self._compiler: subprocess.Popen[bytes] | None = None
        self._serving = self._is_asked = False
        self._owner = os.getpid()
        atexit.register(self._leave)

    @property
    def is_compiling(self) -> bool:
        return not all(future.done() for future in list(self._known.values()))

    def kernels(self, unit: Unit) -> Future[Kernels]:
        key = key_of(unit.text)
        with self._lock:
            if key not in self._known:
                future: Future[Kernels] = Future()
                if code := cache.fetch(cache.file_of(key)):
                    future.set_result(self._load(key, unit, code))
                else:
                    self._start()
                    self._wanted.put((key, unit, module_text(unit, key)))
                self._known[key] = future
            return self._known[key]

    def _start(self) -> None:
        if self._compiler is None:
            self._compiler = subprocess.Popen(
                [sys.executable, "-P", "-m", "runner.kernels.compiler"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                env={**clean_environment(), "OPENBLAS_NUM_THREADS": "1"},
                start_new_session=True,
            )
        if not self._serving:
            self._serving = True
            _thread.start_new_thread(self._serve, ())

    def _serve(self) -> None:
        while True:
            key, unit, text = self._wanted.get()
            answer = self._ask(key, text)
            with self._lock:
                if isinstance(answer, bytes):
                    self._known[key].set_result(self._load(key, unit, answer))
                else:
                    self._known[key].set_exception(CompilerError(answer))

    def _ask(self, key: str, text: str) -> bytes | str:
        try:
            self._start()
            compiler: Any = self._compiler
            _send(compiler, (cache.file_of(key), text))
            self._is_asked = True
            answer: bytes | str = pickle.load(compiler.stdout)
        except (OSError, EOFError, ValueError, pickle.UnpicklingError):
            self._stop()
            return "the compiler process ended"
        finally:
            self._is_asked = False
        return answer

    def _load(self, key: str, unit: Unit, code: bytes) -> Kernels:
        self._engine.add_object_file(llvm.ObjectFileRef.from_data(code))
        self._engine.finalize_object()
        address = self._engine.get_function_address
        return {p.name: _SIGNATURE(address(symbol(key, p.name))) for p in unit.programs}

    def _leave(self) -> None:
        """A script that outruns its compilation would do so every time, so that is left to end."""
        interrupted = getattr(sys, "last_type", None) is KeyboardInterrupt
        if self._is_asked and self._compiler and not interrupted and os.getpid() == self._owner:
            with suppress(OSError, ValueError):
                _send(self._compiler, None)
        else:
            self._stop()

    def _stop(self) -> None:
        compiler, self._compiler = self._compiler, None
        if compiler and os.getpid() == self._owner:
            with suppress(OSError), compiler:
                compiler.kill()


LIBRARY = Library()
"""Machine code stays loaded for the life of the process."""
