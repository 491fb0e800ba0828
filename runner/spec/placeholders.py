"""Puts values in the place of `{name}` or `{name:03d}`, in a path or in a script's argument."""

import re
from collections.abc import Callable, Collection, Mapping
from difflib import get_close_matches
from urllib.parse import quote

from runner.errors import RunnerError
from runner.spec.axes import Swept, as_word, number_of
from runner.spec.complaints import hint
from runner.urls import is_url

_FIELD = re.compile(r"\{\{([\w.-]+(?::[^{}]*)?)\}\}|\{([\w.-]+)(?::([^{}]*))?\}")
_UNSAFE = re.compile(r"[^\w.+@-]|\A\.")


def names_in(text: str) -> list[str]:
    return [field[2] for field in _FIELD.finditer(text) if field[2]]


def check_names(text: str, known: Collection[str]) -> None:
    for name in names_in(text):
        if name not in known and _is_meant(name, text, known):
            raise RunnerError(
                f"{{{name}}} is no swept key or parameter (the text is written {{{{{name}}}}})"
                + hint(name, known)
            )


def _is_meant(name: str, text: str, known: Collection[str]) -> bool:
    """Braces may be just text. They are not if they nearly hold a known name, or stand by one."""
    is_near = get_close_matches(name, known, cutoff=0.7)
    return bool(is_near) or any(other in known for other in names_in(text))


def filled(text: str, values: Mapping[str, object], escape: Callable[[str], str] = str) -> str:
    """`{{name}}` stands for the text `{name}`. Braces around anything else are left alone."""

    def value_of(field: re.Match[str]) -> str:
        if field[1] and _is_meant(field[1].partition(":")[0], text, values):
            return field[0][1:-1]
        if field[2] not in values:
            return field[0]
        if not isinstance(value := values[field[2]], Swept):
            raise RunnerError(f"{field[0]} is a {type(value).__name__}, and not a number or a text")
        return escape(_formatted(value, field[3]) if field[3] else as_word(value))

    return _FIELD.sub(value_of, text)


def _formatted(value: Swept, form: str) -> str:
    number = number_of(value) if isinstance(value, str) else None
    try:
        return format(value if number is None else number, form)
    except ValueError:
        raise RunnerError(f"{value!r} does not fit the format {form!r}") from None


def filled_path(path: str, values: Mapping[str, object]) -> str:
    """No value can lead to another folder, or hide a file."""
    return filled(path, values, (lambda v: quote(in_a_name(v))) if is_url(path) else in_a_name)


def in_a_name(text: str) -> str:
    """Percent-encoded where it has to be, so that different texts stay different."""

    def encoded(letter: re.Match[str]) -> str:
        return "".join(f"%{byte:02X}" for byte in letter[0].encode(errors="surrogateescape"))

    return _UNSAFE.sub(encoded, text) or "%"
