"""The keys under which a loop's plans and refusals are stored."""

import ast
import marshal
import os
import sys
from collections import Counter, OrderedDict, defaultdict, deque
from functools import cache, lru_cache
from itertools import islice
from types import FunctionType, ModuleType
from typing import Any

from runner.cache import digest, runner_stamp
from runner.isolation import is_library
from runner.plans.requests import PlanRequest

_SIZE_CLASSES = (16, 128)
"""The numbers of rounds at which the planner chooses otherwise."""
_SEQUENCES = (list, deque, set, frozenset)
_MAPPINGS = (dict, defaultdict, Counter, OrderedDict)
_SAMPLED_DEPTH, _SAMPLED_FIELDS = 3, 8


def digest_of(data: Any) -> str:
    """Of plain data, with floats by their bits. Later versions of the format show identity too."""
    return digest(marshal.dumps(data, 2))


@lru_cache(maxsize=1024)
def syntax_digest(root: ast.AST) -> str:
    """Lines count, since a plan's messages and tallies name them."""
    nodes = [root]

    def flat(field: object) -> object:
        if isinstance(field, ast.AST):
            nodes.append(field)
            return type(field).__name__, getattr(field, "lineno", 0)
        return list(map(flat, field)) if type(field) is list else field

    fields = [[flat(getattr(node, name, None)) for name in node._fields] for node in nodes]
    return digest_of((type(root).__name__, getattr(root, "lineno", 0), fields))


def loop_key(request: PlanRequest) -> str:
    """Covers all that a plan depends on, but for the host, its hopes and the script's values."""
    loop = [syntax_digest(p) if isinstance(p, ast.AST) else _in_order(p) for p in request.loop]
    settings = request.budgeted, request.lanes, request.eager, request.most_transposed
    numpy = getattr(sys.modules.get("numpy"), "__dict__", {}).get("__version__")
    versions = runner_stamp(), sys.version, sys.flags.optimize, numpy
    return digest(ascii((loop, settings, sorted(request.passes_off), versions)))


def size_class(request: PlanRequest) -> int:
    return sum(request.rounds_left >= least for least in _SIZE_CLASSES)


def refusal_key(request: PlanRequest) -> str:
    """A refusal has no guards, so it is trusted only in a run that is much like the one it is from.

    If it is stale all the same, the loop is slow but its result is right.
    """
    types = [(name, _signature(value, _SAMPLED_DEPTH)) for name, value in request.names.items()]
    arguments = [word for word in sys.argv if type(word) is str]
    asked = sorted(map(int, request.hopes)), request.specialise
    return digest(loop_key(request), users_files(request), repr((sorted(types), arguments, asked)))


def users_files(request: PlanRequest) -> str:
    """A digest that changes when the user edits the script, or a module that it has imported."""
    modules = (module for module in list(sys.modules.values()) if type(module) is ModuleType)
    files = {file for module in modules if type(file := vars(module).get("__file__")) is str}
    own = {file for file in files if _is_users(file.rpartition(os.sep)[0])}
    return digest(*map(_stamp, sorted({*own, request.loop.file})))


@cache
def _is_users(folder: str) -> bool:
    return not (is_library(folder) or is_library(os.path.realpath(folder)))


def _stamp(file: str) -> str:
    try:
        status = os.stat(file)
    except (OSError, ValueError):
        return file
    return f"{file} {status.st_size} {status.st_mtime_ns}"


def _in_order(part: object) -> object:
    return sorted(part) if isinstance(part, frozenset) else part


def _signature(value: Any, depth: int) -> str:
    """The value's class, and those of its first items. It runs none of the user's code."""
    class_, parts = type(value), list[object]()
    name: str = type.__getattribute__(class_, "__qualname__")
    if class_ is int:
        return name if value.bit_length() < 64 else "big int"
    if class_ is FunctionType:
        return digest_of((value.__code__.co_code, value.__code__.co_names))
    if name == "ndarray" and class_ is getattr(sys.modules.get("numpy"), name, None):
        return f"{value.dtype.str} {value.ndim}"
    if issubclass(class_, tuple):
        parts += islice(tuple.__iter__(value), _SAMPLED_FIELDS)
    elif type(class_) is type and class_ in _SEQUENCES:
        parts += islice(value, 1)
    elif type(class_) is type and class_ in _MAPPINGS:
        parts += next(iter(dict.items(value)), ())
    return f"{name}{[_signature(part, depth - 1) for part in parts] if depth else ''}"
