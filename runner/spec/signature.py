"""Checks a spec against its entry's signature, as far as the script's text shows it."""

import ast
from collections.abc import Mapping

from runner.errors import RunnerError
from runner.loader import Script
from runner.spec.complaints import hint


def check_entry(script: Script, entry: str, keywords: Mapping[str, str]) -> None:
    """`keywords` gives the spec's key for each keyword. No code of the script is run."""
    try:
        tree = ast.parse(script.source, script.file)
    except (SyntaxError, ValueError) as error:
        raise RunnerError(f"script: {error}") from None
    except RecursionError:
        return
    functions = {node.name: node for node in tree.body if isinstance(node, ast.FunctionDef)}
    bindings = [name for node in ast.walk(tree) if (name := _bound_by(node)) in (entry, "*")]
    if not bindings:
        raise RunnerError(f"entry: {script.argv[0]} has no {entry!r}{hint(entry, functions)}")
    function = functions.get(entry)
    if function and not function.decorator_list and len(bindings) == 1:
        _check_parameters(function, keywords)


def _bound_by(node: ast.AST) -> str | None:
    match node:
        case ast.FunctionDef(name) | ast.ClassDef(name) | ast.Name(name, ast.Store()):
            return name
        case ast.alias(name, other_name):
            return other_name or name
    return None


def _check_parameters(function: ast.FunctionDef, keywords: Mapping[str, str]) -> None:
    signature, call = function.args, f"{function.name}()"
    accepted = [parameter.arg for parameter in signature.args + signature.kwonlyargs]
    positional = signature.posonlyargs + signature.args
    required = positional[: len(positional) - len(signature.defaults)] + [
        parameter
        for parameter, default in zip(signature.kwonlyargs, signature.kw_defaults, strict=True)
        if default is None
    ]
    if signature.posonlyargs and signature.posonlyargs[0] in required:
        raise RunnerError(f"entry: {call} is called with keywords, so it cannot have a `/`")
    for name, key in keywords.items():
        if name not in accepted and signature.kwarg is None:
            raise RunnerError(f"{key}: {call} has no such parameter{hint(name, accepted)}")
    for parameter in required:
        if parameter.arg not in keywords:
            raise RunnerError(
                f"entry: {call} needs {parameter.arg!r} under [params], [inputs] or [sweep]"
            )
