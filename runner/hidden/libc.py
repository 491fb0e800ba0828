"""The C library, for what `os` and `signal` do not offer. Layouts are those of 64-bit Linux."""

import ctypes
import os

libc = ctypes.CDLL(None, use_errno=True)
libc_with_gil = ctypes.PyDLL(None)
"""For calls that never wait. To win the GIL back from a busy script takes milliseconds."""

Opaque = ctypes.c_uint64 * 64
"""Room for any small structure that only the library looks into, such as a `sigset_t`."""


def checked(result: int) -> int:
    """The result of a call through `libc` that gives -1 and sets `errno` when it fails."""
    if result == -1:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def all_signals() -> "ctypes.Array[ctypes.c_uint64]":
    libc_with_gil.sigfillset(signals := Opaque())
    return signals
