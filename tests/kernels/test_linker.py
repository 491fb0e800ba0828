"""The direct calls into llvmlite's library agree with its own bindings."""

import llvmlite.binding as llvm

from runner.kernels import linker


def test_the_host_is_the_one_that_llvmlite_sees():
    assert linker.cpu_name() == llvm.get_host_cpu_name()
    assert linker.cpu_features() == llvm.get_host_cpu_features().flatten()
    version = int.from_bytes(bytes(llvm.llvm_version_info))
    assert linker.llvm_build() == f"{version} {llvm.get_process_triple().encode()}"
