"""The processor that kernels are compiled for. numba's variables can name another."""

import os
from functools import cache, cached_property

from runner.kernels import linker


class Host:
    def __init__(self, cpu: str, features: str) -> None:
        self.cpu, self.features = cpu, features

    @property
    def doubles(self) -> int:
        """In one vector."""
        features = self.features.split(",")
        return 8 if "+avx512f" in features else 4 if "+avx2" in features else 2

    @cached_property
    def is_avx2(self) -> bool:
        """Whether that is its best, so that it has no registers for masks."""
        return self.doubles == 4

    @property
    def has_slow_divider(self) -> bool:
        """Beside its multipliers, as with Intel's AVX-512. AMD's divider is the quicker way."""
        return self.doubles == 8 and not self.cpu.startswith("znver")


@cache
def host() -> Host:
    cpu = os.environ.get("NUMBA_CPU_NAME") or linker.cpu_name()
    features = os.environ.get("NUMBA_CPU_FEATURES")
    return Host(cpu, linker.cpu_features() if features is None else features)


def toolchain() -> str:
    """All that decides a kernel's machine code, besides its programs and runner's source."""
    return f"{host().cpu} {host().features} {linker.llvm_build()}"
