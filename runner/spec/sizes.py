"""Reads an amount of memory, as a spec or a flag gives it."""

import re

_UNITS = {"": 1, "b": 1} | {
    prefix + suffix: base**power
    for power, prefix in enumerate("kmgt", start=1)
    for suffix, base in (("b", 1000), ("ib", 1024), ("", 1024))
}


def size(text: str) -> int:
    """A number of bytes."""
    found = re.fullmatch(r"(\d{1,18}(?:\.\d+)?) ?([a-z]*)", text.lower())
    if found and found[2] in _UNITS and (amount := round(float(found[1]) * _UNITS[found[2]])):
        return amount
    raise ValueError(f"{text!r} is not a size such as 4GiB or 500MB")
