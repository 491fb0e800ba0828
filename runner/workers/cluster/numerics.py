"""What decides the bits of NumPy's results, and the variables that make them the same elsewhere.

NumPy and its BLAS choose their code as they load, so each question goes to a new process.
"""

import ctypes
import hashlib
import json
import os
import subprocess
import sys
from collections.abc import Mapping
from typing import Any

from runner.errors import RunnerError
from runner.isolation import clean_environment

PINNED = "RUNNER_NUMPY_PINNED"
"""Set for workers that run NumPy's own code, which kernels never do."""
_THREAD_COUNTS = ("MKL_NUM_THREADS", "BLIS_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")
_KERNEL, _THREADS, _UNUSED = "BLAS kernel", "number of BLAS threads", "unused part of NumPy's code"
_NONE = "none"
_TIMEOUT_SECONDS = 50


def pins(environment: Mapping[str, str]) -> dict[str, str]:
    """The variables with which another machine computes as this one does in `environment`."""
    here = numpy_traits(environment)
    threads = here.get(_THREADS, "1")
    pinned = {
        PINNED: "1",
        "OMP_NUM_THREADS": "1",
        "OPENBLAS_NUM_THREADS": threads,
        **{name: environment.get(name, "1") for name in _THREAD_COUNTS},
        "NPY_ENABLE_CPU_FEATURES": "",
        "NPY_DISABLE_CPU_FEATURES": here[_UNUSED].removeprefix(_NONE),
    }
    if _KERNEL in here:
        # OPENBLAS_CORETYPE does not accept every name that OpenBLAS reports.
        forced = pinned | {"OPENBLAS_CORETYPE": here[_KERNEL]}
        if numpy_traits({**environment, **forced}) == here:
            return forced
    return pinned


def numpy_traits(environment: Mapping[str, str]) -> dict[str, str]:
    """Of a process that is started in `environment`."""
    probe = subprocess.run(
        [sys.executable, "-P", "-m", __name__],
        env={**environment, "PYTHONPATH": clean_environment()["PYTHONPATH"]},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=_TIMEOUT_SECONDS,
    )
    if probe.returncode:
        cause = probe.stderr.strip().rpartition("\n")[2] or f"status {probe.returncode}"
        raise RunnerError(f"NumPy does not run: {cause}")
    traits: dict[str, str] = json.loads(probe.stdout.splitlines()[-1])
    return traits


def _own_traits() -> dict[str, str]:
    import numpy

    core = sys.modules["numpy._core._multiarray_umath"]
    used = [name for name in core.__cpu_dispatch__ if core.__cpu_features__[name]]
    unused = [name for name in core.__cpu_dispatch__ if name not in used]
    # Samples tell builds apart, and stand in for the name of a BLAS that gives none.
    x = numpy.random.default_rng(0).random(1 << 16)
    square = x.reshape(256, 256)
    samples = {
        "exp, log and sin": [numpy.exp(x), numpy.log(x), numpy.sin(x)],
        "dot": [x @ x, square @ square],
        "argsort": [numpy.argsort(numpy.floor(100 * x))],
    }
    return {
        "NumPy version": numpy.__version__,
        "NumPy vector set": " ".join([*core.__cpu_baseline__, *used]),
        _UNUSED: " ".join(unused) or _NONE,
        **_openblas_traits(ctypes.CDLL(core.__file__)),
        **{f"NumPy {name} digest": _digest(arrays) for name, arrays in samples.items()},
    }


def _openblas_traits(library: ctypes.CDLL) -> dict[str, str]:
    """Builds of OpenBLAS decorate their symbols in different ways."""
    for pattern in ("scipy_{}64_", "scipy_{}", "{}64_", "{}"):
        if kernel := getattr(library, pattern.format("openblas_get_corename"), None):
            kernel.restype = ctypes.c_char_p
            threads = library[pattern.format("openblas_get_num_threads")]
            return {_KERNEL: os.fsdecode(kernel()), _THREADS: str(threads())}
    return {}


def _digest(arrays: list[Any]) -> str:
    return hashlib.blake2b(b"".join(a.tobytes() for a in arrays), digest_size=6).hexdigest()


if __name__ == "__main__":
    print(json.dumps(_own_traits()))
