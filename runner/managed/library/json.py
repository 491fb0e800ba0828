"""The functions of `json` around the runtime's reader and writer."""

import json
from typing import Any

from runner.managed.iterators import Feeder
from runner.managed.library.native import as_json, is_exact_text, is_small, unsupported
from runner.managed.marks import stands_for

_written_by_python = Feeder(list, lambda value, options: json.dumps(value, **options))


@stands_for("json.dumps")
def dumps(
    obj: Any,
    *,
    indent: Any = None,
    separators: Any = None,
    sort_keys: Any = False,
    ensure_ascii: Any = True,
    **others: Any,
) -> Any:
    usual = ", " if indent is None else ","
    comma, colon = (usual, ": ") if separators is None else separators
    margin = " " * indent if is_small(indent) else indent
    if not others and (margin is None or is_exact_text(margin)):
        text: Any = as_json(obj, comma, colon, margin, sort_keys, ensure_ascii)
        if text is not None:
            return text
    others.update(
        indent=indent, separators=separators, sort_keys=sort_keys, ensure_ascii=ensure_ascii
    )
    return _written_by_python((obj, others))


@stands_for("json.dump")
def dump(obj: Any, fp: Any, **options: Any) -> None:
    """CPython writes many small pieces, which only a standard stream can tell from one."""
    if not fp._may_join:
        unsupported(fp)
    try:
        text = dumps(obj, **options)
    except Exception:  # The pieces before the fault must be written.
        text = unsupported(obj)
    fp.write(text)


@stands_for("json.load")
def load(fp: Any) -> Any:
    return json.loads(fp.read())
