"""How much deeper the running thread may call."""

import _thread
import ctypes
import os
import resource
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

from runner.cpython.support import untested

THREAD_STACK = 8 * 2**20
"""The bytes of native stack that runner gives its own threads."""
KERNEL_STACK = 2 * 2**20
"""The bytes of native stack that a kernel's calls may take."""
_OWN_CALLS = 24


def remaining_calls() -> ctypes.c_int:
    """The interpreter's own count of the calls that this thread may still nest."""
    # Soon after its three opening pointers, a `PyThreadState` has two ints side by side: the calls
    # that remain, and the limit. Their offset differs between versions.
    thread_state = ctypes.PYFUNCTYPE(ctypes.c_void_p)(("PyThreadState_Get", ctypes.pythonapi))
    fields = (ctypes.c_int * 16).from_address(thread_state())
    position = list(fields).index(sys.getrecursionlimit(), 6) - 1
    return ctypes.c_int.from_buffer(fields, position * ctypes.sizeof(ctypes.c_int))


class _ThisThread(_thread._local):
    def __init__(self) -> None:
        self.remaining = ctypes.c_int() if untested() else remaining_calls()
        self.stack_end = 0


_this_thread = _ThisThread()


def is_near_limit() -> bool:
    """Whether runner's own calls might raise a RecursionError that the script would not."""
    return _this_thread.remaining.value < _OWN_CALLS


def has_room_for_an_executor() -> bool:
    return _this_thread.remaining.value > 4 * _OWN_CALLS


def depth_forgotten(*, through_exec: bool) -> AbstractContextManager[None]:
    """Let the code that the caller runs next recurse as if nothing were beneath it.

    A higher limit would not do: the script can read it and set it, and all threads share it.
    """
    if untested():
        return nullcontext()
    with_this_call = sys.getrecursionlimit() - remaining_calls().value
    # Before 3.12 the call of `exec` counts, as this one does.
    return _calls_granted(with_this_call - 1 + (through_exec and sys.version_info < (3, 12)))


@contextmanager
def _calls_granted(depth: int) -> Iterator[None]:
    remaining = remaining_calls()
    remaining.value += depth
    try:
        yield
    finally:
        remaining.value -= depth


def has_stack_for_kernels() -> bool:
    """Only the main thread's stack has a size that can be asked for."""
    size, _ = resource.getrlimit(resource.RLIMIT_STACK)
    is_main = _thread.get_native_id() == os.getpid()
    return is_main and (size == resource.RLIM_INFINITY or size >= 2 * KERNEL_STACK)


def stack_end() -> int:
    """The lowest address of this thread's stack."""
    if not _this_thread.stack_end:
        libc, attributes = ctypes.PyDLL(None), ctypes.create_string_buffer(256)
        end, size = ctypes.c_size_t(), ctypes.c_size_t()
        libc.pthread_getattr_np(ctypes.c_size_t(_thread.get_ident()), attributes)
        libc.pthread_attr_getstack(attributes, ctypes.byref(end), ctypes.byref(size))
        libc.pthread_attr_destroy(attributes)
        _this_thread.stack_end = end.value
    return _this_thread.stack_end
