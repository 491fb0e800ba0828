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
    def has_fused_multiply(self) -> bool:
        return "+fma" in self.features.split(",") or self.doubles == 8

    @property
    def has_glibc_accuracy(self) -> bool:
        """Whether libm is that of glibc 2.28 or later, whose errors are known."""
        return _glibc_version() >= (2, 28)

    @property
    def has_slow_divider(self) -> bool:
        """Beside its multipliers, as with Intel's AVX-512. AMD's divider is the quicker way."""
        return self.doubles == 8 and not self.cpu.startswith("znver")


@cache
def _glibc_version() -> tuple[int, ...]:
    name = "CS_GNU_LIBC_VERSION"
    text = os.confstr(name) if name in getattr(os, "confstr_names", ()) else None
    return tuple(map(int, text.split()[1].split(".")[:2])) if text else ()


@cache
def host() -> Host:
    cpu = os.environ.get("NUMBA_CPU_NAME") or linker.cpu_name()
    features = os.environ.get("NUMBA_CPU_FEATURES")
    return Host(cpu, linker.cpu_features() if features is None else features)


def toolchain() -> str:
    """All that decides a kernel's machine code, besides its programs and runner's source."""
    return f"{host().cpu} {host().features} {linker.llvm_build()} {_glibc_version()}"
