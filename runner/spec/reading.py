"""Reads a spec from its file and from `--set`, or says in one message what is wrong with it."""

import os
import reprlib
import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from runner.errors import RunnerError
from runner.spec.complaints import about, hint
from runner.spec.job import NO_SWEEP, SweepFlags, is_spec
from runner.spec.model import BudgetSection, ClusterSection, InputFile, OutputFile, Section, Spec
from runner.spec.resweeping import is_swept, pin_key, sweep_key
from runner.urls import is_url

_SECTIONS: dict[object, type[Section]] = {
    "inputs": InputFile,
    "outputs": OutputFile,
    "cluster": ClusterSection,
    "budget": BudgetSection,
}
_Table = dict[str, Any]


def read_spec(path: str, overrides: Sequence[str], sweep: SweepFlags = NO_SWEEP) -> Spec:
    """`overrides` are of the form KEY=VALUE. A script that is swept stands for a spec of itself."""
    table: _Table = {"script": os.path.basename(path)}
    if is_spec(path):
        try:
            table = tomllib.loads(Path(path).read_text("utf-8-sig"))
        except (ValueError, RecursionError) as error:
            raise RunnerError(f"not valid TOML: {error}") from None
    _add_axes(table, sweep.axes)
    for override in overrides:
        with about(f"--set {override}"):
            _apply(override, table)
    if "entry" not in table and (table.get("sweep") or table.get("points")):
        _name_results(table, path, sweep.results)
        table.setdefault("store", True)
    elif sweep.results is not None:
        raise RunnerError("--results is for a script's sweep; an entry's go to its `outputs`")
    try:
        return Spec.model_validate(table)
    except ValidationError as error:
        # A misspelt key is also a missing one, and its spelling is the cause.
        first = min(error.errors(), key=lambda found: found["type"] != "extra_forbidden")
        raise RunnerError(_describe(first)) from None


def _add_axes(table: _Table, axes: Sequence[str]) -> None:
    names: set[str] = set()
    for axis in axes:
        with about(f"--sweep {axis}"):
            name, equals, text = axis.partition("=")
            if not ((name := name.strip()) and equals):
                raise RunnerError("should be NAME=VALUES, as in rate=0.1,0.2 or seed=0..9")
            if name in names:
                raise RunnerError(f"{name} is swept twice; put all its values in one, with commas")
            names.add(name)
            sweep_key(table, name, text)
            table.setdefault("store", True)


def _name_results(table: _Table, path: str, results: str | None) -> None:
    """A swept script's table is its output. A flag's path starts from the working folder."""
    outputs = table.get("outputs")
    own = outputs.get("results") if isinstance(outputs, dict) else None
    options = own if isinstance(own, dict) else {}
    if results is None and (not outputs or (options and "path" not in options)):
        results = f"{Path(path).stem}.results.csv"
    elif results and not (is_url(results) or os.path.isabs(results)):
        results = os.path.relpath(
            os.path.realpath(results), os.path.realpath(os.path.dirname(path))
        )
    if results is not None:
        table["outputs"] = {"results": options | {"path": results}}


def _apply(override: str, table: _Table) -> None:
    key, equals, text = override.partition("=")
    *parents, last = key.strip().split(".")
    if not equals or not all([*parents, last]):
        raise RunnerError("should be KEY=VALUE, as in params.rate=0.2")
    if parents == ["sweep"]:
        sweep_key(table, last, text)
    elif parents == ["params"] and is_swept(table, last):
        pin_key(table, last, text)
    else:
        _replace(table, parents, last, text)


def _replace(table: _Table, parents: list[str], last: str, text: str) -> None:
    for depth, parent in enumerate(parents):
        if (
            depth == 1
            and parents[0] in ("inputs", "outputs")
            and isinstance(table.get(parent), str)
        ):
            table[parent] = {"path": table[parent]}
        table = table.setdefault(parent, {})
        if not isinstance(table, dict):
            raise RunnerError(f"{parent} is not a table")
    old, new = table.get(last), _value(text)
    if isinstance(old, str) and not isinstance(new, str | dict):
        new = text
    elif isinstance(old, int | float | list) and isinstance(new, str) and new == text:
        raise RunnerError(f"{text!r} cannot replace {reprlib.repr(old)}; quote it if it is text")
    elif isinstance(old, dict) and "path" in old and isinstance(new, str):
        new = old | {"path": new}
    table[last] = new


def _value(text: str) -> object:
    """A value as TOML writes it, or else a string whose quotes the shell has taken."""
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        return text


def _describe(error: ErrorDetails) -> str:
    place = error["loc"]
    found = reprlib.repr(error["input"])
    match error["type"]:
        case "extra_forbidden":
            section = _SECTIONS[place[0]] if len(place) > 1 else Spec
            cause = f"unknown key{hint(str(place[-1]), section.model_fields)}"
        case "missing":
            cause = "is required"
        case "value_error":
            cause = str(error["ctx"]["error"])
        case "model_type" | "dict_type":
            cause = f"should be a table, not {found}"
        case "string_pattern_mismatch":
            cause = f"should be one character, not {found}"
        case _:
            cause = f"{error['msg'].removeprefix('Input ')}, not {found}"
    return f"{'.'.join(map(str, place))}: {cause}" if place else cause
