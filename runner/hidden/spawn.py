"""Starts a program that is no child of this process, without copying this process's memory.

A child's end sends SIGCHLD, and `os.wait` finds it. Neither holds for one that `clone` makes with
no exit signal, but only until it runs a program. So such a child is a go-between: it spawns the
program and exits, and the system adopts the orphan. It borrows our memory while the calling thread
waits, and so may run no Python. Its two calls of the C library are chained with `makecontext`.
"""

import ctypes
import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from typing import Any

from runner.hidden.libc import Opaque, all_signals, checked, libc, libc_with_gil
from runner.hidden.threads import signals_blocked

_CLONE_VM, _CLONE_VFORK, _WAIT_FOR_CLONES = 0x100, 0x4000, 0x40000000
_SETSIGDEF, _SETSIGMASK, _SETSID = 0x04, 0x08, 0x80
_STACK_BYTES = 2**16


class _Context(ctypes.Structure):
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


def spawn_orphan(command: Sequence[str], environment: Mapping[str, str]) -> int:
    """Returns its pid. It has its own session, default signals, and none of our descriptors."""
    pid = ctypes.c_int()
    words, variables = _strings(command), _strings(map("=".join, environment.items()))
    program = ctypes.c_char_p(os.fsencode(command[0]))
    with ExitStack() as cleanup:
        actions, attributes = _file_actions(cleanup), _attributes()
        arguments = ctypes.byref(pid), program, actions, attributes, words, variables
        leave = _call(libc._exit, [0], then=None)
        spawn = _call(libc.posix_spawn, arguments, then=leave)
        stack = ctypes.create_string_buffer(_STACK_BYTES)
        top, flags = ctypes.byref(stack, _STACK_BYTES - 64), _CLONE_VM | _CLONE_VFORK
        with signals_blocked():
            go_between = checked(libc.clone(libc.setcontext, top, flags, ctypes.byref(spawn)))
            os.waitpid(go_between, _WAIT_FOR_CLONES)
    if not pid.value:
        raise OSError(f"cannot start {command[0]}")
    return pid.value


def _call(function: Any, arguments: Sequence[object], then: _Context | None) -> _Context:
    """A call for `setcontext` to make, with all signals blocked: our handlers are not for it."""
    context = _Context()
    with signals_blocked():
        libc_with_gil.getcontext(ctypes.byref(context))
    context.successor = then and ctypes.addressof(then)
    context.stack_base = ctypes.addressof(context) + _Context.stack.offset
    context.stack_size = _STACK_BYTES
    libc_with_gil.makecontext(ctypes.byref(context), function, len(arguments), *arguments)
    return context


def _file_actions(cleanup: ExitStack) -> object:
    libc_with_gil.posix_spawn_file_actions_init(actions := Opaque())
    cleanup.callback(libc_with_gil.posix_spawn_file_actions_destroy, actions)
    for descriptor in os.listdir("/proc/self/fd"):
        libc_with_gil.posix_spawn_file_actions_addclose(actions, int(descriptor))
    for standard in range(3):
        libc_with_gil.posix_spawn_file_actions_addopen(
            actions, standard, b"/dev/null", os.O_RDWR, 0
        )
    return actions


def _attributes() -> object:
    libc_with_gil.posix_spawnattr_init(attributes := Opaque())
    libc_with_gil.posix_spawnattr_setsigdefault(attributes, all_signals())
    libc_with_gil.posix_spawnattr_setsigmask(attributes, Opaque())
    libc_with_gil.posix_spawnattr_setflags(attributes, _SETSIGDEF | _SETSIGMASK | _SETSID)
    return attributes


def _strings(texts: Iterable[str]) -> object:
    encoded = [*map(os.fsencode, texts), None]
    return (ctypes.c_char_p * len(encoded))(*encoded)
