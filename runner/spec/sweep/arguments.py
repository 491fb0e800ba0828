"""Makes a point's values into the arguments of a script that takes its own flags."""

import ast
from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from runner.errors import RunnerError
from runner.loader import Script
from runner.spec.axes import Swept, as_word
from runner.spec.placeholders import check_names, filled, names_in

_DEFINERS = ("add_argument", "add_option", "option", "Option")
_READERS = (*_DEFINERS, "argument", "Argument", "argv", "typer")


class _ScriptFlag(NamedTuple):
    word: str
    off: tuple[str, ...] | None = None
    """For a switch, which takes no value, the words that stand for false."""


class ScriptArguments:
    """A key becomes a flag, unless it is placed as `{name}` and the script has no such flag."""

    def __init__(self, script: Script, names: Collection[str]) -> None:
        self._template = script.argv[1:]
        try:
            nodes = list(ast.walk(ast.parse(script.source, script.file)))
        except (SyntaxError, ValueError) as error:
            raise RunnerError(f"script: {error}") from None
        except RecursionError:
            nodes = []
        defined = {flag.word: flag for node in nodes for flag in _flags_of(node)}
        if any(_name_of(node) == "typer" for node in nodes):
            defined |= {flag.word: flag for node in nodes for flag in _of_typer(node)}
        reads_own = any(_name_of(node) in _READERS for node in nodes)
        typed = {word.partition("=")[0] for word in self._template}
        self._flags: dict[str, _ScriptFlag] = {}
        self.guessed: list[str] = []
        """The keys that become flags although the script shows none at all."""
        for word in self._template:
            check_names(word, names)
        for name in names:
            dashed = name.replace("_", "-")
            words = [name] if name.startswith("-") else [f"--{name}", f"--{dashed}", f"-{name}"]
            flag = next((defined[word] for word in words if word in defined), None)
            places = [word for word in self._template if name in names_in(word)]
            is_whole = any(word.rpartition("=")[2] == f"{{{name}}}" for word in places)
            is_given = is_whole if flag is None else flag.word in typed
            if not (places and (is_given or (reads_own and flag is None))):
                self._flags[name] = flag or _ScriptFlag(words[0])
                self.guessed += [] if defined else [name]

    def of(self, values: Mapping[str, Swept]) -> list[str]:
        """The flags come last, so that they follow a subcommand and override a fixed flag."""
        words = [filled(word, values) for word in self._template]
        flags = [
            w for name, flag in self._flags.items() for w in _words(flag, as_word(values[name]))
        ]
        end = words.index("--") if "--" in words else len(words)
        return words[:end] + flags + words[end:]


def _words(flag: _ScriptFlag, value: str) -> tuple[str, ...]:
    if flag.off is not None:
        if value.lower() not in ("true", "false"):
            raise RunnerError(f"{flag.word} is a switch, so it is true or false, and not {value!r}")
        return (flag.word,) if value.lower() == "true" else flag.off
    if value.startswith("-") and flag.word.startswith("--"):  # argparse takes -1e-3 for a flag.
        return (f"{flag.word}={value}",)
    return flag.word, value


def _name_of(node: ast.AST) -> str | None:
    match node:
        case ast.Attribute(attr=name) | ast.Name(name) | ast.ImportFrom(str(name)):
            return name
    return None


def _flags_of(node: ast.AST) -> Iterator[_ScriptFlag]:
    """As argparse, optparse and click define them."""
    if not (isinstance(node, ast.Call) and _name_of(node.func) in _DEFINERS):
        return
    options = {keyword.arg: ast.unparse(keyword.value) for keyword in node.keywords}
    action = options.get("action", "")
    for argument in node.args:
        match argument:
            case ast.Constant(str(text)) if text.startswith("-"):
                word, _, opposite = map(str.strip, text.partition("/"))
                if opposite or action.endswith("BooleanOptionalAction"):
                    yield _ScriptFlag(word, (opposite or f"--no-{word[2:]}",))
                elif (
                    action in ("'store_true'", "'store_false'") or options.get("is_flag") == "True"
                ):
                    yield _ScriptFlag(word, ())
                else:
                    yield _ScriptFlag(word)


def _of_typer(node: ast.AST) -> Iterator[_ScriptFlag]:
    """A function's parameter is an option if it has a default or says so."""
    if not isinstance(node, ast.arguments):
        return
    defaults = [None] * (len(node.args) - len(node.defaults)) + [*node.defaults, *node.kw_defaults]
    for parameter, default in zip(node.args + node.kwonlyargs, defaults, strict=True):
        parts = [
            part for tree in (parameter.annotation, default) if tree for part in ast.walk(tree)
        ]
        names = set(map(_name_of, parts))
        spelled = [flag for part in parts for flag in _flags_of(part)]
        if spelled:
            yield from (f._replace(off=f.off or ()) if "bool" in names else f for f in spelled)
        elif "Option" in names or (default and "Argument" not in names):
            name = parameter.arg.replace("_", "-")
            yield _ScriptFlag(f"--{name}", (f"--no-{name}",) if "bool" in names else None)
