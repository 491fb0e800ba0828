"""Kernels, ready to call: from memory, from the cache, or from a compilation.

LLVM runs in a fork, so that the script goes on meanwhile and survives a crash of the compiler.
"""

import ctypes
import os
from _thread import RLock
from functools import cached_property, partial
from typing import TYPE_CHECKING

from runner import cache
from runner.ir.plan import KernelSet
from runner.isolation import deeper, unseen
from runner.kernels.convention import Kernels, symbol
from runner.kernels.host import toolchain
from runner.kernels.linker import Linker

if TYPE_CHECKING:
    from runner.hidden.jobs import SideJob

_KIND = "kernels"
_SIGNATURE = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_void_p, ctypes.c_void_p)
_POLL_SECONDS = 0.05


class CompilerError(Exception):
    pass


def key_of(kernel_set: KernelSet) -> str:
    return cache.digest(cache.runner_stamp(), toolchain(), kernel_set.digest)


def compile_here(kernel_set: KernelSet) -> bytes:
    """The object code, which is made in this process and cached unless the cache has it."""
    key = key_of(kernel_set)
    if (code := cache.fetch(_KIND, key)) is None:
        with deeper(), unseen():
            from runner.kernels.codegen import object_code

            code = object_code(kernel_set, key)
        cache.keep(_KIND, key, code)
    return code


class Compilation:
    """The kernels of one set, which may still be on their way."""

    def __init__(self, library: "Library", kernel_set: KernelSet, *, here: bool) -> None:
        self._library = library
        self._kernel_set = kernel_set
        self._outcome: Kernels | str | None = None
        self._job: SideJob[bytes] | None = None
        self._start(here=here)

    def wait(self, seconds: float = 0.0) -> bool:
        """Wait for up to about `seconds`, and return whether `result` would answer at once."""
        if self._outcome is None:
            with self._library.lock:
                if self._outcome is None and self._starter != os.getpid():
                    self._start(here=False)  # A fork cannot hear from its parent's job.
                if self._job and self._job.wait(seconds):
                    self._collect(self._job)
        return self._outcome is not None

    @property
    def is_usable(self) -> bool:
        """Whether the kernels have come, and the compiler has not failed."""
        return self.wait() and isinstance(self._outcome, dict)

    def result(self) -> Kernels:
        """Wait for the kernels. Raises CompilerError if there are none."""
        while not self.wait(_POLL_SECONDS):
            pass
        if not isinstance(self._outcome, dict):
            raise CompilerError(self._outcome)
        return self._outcome

    def _start(self, *, here: bool) -> None:
        self._starter, self._job, kernel_set = os.getpid(), None, self._kernel_set
        if code := compile_here(kernel_set) if here else cache.fetch(_KIND, key_of(kernel_set)):
            self._outcome = self._library.load(kernel_set, code)
            return
        with unseen():
            from runner.hidden.jobs import SideJob

        self._job = SideJob(partial(compile_here, kernel_set))

    def _collect(self, job: "SideJob[bytes]") -> None:
        from runner.hidden.jobs import JobFailed

        try:
            self._outcome = self._library.load(self._kernel_set, job.result())
        except JobFailed as failure:
            self._outcome = f"the compiler failed: {str(failure).strip().splitlines()[-1]}"
        self._job = None


class Library:
    def __init__(self) -> None:
        self.lock = RLock()
        self._known: dict[str, Compilation] = {}
        os.register_at_fork(after_in_child=self._renew_lock)

    @property
    def is_compiling(self) -> bool:
        return not all(compilation.wait() for compilation in list(self._known.values()))

    def kernels(self, kernel_set: KernelSet, *, here: bool = False) -> Compilation:
        """`here` compiles in this process before it returns, as suits a worker of a cluster."""
        with self.lock:
            if kernel_set.digest not in self._known:
                self._known[kernel_set.digest] = Compilation(self, kernel_set, here=here)
            return self._known[kernel_set.digest]

    def load(self, kernel_set: KernelSet, code: bytes) -> Kernels:
        self._linker.load(code)
        key, address = key_of(kernel_set), self._linker.address_of
        return {name: _SIGNATURE(address(symbol(key, name))) for name in kernel_set.widths}

    @cached_property
    def _linker(self) -> Linker:
        return Linker()

    def _renew_lock(self) -> None:
        self.lock = RLock()


LIBRARY = Library()
"""Machine code stays loaded for the life of the process."""
