"""Lists of Python values as bytes, a class at a time, so that no Python code runs for each value.

A column is a line of JSON that names its codecs, a tag for each value if there are several, and two
blobs for each codec. Anything but a number or a text is written as the number of an object.
"""

import json
import sys
from array import array
from collections.abc import Callable, Iterator, Sequence
from importlib import import_module
from itertools import accumulate, compress, pairwise
from math import isnan
from typing import Any, NamedTuple

Blob = bytes | memoryview
Numbering = Callable[[list[Any]], list[int]]

_OBJECT, _TUPLE, _NUMPY = "object", "tuple", "numpy "


class _Codec(NamedTuple):
    encode: Callable[[list[Any]], tuple[Blob, Blob]]
    decode: Callable[[bytes, bytes], list[Any]]


def _words(code: str, values: Any) -> memoryview:
    return memoryview(array(code, values)).cast("B")


def _cut(whole: Any, lengths: bytes) -> list[Any]:
    edges = accumulate(array("q", lengths), initial=0)
    return [whole[start:end] for start, end in pairwise(edges)]


def _encode_ints(values: list[int]) -> tuple[Blob, Blob]:
    try:
        return _words("q", values), b""
    except OverflowError:
        return b"", " ".join(map(hex, values)).encode()


def _decode_ints(words: bytes, text: bytes) -> list[int]:
    return array("q", words).tolist() or [int(number, 16) for number in text.split()]


def _encode_bytes(values: list[Blob]) -> tuple[Blob, Blob]:
    return values[0] if len(values) == 1 else b"".join(values), _words("q", map(len, values))


_CODECS = {
    "int": _Codec(_encode_ints, _decode_ints),
    "float": _Codec(lambda v: (_words("d", v), b""), lambda data, _: array("d", data).tolist()),
    "bool": _Codec(lambda v: (bytes(v), b""), lambda data, _: list(map(bool, data))),
    "none": _Codec(lambda v: (bytes(len(v)), b""), lambda data, _: [None] * len(data)),
    "bytes": _Codec(_encode_bytes, _cut),
    "str": _Codec(
        lambda v: ("".join(v).encode("utf-8", "surrogatepass"), _words("q", map(len, v))),
        lambda data, lengths: _cut(data.decode("utf-8", "surrogatepass"), lengths),
    ),
}


class Raw(NamedTuple):
    """Memory that is written without a copy, and comes back as `bytes`."""

    memory: memoryview


class _NaN:
    """Stands for the class of a NaN, which is an object: `in` finds one only by its identity."""


_NAMES: dict[type, str] = {
    **{class_: class_.__name__ for class_ in (int, float, bool, bytes, str)},
    type(None): "none",
}


def _codec_name(class_: type) -> str:
    numpy = sys.modules.get("numpy")
    if class_.__module__ == "numpy" and numpy and issubclass(class_, numpy.generic):
        dtype = numpy.dtype(class_)
        return _NUMPY + dtype.char if dtype.kind in "biufc" else _OBJECT
    return _NAMES.get(class_) or (_TUPLE if issubclass(class_, tuple) else _OBJECT)


def encode(values: list[Any] | Raw, objects: Numbering, tuples: Numbering) -> list[Blob]:
    if isinstance(values, Raw):
        return [b'["bytes"]', b"", *_encode_bytes([values.memory])]
    classes = list(map(type, values))
    distinct = set(classes)
    if float in distinct:
        floats = values if len(distinct) == 1 else [v for v in values if type(v) is float]
        if any(map(isnan, floats)):
            classes = [_NaN if type(v) is float and isnan(v) else type(v) for v in values]
            distinct = set(classes)
    name_of = {class_: _codec_name(class_) for class_ in distinct}
    names = sorted(set(name_of.values()))
    tag_of = {class_: names.index(name) for class_, name in name_of.items()}
    tags = bytes(map(tag_of.__getitem__, classes)) if names[1:] else b""
    blobs: list[Blob] = [json.dumps(names).encode(), tags]
    for tag, name in enumerate(names):
        part = list(compress(values, map(tag.__eq__, tags))) if tags else values
        if name in _CODECS:
            blobs += _CODECS[name].encode(part)
        elif name.startswith(_NUMPY):
            blobs += sys.modules["numpy"].array(part, name.removeprefix(_NUMPY)).tobytes(), b""
        else:
            blobs += _words("q", (tuples if name == _TUPLE else objects)(part)), b""
    return blobs


class EncodedColumn:
    """A column that has been read, and whose objects may not all be made yet."""

    def __init__(self, blobs: Iterator[bytes]) -> None:
        names, self._tags = json.loads(next(blobs)), next(blobs)
        self._parts = [
            (name in (_OBJECT, _TUPLE), _decode(name, next(blobs), next(blobs))) for name in names
        ]

    def values(self, objects: Sequence[object]) -> list[Any]:
        parts = [
            list(map(objects.__getitem__, part)) if is_numbers else part
            for is_numbers, part in self._parts
        ]
        if not self._tags:
            return parts[0] if parts else []
        return list(map(next, map(list(map(iter, parts)).__getitem__, self._tags)))


def _decode(name: str, first: bytes, second: bytes) -> list[Any]:
    if name in _CODECS:
        return _CODECS[name].decode(first, second)
    if name.startswith(_NUMPY):
        return list(import_module("numpy").frombuffer(first, name.removeprefix(_NUMPY)))
    return array("q", first).tolist()
