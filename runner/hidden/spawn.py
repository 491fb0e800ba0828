"""Starts a program that is no child of this process, without copying this process's memory."""

import ctypes
import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack

from runner.hidden.contexts import BORROWING_MEMORY, WAIT_FOR_CLONES, UContext, chained
from runner.hidden.libc import Opaque, all_signals, checked, libc, libc_with_gil
from runner.hidden.threads import signals_blocked

_SETSIGDEF, _SETSIGMASK, _SETSID = 0x04, 0x08, 0x80


def spawn_orphan(command: Sequence[str], environment: Mapping[str, str]) -> int:
    """Returns its pid. It has its own session, default signals, and none of our descriptors."""
    pid = ctypes.c_int()
    words, variables = _strings(command), _strings(map("=".join, environment.items()))
    program = ctypes.c_char_p(os.fsencode(command[0]))
    with ExitStack() as cleanup:
        actions, attributes = _file_actions(cleanup), _attributes()
        arguments = ctypes.byref(pid), program, actions, attributes, words, variables
        leave = chained(libc._exit, [0], then=None)
        spawn = chained(libc.posix_spawn, arguments, then=leave)
        room = UContext()
        top, flags = ctypes.c_void_p(room.stack_top), BORROWING_MEMORY
        with signals_blocked():
            go_between = checked(libc.clone(libc.setcontext, top, flags, ctypes.byref(spawn)))
            os.waitpid(go_between, WAIT_FOR_CLONES)
    if not pid.value:
        raise OSError(f"cannot start {command[0]}")
    return pid.value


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
