"""Calls of the C library that follow one another with no Python between them.

A child's end sends SIGCHLD, and `os.wait` finds it. Neither holds for one that `clone` makes with
no exit signal, as long as it runs no program. Such a child is a go-between: it starts a process and
exits, and the system adopts the orphan. It borrows our memory while the calling thread waits, and
so may run no Python. Its calls are chained with `makecontext`.
"""

import ctypes
from collections.abc import Sequence
from typing import Any

from runner.hidden.libc import libc_with_gil
from runner.hidden.threads import signals_blocked

BORROWING_MEMORY = 0x100 | 0x4000
"""`CLONE_VM` and `CLONE_VFORK`, with no exit signal."""
WAIT_FOR_CLONES = 0x40000000
_STACK_BYTES = 2**16


class UContext(ctypes.Structure):
    """A `ucontext_t`, with room for any processor's registers, followed by its stack."""

    _fields_ = (
        ("flags", ctypes.c_ulong),
        ("successor", ctypes.c_void_p),
        ("stack_base", ctypes.c_void_p),
        ("stack_flags", ctypes.c_int),
        ("stack_size", ctypes.c_size_t),
        ("registers", ctypes.c_char * 2**13),
        ("stack", ctypes.c_char * _STACK_BYTES),
    )

    @property
    def stack_top(self) -> int:
        return ctypes.addressof(self) + UContext.stack.offset + _STACK_BYTES - 64


def chained(function: Any, arguments: Sequence[object], then: UContext | None) -> UContext:
    """A call for `setcontext` to make. Signals are blocked, since it must run no handler."""
    context = UContext()
    with signals_blocked():
        libc_with_gil.getcontext(ctypes.byref(context))
    context.successor = then and ctypes.addressof(then)
    context.stack_base = ctypes.addressof(context) + UContext.stack.offset
    context.stack_size = _STACK_BYTES
    libc_with_gil.makecontext(ctypes.byref(context), function, len(arguments), *arguments)
    return context
