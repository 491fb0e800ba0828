"""The processor that kernels are compiled for. numba's variables can name another."""

import os
from functools import cache
from typing import Any, NamedTuple

from runner.isolation import unseen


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
def llvm() -> Any:
    """The module `llvmlite.binding`, which is slow to load and so is loaded on first use."""
    with unseen():
        import llvmlite.binding

    llvmlite.binding.initialize_native_target()
    llvmlite.binding.initialize_native_asmprinter()
    return llvmlite.binding


@cache
def host() -> Host:
    cpu = os.environ.get("NUMBA_CPU_NAME") or llvm().get_host_cpu_name()
    features = os.environ.get("NUMBA_CPU_FEATURES")
    return Host(cpu, llvm().get_host_cpu_features().flatten() if features is None else features)


def toolchain() -> str:
    """All that decides a kernel's machine code, besides its programs and runner's source."""
    return repr((host(), llvm().llvm_version_info, llvm().get_process_triple()))
