"""Finding an enum's member by its value, and showing one."""

from typing import Any

from runner.managed.library.native import unsupported
from runner.managed.marks import stands_for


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
