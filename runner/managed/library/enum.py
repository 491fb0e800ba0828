"""Finding an enum's member by its value, showing one, and using one as its string."""

from typing import Any

from runner.managed.library.native import is_instance, unsupported
from runner.managed.marks import STAND_INS, stands_for


@stands_for("enum.EnumType.__call__")
def member_with(class_: Any, value: Any) -> Any:
    for member in class_:
        if member is value or member._value_ == value:
            return member
    return unsupported(value)


@stands_for("enum.Enum.__str__")
def name_of(member: Any) -> Any:
    return f"{type(member).__name__}.{member._name_}"


@stands_for("enum.Enum.__repr__")
def name_and_value_of(member: Any) -> Any:
    if not isinstance(member._value_, (int, str, tuple)):
        unsupported(member)
    return f"<{type(member).__name__}.{member._name_}: {member._value_!r}>"


@stands_for("enum.Enum.__format__")
def formatted_name(member: Any, spec: Any) -> Any:
    return format(str(member), spec)


@stands_for("int.__repr__")
def digits_of(member: Any) -> Any:
    return repr(member._value_)


@stands_for("int.__format__")
def formatted_value(member: Any, spec: Any) -> Any:
    return format(member._value_, spec) if spec else str(member)


def as_text(value: Any) -> Any:
    """A member of an enum of strings is the only other string that managed code holds."""
    is_member = is_instance(value) and isinstance(value, str)
    return value._value_ if is_member else value


def _sure_text(value: Any) -> Any:
    return as_text(value) if isinstance(value, str) else unsupported(value)


@stands_for("str.__eq__")
def is_same_text(member: Any, other: Any, /) -> Any:
    return _sure_text(member) == as_text(other) if isinstance(other, str) else NotImplemented


@stands_for("str.__ne__")
def is_other_text(member: Any, other: Any, /) -> Any:
    return _sure_text(member) != as_text(other) if isinstance(other, str) else NotImplemented


_TEXT_METHODS: dict[str, Any] = {
    "__lt__": lambda member, other, /: _sure_text(member) < _sure_text(other),
    "__le__": lambda member, other, /: _sure_text(member) <= _sure_text(other),
    "__gt__": lambda member, other, /: _sure_text(member) > _sure_text(other),
    "__ge__": lambda member, other, /: _sure_text(member) >= _sure_text(other),
    "__hash__": lambda member, /: hash(_sure_text(member)),
    "__len__": lambda member, /: len(_sure_text(member)),
    "__str__": lambda member, /: _sure_text(member),
    "__format__": lambda member, spec, /: format(_sure_text(member), spec) if spec else str(member),
}
STAND_INS.update({f"str.{name}": method for name, method in _TEXT_METHODS.items()})
