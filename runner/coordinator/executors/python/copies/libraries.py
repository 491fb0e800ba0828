"""The libraries that a copy refers to by name, and what must be the same of them where it goes."""

import locale
import sys
import time
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property, reduce
from importlib import import_module
from types import ModuleType
from typing import Any

from runner.purity import Reach
from runner.purity.native_threads import blas_kernels, thread_counts
from runner.purity.packages import Standing, package_of

_SCALARS = (str, bytes, int, float, complex, bool, type(None))
_NUMPY_CORE = "numpy._core._multiarray_umath"
_DEEPEST = 3

Variable = tuple[str, str, bool]
"""A module, a name in it, and whether the attributes of the value count."""


class Libraries:
    """The modules that are imported at the other end. All others travel by value."""

    def __init__(self, reach: Reach) -> None:
        self._reach = reach
        loaded = [pair for pair in list(sys.modules.items()) if isinstance(pair[1], ModuleType)]
        self.modules = {
            name: module
            for name, module in loaded
            if self.has(name) and reach.packages.standing(name) is not Standing.RUNNER
        }
        self._used = {
            (namespace.name, name)
            for namespace in reach.walk.namespaces.values()
            if namespace.name in self.modules
            for name in namespace.followed & vars(self.modules[namespace.name]).keys()
        }

    def has(self, module: object) -> bool:
        return self._reach.packages.standing(module) not in (Standing.USER, Standing.LIBRARY)

    def to_import(self) -> list[str]:
        """Arrow too, which pandas loads bit by bit, and which a round could not import."""
        loaded = list(sys.modules) if "pandas" in self.modules else []
        return [*self.modules, *(name for name in loaded if package_of(name) == "pyarrow")]

    def is_found_by_name(self, code: Any) -> bool:
        """Of a function or a class."""
        with suppress(LookupError, AttributeError, TypeError):
            module, path = sys.modules[code.__module__], code.__qualname__.split(".")
            return self.has(code.__module__) and reduce(getattr, path, module) is code
        return False

    def variable_holding(self, value: object) -> tuple[str, str] | None:
        if found := self._holders.get(id(value)):
            self._used.add(found)
        return found

    def used_variables(self) -> list[Variable]:
        """The script may have assigned them. The state of a checked module is looked into."""
        standing = self._reach.packages.standing
        return [(module, name, standing(module).is_checked) for module, name in sorted(self._used)]

    @cached_property
    def _holders(self) -> dict[int, tuple[str, str]]:
        """The module with the shortest name stands for all that hold an object."""
        return {
            id(value): (module, name)
            for module in sorted(self.modules, key=lambda name: (len(name), name), reverse=True)
            for name, value in list(vars(self.modules[module]).items())
            if type(name) is str and not name.startswith("__")
        }


def import_all(modules: Iterable[str]) -> None:
    """One that fails and is needed shows in `traits`, or when the copy is loaded."""
    for name in modules:
        with suppress(Exception):
            import_module(name)


def numpy_pins() -> dict[str, str]:
    """The variables with which NumPy runs the same code on a wider processor."""
    if _NUMPY_CORE not in sys.modules:
        return {}
    kernels = set(blas_kernels().values())
    return {
        "NPY_ENABLE_CPU_FEATURES": "",
        "NPY_DISABLE_CPU_FEATURES": " ".join(_vector_sets(are_used=False)),
        **({"OPENBLAS_CORETYPE": kernels.pop()} if len(kernels) == 1 else {}),
    }


def traits(packages: Iterable[str], variables: Iterable[Variable]) -> dict[str, str]:
    """What decides the results of these libraries in this process."""
    found = {
        "version of Python": "{}.{}.{}".format(*sys.version_info),
        "hash of a text": str(hash("text")),
        "encoding": f"{locale.getencoding()} {sys.getfilesystemencoding()} {sys.flags.utf8_mode}",
        "time zone": f"{time.tzname} {time.timezone}",
    }
    for package in packages:
        version = getattr(sys.modules.get(package), "__dict__", {}).get("__version__")
        found[f"version of {package}"] = str(version)
    if "numpy" in packages and _NUMPY_CORE in sys.modules:
        found["vector set of NumPy"] = " ".join(_vector_sets(are_used=True))
    found |= {f"kernel of {library}": kernel for library, kernel in blas_kernels().items()}
    found |= {f"thread count of {name}": str(n) for (name, _), n in thread_counts().items()}
    for module, name, is_deep in variables:
        value = getattr(sys.modules.get(module), name, NotImplemented)
        if module != "sys" or type(value) in _SCALARS:
            found[f"`{module}.{name}`"] = _described(value, _DEEPEST if is_deep else 1)
    return found


def _vector_sets(*, are_used: bool) -> list[str]:
    core = sys.modules[_NUMPY_CORE]
    return [name for name in core.__cpu_dispatch__ if core.__cpu_features__[name] == are_used]


def _described(value: Any, depth: int) -> str:
    cls = type(value)
    if cls in _SCALARS:
        return repr(value)
    if issubclass(cls, type):
        return f"{value.__module__}.{value.__qualname__}"
    if code := cls.__name__ == "function" and value.__code__:
        return f"{value.__globals__.get('__name__')}.{code.co_qualname}"
    if cls.__name__ in ("builtin_function_or_method", "ufunc"):
        return str(value.__name__)
    parts: list[object] = []
    if cls is dict:
        parts = [*value, *value.values()]
    elif cls in (list, tuple):
        parts = list(value)
    elif depth > 1 and cls is not ModuleType:
        parts = list(getattr(value, "__dict__", {}).values())
    if not depth or (depth == 1 and any(type(part) not in _SCALARS for part in parts)):
        return cls.__name__
    return f"{cls.__name__}({', '.join(_described(part, depth - 1) for part in parts)})"
