"""Source in, code with hooked loops out."""

import ast
from functools import partial
from types import CodeType

from runner.coordinator.coordinator import Coordinator
from runner.isolation import unseen
from runner.loader.constants import Constants
from runner.loader.functions import functions_of
from runner.loader.main_block import MainBlock, main_block
from runner.loader.rewrite import LoopRewriter
from runner.loader.scopes import SourceModule, SourceScope
from runner.reasons import Why
from runner.source import compile_plain


def compile_hooked(source: str | bytes, filename: str, coordinator: Coordinator) -> CodeType:
    """Compile a module as `compile` does, with the same errors and warnings, and hook its loops."""
    return hook(compile(source, filename, "exec", dont_inherit=True), source, coordinator)


def hook(
    original: CodeType, source: str | bytes, coordinator: Coordinator, *, is_script: bool = False
) -> CodeType:
    """The hooked form of a module that has been compiled once, and has given its warnings."""
    if not coordinator.hooks_loops and coordinator.budget is None:
        return original
    with unseen():
        try:
            tree = ast.parse(source, original.co_filename)
            block = main_block(tree) if is_script and coordinator.hooks_main_block else None
            return hook_tree(original, tree, coordinator, block=block)
        except (SyntaxError, RecursionError) as error:
            # A tree meets the compiler's limits on nesting sooner than its text does.
            line = error.lineno if isinstance(error, SyntaxError) else None
            coordinator.leave_alone(original.co_filename, line or 1, Why.DEEP_FILE())
            return original


def hook_tree(
    original: CodeType,
    tree: ast.Module,
    coordinator: Coordinator,
    flags: int = 0,
    block: MainBlock | None = None,
) -> CodeType:
    module, constants = SourceModule(original), Constants()
    hooked = tree
    if coordinator.hooks_loops:
        hooked = LoopRewriter(coordinator, constants, block).rewrite(
            tree, SourceScope(module, tree)
        )
    if coordinator.budget is not None:
        from runner.loader.counting import count_rounds

        hooked = count_rounds(hooked, module, coordinator.budget, constants)
    code = constants.fill(compile(hooked, module.file, "exec", flags, dont_inherit=True))
    for function in functions_of(code, tree):
        coordinator.sources.add(function)
    coordinator.sources.compile = partial(_compile_part, coordinator)
    return code


def _compile_part(coordinator: Coordinator, tree: ast.Module, file: str) -> CodeType:
    with unseen():
        return hook_tree(compile_plain(tree, file), tree, coordinator)
