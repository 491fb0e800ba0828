"""Describe what two processes must have in common to compute the same bits.

A kernel gives the same results on any CPU, so NumPy counts only for workers that run its code.
"""

import hashlib
import importlib.metadata
import math
import os
import random
import struct
import sys
from collections.abc import Callable, Mapping
from pathlib import Path

import runner
from runner.errors import RunnerError
from runner.workers.cluster.numerics import PINNED, numpy_traits

# Builds of libm differ on about one input in a thousand.
_SAMPLES = 4096
_ANY, _POSITIVE, _UNIT = (-30.0, 30.0), (0.001, 100.0), (-0.999, 0.999)
_LIBM_DOMAINS: dict[str, list[tuple[float, float]]] = {
    **{name: [_ANY] for name in ["exp", "exp2", "expm1", "cbrt", "erfc", "sin", "cos", "tan"]},
    **{name: [_ANY] for name in ["atan", "sinh", "cosh", "tanh", "asinh", "erf"]},
    **{name: [_POSITIVE] for name in ["log", "log2", "log10", "log1p", "gamma", "lgamma"]},
    **{name: [_UNIT] for name in ["asin", "acos", "atanh"]},
    "acosh": [(1.0, 100.0)],
    "atan2": [_ANY, _ANY],
    "pow": [_POSITIVE, _ANY],
}


def fingerprint(environment: Mapping[str, str] = os.environ) -> dict[str, str]:
    """Plain strings, so that any version of runner can read those of any other."""
    return {
        "runner version": importlib.metadata.version("runner"),
        "runner source digest": source_digest(),
        "Python version": f"{sys.version_info.major}.{sys.version_info.minor}",
        **{f"libm {name} digest": _libm_digest(name) for name in _LIBM_DOMAINS},
        **(_numpy_fingerprint(environment) if PINNED in environment else {}),
    }


def differences(ours: Mapping[str, str], theirs: Mapping[str, str]) -> list[str]:
    """Say how a worker's fingerprint differs from ours."""
    return [
        f"its {trait} is {theirs[trait]}, not {value}"
        for trait, value in ours.items()
        if theirs.get(trait, value) != value
    ]


def _numpy_fingerprint(environment: Mapping[str, str]) -> dict[str, str]:
    try:
        return numpy_traits(environment)
    except RunnerError as error:  # as on a CPU that lacks the instructions of the pinned kernel
        return {"NumPy version": f"unknown ({error})"}


def source_digest() -> str:
    root = Path(runner.__file__).parent
    digest = hashlib.blake2b(digest_size=6)
    for path in sorted(root.rglob("*.py")):
        digest.update(path.relative_to(root).as_posix().encode() + b"\0" + path.read_bytes())
    return digest.hexdigest()


def _libm_digest(name: str) -> str:
    function: Callable[..., float] = getattr(math, name)
    draw = random.Random(0).random
    # The arguments are made without libm. Cubing crowds them around the middle of their domain.
    columns = [
        [(low + high + (high - low) * _cube(2 * draw() - 1)) / 2 for _ in range(_SAMPLES)]
        for low, high in _LIBM_DOMAINS[name]
    ]
    results = struct.pack(f"<{_SAMPLES}d", *map(function, *columns))
    return hashlib.blake2b(results, digest_size=6).hexdigest()


def _cube(x: float) -> float:
    return x * x * x
