"""What the script's subclasses of `dict` and `list` inherit. An instance holds a plain one."""

from typing import Any

from runner.managed.library.builtins import NOTHING
from runner.managed.library.native import blank_instance, expect_none, get, is_instance


def _made(class_: Any, contents: Any, args: Any, keywords: Any) -> Any:
    instance: Any = blank_instance(class_)
    instance._plain_contents = contents
    expect_none(instance.__init__(*args, **keywords))
    return instance


def _plain(other: Any) -> Any:
    is_subclass = is_instance(other) and isinstance(other, (dict, list))
    return other._plain_contents if is_subclass else other


class _Container:
    _plain_contents: Any

    def __len__(self) -> Any:
        return len(self._plain_contents)

    def __iter__(self) -> Any:
        return iter(self._plain_contents)

    def __contains__(self, item: Any) -> Any:
        return item in self._plain_contents

    def __getitem__(self, key: Any) -> Any:
        return self._plain_contents[key]

    def __setitem__(self, key: Any, value: Any) -> None:
        self._plain_contents[key] = value

    def __delitem__(self, key: Any) -> None:
        del self._plain_contents[key]

    def pop(self, *given: Any) -> Any:
        return self._plain_contents.pop(*given)

    def copy(self) -> Any:
        return self._plain_contents.copy()

    def clear(self) -> None:
        self._plain_contents.clear()


class DictBase(_Container):
    def __new__(cls, /, *args: Any, **keywords: Any) -> Any:
        return _made(cls, {}, args, keywords)

    def __init__(self, source: Any = (), /, **named: Any) -> None:
        self._plain_contents.update(_plain(source), **named)

    update = __init__

    def __getitem__(self: Any, key: Any) -> Any:
        value = get(self._plain_contents, key, NOTHING)
        if value is not NOTHING:
            return value
        return self.__missing__(key)

    def __missing__(self, key: Any) -> Any:
        raise KeyError(key)

    def get(self, key: Any, default: Any = None, /) -> Any:
        return self._plain_contents.get(key, default)

    def setdefault(self, key: Any, default: Any = None, /) -> Any:
        return self._plain_contents.setdefault(key, default)

    def keys(self) -> Any:
        return self._plain_contents.keys()

    def values(self) -> Any:
        return self._plain_contents.values()

    def items(self) -> Any:
        return self._plain_contents.items()


class ListBase(_Container):
    def __new__(cls, /, *args: Any, **keywords: Any) -> Any:
        return _made(cls, [], args, keywords)

    def __init__(self, source: Any = (), /) -> None:
        self._plain_contents.clear()
        self._plain_contents.extend(_plain(source))

    def append(self, item: Any, /) -> None:
        self._plain_contents.append(item)

    def extend(self, source: Any, /) -> None:
        self._plain_contents.extend(_plain(source))

    def insert(self, at: Any, item: Any, /) -> None:
        self._plain_contents.insert(at, item)

    def remove(self, item: Any, /) -> None:
        self._plain_contents.remove(item)

    def index(self, item: Any, /) -> Any:
        return self._plain_contents.index(item)

    def count(self, item: Any, /) -> Any:
        return self._plain_contents.count(item)

    def sort(self, *, key: Any = None, reverse: Any = False) -> None:
        self._plain_contents.sort(key=key, reverse=reverse)
