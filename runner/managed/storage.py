"""What the compiler makes, and where it is kept between runs."""

import marshal
import os
import sys
from typing import Any, NamedTuple

from runner import cache
from runner.kernels.host import toolchain

_PROGRAMS, _RUNTIMES, _TEXTS = "programs", "runtime", "texts"
_PACKAGE = os.path.dirname(os.path.abspath(__file__))
_BESIDE_SOURCE = os.path.join(_PACKAGE, "__pycache__")
"""The runtime depends on no script, so it is kept as bytecode is, where that can be done."""

Key = tuple[str, ...]
"""Names a function or a class in a way that holds from one run to the next."""


class RuntimeBuild(NamedTuple):
    object_code: bytes
    prelude: bytes
    """The bitcode of the routines that programs copy."""


class ProgramWord(NamedTuple):
    """One of the values that a program reaches by position."""

    sort: str
    """One of "constant", "global", "local", "cell", "frozen", "note" and "result"."""
    name: Any = None
    namespace: str = ""
    assumed: Any = None
    """The token of the value that the code was made for."""


class FunctionEntry(NamedTuple):
    key: Key
    shape: tuple[int, ...]
    """The fields of the runtime's `Code` that follow its entry."""
    defaults: tuple[int, tuple[str, ...]]
    may_leave: bool
    """Whether Python can be given one that managed code has made."""


class ClassEntry(NamedTuple):
    key: Key
    head: int
    flags: int
    fields: tuple[str, ...]
    signature: str


class ManagedProgram(NamedTuple):
    """A loop's machine code, and all that it assumes. Its symbols begin with its name."""

    name: str
    object_codes: tuple[bytes, ...]
    """A second one has the functions that are not optimised."""
    words: tuple[ProgramWord, ...]
    names: tuple[str, ...]
    functions: tuple[FunctionEntry, ...]
    classes: tuple[ClassEntry, ...]
    class_variables: frozenset[str]
    """The attributes of classes that it may assign."""
    knows_all_names: bool
    leans_on_python: bool
    """Whether it leaves a library's work to CPython, which workers could share."""
    has_batches: bool
    constructs: tuple[str, ...]
    """What it halts at, by the halt's detail."""
    blocked: frozenset[int]
    """The rounds of a main block that are sure to halt."""


def _runtime_key() -> str:
    translator = ("builder.py", "routines.py", "translator.py", "machine_code.py")
    stamps = cache.stamps_in(_PACKAGE)
    own = (s for s in stamps if "/runtime/" in s or any(f"/{name} " in s for name in translator))
    return cache.digest(*sorted(own), toolchain(), sys.version)


def stored_runtime() -> RuntimeBuild | None:
    key = _runtime_key()
    data = cache.fetch(_RUNTIMES, key, _BESIDE_SOURCE) or cache.fetch(_RUNTIMES, key)
    return RuntimeBuild(*marshal.loads(data)) if data else None


def keep_runtime(build: RuntimeBuild) -> None:
    for folder in (_BESIDE_SOURCE, cache.FOLDER):
        if stored_runtime() is None:
            cache.keep(_RUNTIMES, _runtime_key(), marshal.dumps(tuple(build)), folder)


def stored_program(key: str) -> ManagedProgram | None:
    if (data := cache.fetch(_PROGRAMS, key)) is None:
        return None
    program = ManagedProgram(*marshal.loads(data))
    return program._replace(
        words=tuple(map(ProgramWord._make, program.words)),
        functions=tuple(map(FunctionEntry._make, program.functions)),
        classes=tuple(map(ClassEntry._make, program.classes)),
    )


def keep_program(key: str, program: ManagedProgram) -> None:
    cache.keep(_PROGRAMS, key, marshal.dumps(tuple(map(_plain, program))))


def stored_text(name: str) -> str | None:
    """LLVM's text of a program that is not all optimised."""
    data = cache.fetch(_TEXTS, cache.digest(name))
    return data.decode() if data else None


def keep_text(name: str, text: str) -> None:
    cache.keep(_TEXTS, cache.digest(name), text.encode())


def _plain(part: Any) -> Any:
    is_table = type(part) is tuple and part and isinstance(part[0], tuple)
    return tuple(map(tuple, part)) if is_table else part
