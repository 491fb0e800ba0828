"""Changes to a spec's table that move a key into its sweep, or pin one that is swept."""

import tomllib
from contextlib import suppress
from typing import Any

from runner.errors import RunnerError
from runner.spec.axes import Swept, axis_of, axis_of_text


def sweep_key(table: dict[str, Any], name: str, text: str) -> None:
    old = _values_of(table, name)
    if text.lstrip().startswith(("[", "{")):
        try:
            axis = tomllib.loads(f"axis = {text}")["axis"]
        except tomllib.TOMLDecodeError:
            raise RunnerError("is no list or range in TOML; values need only commas") from None
    else:
        is_text = "entry" not in table or (old and all(isinstance(value, str) for value in old))
        try:
            axis = axis_of_text(text, typed=not is_text)
        except ValueError as error:
            raise RunnerError(str(error)) from None
        words = [value for value in axis if isinstance(value, str) and value in text.split(",")]
        if old and words and not is_text:
            raise RunnerError(f"{words[0]!r} cannot replace {old[0]!r}; quote it if it is text")
    _set_axis(table, name, axis)


def _set_axis(table: dict[str, Any], name: str, axis: object) -> None:
    """The key leaves the params and the list of points, if it is there."""
    _section(table, "sweep")[name] = axis
    if "params" in table:
        _section(table, "params").pop(name, None)
    if any(name in point for point in _listed(table)):
        rest = ({k: v for k, v in point.items() if k != name} for point in _listed(table))
        table["points"] = list({repr(point): point for point in rest if point}.values())
        if not table["points"]:
            del table["points"]


def is_swept(table: dict[str, Any], name: str) -> bool:
    axes = table.get("sweep")
    return (isinstance(axes, dict) and name in axes) or any(name in p for p in _listed(table))


def pin_key(table: dict[str, Any], name: str, text: str) -> None:
    """It stays an axis, of one value, so that the results keep its column."""
    is_text = all(isinstance(value, str) for value in _values_of(table, name))
    if is_text and not text.startswith(("'", '"')):
        _set_axis(table, name, [text])
        return
    sweep_key(table, name, text)
    if not (isinstance(axis := table["sweep"][name], list) and len(axis) == 1):
        raise RunnerError(f"{name} is swept, so this pins it to one value; for more, use --sweep")


def _values_of(table: dict[str, Any], name: str) -> list[Swept]:
    values = [point[name] for point in _listed(table) if name in point]
    params, axes = table.get("params"), table.get("sweep")
    if isinstance(params, dict) and isinstance(params.get(name), Swept):
        values.append(params[name])
    if isinstance(axes, dict):
        with suppress(ValueError):  # There is none, or a faulty one is being replaced.
            values += axis_of(axes.get(name))
    return values


def _section(table: dict[str, Any], key: str) -> dict[str, Any]:
    if not isinstance(section := table.setdefault(key, {}), dict):
        raise RunnerError(f"{key} is not a table")
    return section


def _listed(table: dict[str, Any]) -> list[dict[str, Any]]:
    points = table.get("points")
    return points if isinstance(points, list) and all(type(p) is dict for p in points) else []
