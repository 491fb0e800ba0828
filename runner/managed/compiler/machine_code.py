"""LLVM's text in, object code out."""

import fcntl
import os
import sys
from functools import cache

import llvmlite.binding as llvm

from runner import cache as disk
from runner.kernels.codegen import target_machine
from runner.kernels.host import toolchain
from runner.managed.compiler.translator import runtime_text
from runner.managed.storage import (
    ManagedProgram,
    RuntimeBuild,
    keep_runtime,
    stored_runtime,
    stored_text,
)

PLACEHOLDER = "program"
_LEVEL = 2
_FEWEST_PASSES = "always_inliner", "global_dead_code_eliminate", "sroa"
_FEW_PASSES = (
    *(*_FEWEST_PASSES, "simplify_cfg"),
    *("instruction_combine", "jump_threading", "simplify_cfg", "instruction_combine"),
)
"""For programs. LLVM's usual passes take six times as long, and give no faster code."""


@cache
def runtime_build() -> RuntimeBuild:
    """It is made once for an installation, by the first process that needs it."""
    folder = os.open(os.path.dirname(__file__), os.O_RDONLY)
    try:
        fcntl.flock(folder, fcntl.LOCK_EX)
        if (build := stored_runtime()) is None:
            keep_runtime(build := _built_runtime())
        return build
    finally:
        os.close(folder)


def machine_code(text: str, name: str, *, is_optimised: bool = True) -> bytes:
    """`name` takes the place of `PLACEHOLDER` in its symbols."""
    text = text.replace(f"@{PLACEHOLDER}.", f"@{name}.")
    key = disk.digest(text, str(is_optimised), disk.runner_stamp(), toolchain(), sys.version)
    if (code := disk.fetch("kernels", key)) is None:
        machine = target_machine(is_compact=True, is_optimised=is_optimised)
        module = _parsed(text, machine)
        module.link_in(llvm.parse_bitcode(runtime_build().prelude))
        _run(_FEW_PASSES if is_optimised else _FEWEST_PASSES, module, machine)
        disk.keep("kernels", key, code := bytes(machine.emit_object(module)))
    return code


def fully_optimised(program: ManagedProgram) -> ManagedProgram:
    """The same program, if its text has left the cache."""
    if (text := stored_text(program.name)) is None:
        return program
    name = f"p{disk.digest(text)}"
    return program._replace(name=name, object_codes=(machine_code(text, name),))


def _built_runtime() -> RuntimeBuild:
    (text, inlined), machine = runtime_text(), target_machine(is_compact=True)
    module = _parsed(text, machine)
    _optimise(module, machine)
    prelude = module.clone()
    # Programs get the bodies of the routines that they copy, and only declarations of all else.
    for symbol in (*prelude.functions, *prelude.global_variables):
        if not symbol.is_declaration and symbol.name.startswith("rt."):
            symbol.linkage = "available_externally"
    elsewhere = str(prelude).replace(" dso_local ", " ")
    kept = llvm.parse_assembly(_without_bodies(elsewhere, set(inlined)))
    return RuntimeBuild(bytes(machine.emit_object(module)), kept.as_bitcode())


def _without_bodies(text: str, kept: set[str]) -> str:
    lines, is_dropping = [], False
    for line in text.splitlines():
        if is_dropping:
            is_dropping = line != "}"
        elif line.startswith("define") and line.split("@")[1].split("(")[0] not in kept:
            is_dropping = True
            lines.append("declare " + line.split(" ", 2)[2].removesuffix("{"))
        else:
            lines.append(line)
    return "\n".join(lines)


def _parsed(text: str, machine: llvm.TargetMachine) -> llvm.ModuleRef:
    module = llvm.parse_assembly(text)
    module.triple, module.data_layout = llvm.get_process_triple(), str(machine.target_data)
    module.verify()
    return module


def _optimise(module: llvm.ModuleRef, machine: llvm.TargetMachine) -> None:
    options = llvm.create_pipeline_tuning_options(speed_level=_LEVEL)
    options.slp_vectorization = options.loop_unrolling = options.loop_interleaving = False
    builder = llvm.create_pass_builder(machine, options)
    builder.getModulePassManager().run(module, builder)


def _run(names: tuple[str, ...], module: llvm.ModuleRef, machine: llvm.TargetMachine) -> None:
    passes = llvm.create_new_module_pass_manager()
    for name in names:
        getattr(passes, f"add_{name}_pass")()
    options = llvm.create_pipeline_tuning_options(speed_level=_LEVEL)
    passes.run(module, llvm.create_pass_builder(machine, options))
