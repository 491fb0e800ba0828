"""`copy`, for containers and for instances of classes that have no say in how they are copied."""

from typing import Any

from runner.managed.library.native import (
    address_of_value,
    fields_of_instance,
    is_atomic,
    is_instance,
    set_field_number,
    shallow_copy,
    unsupported,
)
from runner.managed.marks import stands_for


@stands_for("copy.copy")
def copy(x: Any) -> Any:
    if is_atomic(x) or type(x) is tuple or type(x) is frozenset:
        return x
    if type(x) is list or type(x) is dict or type(x) is set:
        return x.copy()
    return shallow_copy(x) if is_instance(x) else unsupported(x)


@stands_for("copy.deepcopy")
def deepcopy(x: Any) -> Any:
    return _deep(x, {})


def _deep(value: Any, copies: Any) -> Any:
    if is_atomic(value):
        return value
    key, class_ = address_of_value(value), type(value)
    if key in copies:
        return copies[key]
    result: Any
    if class_ is list:
        result = copies[key] = []
        for item in value:
            result.append(_deep(item, copies))
    elif class_ is dict:
        result = copies[key] = {}
        for name in value:
            result[_deep(name, copies)] = _deep(value[name], copies)
    elif class_ is tuple:
        items = [_deep(item, copies) for item in value]
        is_same = all(address_of_value(a) == address_of_value(b) for a, b in zip(items, value))  # noqa: B905
        result = value if is_same else copies.setdefault(key, tuple(items))
    elif class_ is set:
        result = copies[key] = set([_deep(item, copies) for item in value])  # noqa: C403
    else:
        result = copies[key] = shallow_copy(value) if is_instance(value) else unsupported(value)
        for number, item in fields_of_instance(value):
            set_field_number(result, number, _deep(item, copies))
    return result


@stands_for("dataclasses.replace")
def replace(obj: Any, /, **changes: Any) -> Any:
    for name in obj.__given_fields__:
        if name not in changes:
            changes[name] = getattr(obj, name)
    return type(obj)(**changes)


@stands_for("dataclasses.asdict")
def as_plain_dict(obj: Any) -> Any:
    if not is_instance(obj):
        unsupported(obj)
    return {name: _plainly(getattr(obj, name), as_plain_dict) for name in obj.__given_fields__}


@stands_for("dataclasses.astuple")
def as_plain_tuple(obj: Any) -> Any:
    if not is_instance(obj):
        unsupported(obj)
    return tuple([_plainly(getattr(obj, name), as_plain_tuple) for name in obj.__given_fields__])


def _plainly(value: Any, convert: Any) -> Any:
    class_ = type(value)
    if class_ is list or class_ is tuple:
        return class_([_plainly(item, convert) for item in value])
    if class_ is dict:
        return {_plainly(key, convert): _plainly(item, convert) for key, item in value.items()}
    return value if is_atomic(value) else convert(value)
