"""Kernels, ready to call: from memory, from the cache, or from the compiler process."""

import atexit
import ctypes
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import NamedTuple

import llvmlite.binding as llvm

from runner.hidden.processes import HiddenProcess
from runner.hidden.status import FROZEN_SECONDS, FreezeWatch
from runner.hidden.threads import HiddenThread, resume_threads
from runner.ir.plan import KernelSet
from runner.isolation import clean_environment
from runner.kernels import cache
from runner.kernels.compiler import Answer, Request
from runner.kernels.host import key_of
from runner.kernels.programs import module_text, symbol

Kernel = Callable[[int, int], int]
"""Takes the addresses of the heap and of the frame, and runs without the GIL."""
Kernels = dict[str, Kernel]
_SIGNATURE = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_void_p, ctypes.c_void_p)
_HANDOVER_SECONDS = 1


class CompilerError(Exception):
    pass


class _Compilation(Future[Kernels]):
    """The script may have forked since it was asked for, which ends the thread that awaits it."""

    def done(self) -> bool:
        resume_threads()
        return super().done()

    def result(self, timeout: float | None = None) -> Kernels:
        resume_threads()
        return super().result(timeout)


class _Wanted(NamedTuple):
    key: str
    kernel_set: KernelSet
    request: Request


class Library:
    def __init__(self) -> None:
        llvm.initialize_native_target()
        llvm.initialize_native_asmprinter()
        machine = llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine()
        self._engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), machine)
        self._lock = threading.Lock()
        self._known: dict[str, Future[Kernels]] = {}
        self._wanted: deque[_Wanted] = deque()
        """What the compiler has yet to answer, in order. A thread listens while there is any."""
        self._compiler: HiddenProcess[Request, Answer] | None = None
        atexit.register(self._leave)
        os.register_at_fork(after_in_child=self._disown)

    @property
    def is_compiling(self) -> bool:
        return not all(future.done() for future in list(self._known.values()))

    def kernels(self, kernel_set: KernelSet) -> Future[Kernels]:
        key = key_of(kernel_set.text)
        with self._lock:
            if key not in self._known:
                future = _Compilation()
                if code := cache.fetch(cache.file_of(key)):
                    future.set_result(self._load(key, kernel_set, code))
                else:
                    self._ask(
                        _Wanted(key, kernel_set, (cache.file_of(key), module_text(kernel_set, key)))
                    )
                self._known[key] = future
            return self._known[key]

    def _ask(self, wanted: _Wanted) -> None:
        compiler = self._started_compiler()
        if not self._wanted:
            HiddenThread(self._listen)
        self._wanted.append(wanted)
        compiler.channel.send(wanted.request)

    def _started_compiler(self) -> HiddenProcess[Request, Answer]:
        if self._compiler is None:
            environment = {**clean_environment(), "OPENBLAS_NUM_THREADS": "1"}
            self._compiler = HiddenProcess("runner.kernels.compiler", environment)
            self._watch = FreezeWatch(self._compiler.pid)
            for wanted in self._wanted:
                self._compiler.channel.send(wanted.request)
        return self._compiler

    def _listen(self) -> bool:
        answers = self._receive()
        with self._lock:
            if answers and self._wanted:
                (key, kernel_set, _), [answer] = self._wanted.popleft(), answers
                if isinstance(answer, bytes):
                    self._known[key].set_result(self._load(key, kernel_set, answer))
                else:
                    self._known[key].set_exception(CompilerError(answer))
            return bool(self._wanted)

    def _receive(self) -> list[Answer]:
        try:
            with self._lock:
                if not self._wanted:
                    return []
                channel = self._started_compiler().channel
            if channel.silence > FROZEN_SECONDS:
                channel.silence = 0
                if self._watch.is_frozen():
                    self._stop()
                    return ["the compiler process was frozen"]
            return channel.receive()
        except (OSError, EOFError):
            self._stop()
            return ["the compiler process ended"]

    def _load(self, key: str, kernel_set: KernelSet, code: bytes) -> Kernels:
        self._engine.add_object_file(llvm.ObjectFileRef.from_data(code))
        self._engine.finalize_object()
        address = self._engine.get_function_address
        return {p.name: _SIGNATURE(address(symbol(key, p.name))) for p in kernel_set.programs}

    def _leave(self) -> None:
        """A script that outruns its compilation would do so every time, so that is left to end."""
        interrupted = getattr(sys, "last_type", None) is KeyboardInterrupt
        wanted, compiler = self._wanted, self._compiler
        self._wanted = deque()  # or the listener would start another compiler for them
        if wanted and compiler and not interrupted:
            with suppress(RuntimeError):  # Python may refuse to start a thread by now.
                compiler.channel.send(None)
                if compiler.channel.flush(_HANDOVER_SECONDS):
                    return
        self._stop()

    def _stop(self) -> None:
        compiler, self._compiler = self._compiler, None
        if compiler:
            compiler.channel.hang_up()
            compiler.send_signal(signal.SIGKILL)

    def _disown(self) -> None:
        """A fork starts a compiler of its own, if it needs one."""
        self._compiler, self._lock = None, threading.Lock()


LIBRARY = Library()
"""Machine code stays loaded for the life of the process."""
