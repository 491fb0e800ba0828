"""Reads the values of flags. A bad one raises ValueError, with a message for the user."""

import re

_UNITS = {"": 1, "b": 1} | {
    prefix + suffix: base**power
    for power, prefix in enumerate("kmgt", start=1)
    for suffix, base in (("b", 1000), ("ib", 1024), ("", 1024))
}


def count(text: str) -> int:
    return _whole_number(text, least=0)


def positive(text: str) -> int:
    return _whole_number(text, least=1)


def size(text: str) -> int:
    """A number of bytes."""
    found = re.fullmatch(r"(\d{1,18}(?:\.\d+)?) ?([a-z]*)", text.lower())
    if found and found[2] in _UNITS and (amount := round(float(found[1]) * _UNITS[found[2]])):
        return amount
    raise ValueError(f"{text!r} is not a size such as 4GiB or 500MB")


def pass_name(text: str) -> str:
    from runner.planner.passes import PASS_NAMES

    if text not in PASS_NAMES:
        raise ValueError(f"{text!r} is not a pass; the passes are {', '.join(PASS_NAMES)}")
    return text


def _whole_number(text: str, least: int) -> int:
    if re.fullmatch(r"\d+(_\d+)*", text) and int(text) >= least:
        return int(text)
    raise ValueError(f"{text!r} is not a whole number of {least} or more")
