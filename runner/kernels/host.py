"""The processor that kernels are compiled for. numba's variables can name another."""

import os
import platform
import sys
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

import llvmlite.binding as llvm


class Host(NamedTuple):
    cpu: str
    features: str

    @property
    def doubles(self) -> int:
        """In one vector."""
        features = self.features.split(",")
        return 8 if "+avx512f" in features else 4 if "+avx2" in features else 2

    @property
    def has_slow_divider(self) -> bool:
        """Beside its multipliers, as with Intel's AVX-512. AMD's divider is the quicker way."""
        return self.doubles == 8 and not self.cpu.startswith("znver")


@cache
def host() -> Host:
    cpu = os.environ.get("NUMBA_CPU_NAME") or llvm.get_host_cpu_name()
    features = os.environ.get("NUMBA_CPU_FEATURES")
    return Host(cpu, llvm.get_host_cpu_features().flatten() if features is None else features)


@cache
def _toolchain() -> bytes:
    """Everything but the plan that decides a kernel's machine code."""
    package = Path(__file__).parents[1]
    digest = sha256(
        repr((host(), llvm.llvm_version_info, sys.platform, platform.machine())).encode()
    )
    for folder in ("ir", "runtime", "roles", "kernels"):
        for file in sorted((package / folder).glob("*.py")):
            digest.update(file.read_bytes())
    return digest.digest()


def key_of(text: str) -> str:
    """The text has the helpers inlined, and spells out every number that the code depends on."""
    return sha256(_toolchain() + text.encode("utf-8", "surrogatepass")).hexdigest()[:32]
