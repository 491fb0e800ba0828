"""The items of a file or a table, which the host reads a piece at a time."""

from collections.abc import Iterator
from typing import Any

from runner.managed.library.native import is_exact_text, lines_of, record_like, rows_of, unsupported


def fed_by(feeder: Any, form: Any, names: Any, *steady: Any) -> Iterator[Any]:
    """A piece is a list of items, or a text and the number of its first item under `enumerate`.

    A CSV file has a `form`, which is what `rows_of` takes, and a `DictReader` has `names`.
    Those are a copy of its `steady` list, which a round must not change.
    """
    before = tuple([part[:] for part in steady])
    if names is not None and not all(is_exact_text(name) for name in names):
        unsupported(names)  # Another might be replaced by its equal, as 1 by 1.0.
    blank = None if names is None else dict.fromkeys(names)
    while (items := feeder()) is not None:
        number = None
        if type(items) is tuple:
            items, number = _cut(feeder, items[0], items[1], form, blank)
        for item in items:
            if steady and steady != before:
                unsupported(steady)
            if number is None:
                yield item
            else:
                yield number, item
                number += 1


def _cut(feeder: Any, text: Any, number: Any, form: Any, blank: Any) -> Any:
    """The host is told the numbers of items and lines, or with no numbers reads them itself."""
    report: Any = []
    items: Any = (
        lines_of(text) if form is None else rows_of(text, form[0], form[1], form[2], report)
    )
    if items is not None and blank is not None:
        is_even = all(len(row) == len(blank) or not row for row in items)
        items = [record_like(blank, row) for row in items if row] if is_even else None
    if items is None:
        return feeder(()), None
    feeder((len(items), *report))
    return items, number
