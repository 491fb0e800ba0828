"""Reads the values of flags. A bad one raises ValueError, with a message for the user."""

import re


def count(text: str) -> int:
    return _whole_number(text, least=0)


def positive(text: str) -> int:
    return _whole_number(text, least=1)


def seconds(text: str) -> float:
    if re.fullmatch(r"\d{1,9}(\.\d+)?", text):
        return float(text)
    raise ValueError(f"{text!r} is not a number of seconds, such as 30 or 0.5")


def folder(text: str) -> str:
    if text:
        return text
    raise ValueError("the name of a folder cannot be empty")


def package(text: str) -> str:
    if text.isidentifier():
        return text
    raise ValueError(f"{text!r} is not the name under which a top-level package is imported")


def pass_name(text: str) -> str:
    from runner.planner.pipeline import PASS_NAMES

    return _one_of((*PASS_NAMES, "managed"), text, "a pass that can be skipped", "those")


def dump_name(text: str) -> str:
    from runner.planner.pipeline import DUMP_NAMES

    return _one_of(DUMP_NAMES, text, "a pass", "the passes")


def _one_of(names: tuple[str, ...], text: str, what: str, they: str) -> str:
    if text not in names:
        raise ValueError(f"{text!r} is not {what}; {they} are {', '.join(names)}")
    return text


def _whole_number(text: str, least: int) -> int:
    if re.fullmatch(r"\d+(_\d+)*", text) and int(text) >= least:
        return int(text)
    raise ValueError(f"{text!r} is not a whole number of {least} or more")
