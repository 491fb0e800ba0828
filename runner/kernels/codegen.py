"""A kernel set in, object code out. Only a process that compiles imports this, and the emitter."""

import llvmlite.binding as llvm

from runner.ir.plan import KernelSet
from runner.kernels.host import host
from runner.kernels.programs import module_text

_LEVEL = 2


def object_code(kernel_set: KernelSet, key: str) -> bytes:
    """Raises RuntimeError if LLVM refuses what the emitter wrote."""
    machine = target_machine()
    return bytes(machine.emit_object(_optimised(module_text(kernel_set, key), machine)))


def target_machine(*, is_compact: bool = False, is_optimised: bool = True) -> llvm.TargetMachine:
    """Compact code reaches its own symbols by short offsets, which suits code that calls much."""
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    llvm.initialize_native_asmparser()
    target = llvm.Target.from_triple(llvm.get_process_triple())
    reloc, model = "default", "jitdefault"
    if target.name.startswith("x86"):
        reloc, model = ("pic", "small") if is_compact else ("static", model)
    return target.create_target_machine(
        cpu=host().cpu,
        features=host().features,
        opt=_LEVEL * is_optimised,
        reloc=reloc,
        codemodel=model,
        jit=True,
    )


def _optimised(text: str, machine: llvm.TargetMachine) -> llvm.ModuleRef:
    """Kernels are written inlined and vectorised, so module passes would add nothing."""
    module = llvm.parse_assembly(text)
    module.triple = llvm.get_process_triple()
    module.data_layout = str(machine.target_data)
    module.verify()
    for function in module.functions:
        if not function.is_declaration:
            options = llvm.create_pipeline_tuning_options(speed_level=_LEVEL)
            options.slp_vectorization = False
            builder = llvm.create_pass_builder(machine, options)
            builder.getFunctionPassManager().run(function, builder)
    return module
