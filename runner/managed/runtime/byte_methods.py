"""The methods of `bytes` that lines of a file need, and ASCII to and from them."""

from runner.managed.marks import speeds_up
from runner.managed.runtime.layout import (
    BYTES,
    BYTES_HEAD,
    MISSING,
    NONE,
    STR,
    Data,
    Text,
    as_bool,
    is_kind,
)
from runner.managed.runtime.string_methods import parted, split, stripped
from runner.managed.runtime.strings import (
    ascii_text,
    copied_text,
    is_ascii,
    same_bytes,
    search,
    stands_at,
)
from runner.managed.runtime.subset import Bytes, Value, inline


@inline
def keeps_ascii(encoding: Value) -> bool:
    if not (encoding and is_kind(encoding, STR)):
        return not encoding
    name = Text(encoding)
    is_short = is_ascii(name) and name.size == 5
    return is_short and (
        same_bytes(name.data, Bytes("utf-8"), 5) or same_bytes(name.data, Bytes("ascii"), 5)
    )


@speeds_up("str.encode")
def to_bytes(text: Text, encoding: Value = MISSING, errors: Value = MISSING) -> Value:
    is_usual = is_ascii(text) and keeps_ascii(encoding) and not errors
    return copied_text(BYTES_HEAD, text.data, text.size) if is_usual else MISSING


@speeds_up("bytes.decode")
def to_text(data: Data, encoding: Value = MISSING, errors: Value = MISSING) -> Value:
    highest = 0
    for at in range(data.size):
        highest |= data.data[at]
    is_usual = highest < 0x80 and keeps_ascii(encoding) and not errors
    return ascii_text(data.data, data.size) if is_usual else MISSING


@speeds_up("bytes.split")
def split_bytes(data: Data, sep: Value = NONE, maxsplit: int = -1) -> Value:
    return split(data, sep, maxsplit)


@speeds_up("bytes.strip")
def strip_bytes(data: Data, characters: Value = NONE, /) -> Value:
    return stripped(data, characters, True, True)


@speeds_up("bytes.rstrip")
def strip_bytes_right(data: Data, characters: Value = NONE, /) -> Value:
    return stripped(data, characters, False, True)


@speeds_up("bytes.partition")
def partition_bytes(data: Data, separator: Data, /) -> Value:
    return parted(data, separator, search(data, separator, 0, data.size), 0)


@speeds_up("bytes.startswith")
def bytes_start_with(data: Data, part: Value, start: Value = MISSING, /) -> Value:
    if start or not is_kind(part, BYTES):
        return MISSING
    return as_bool(data.size >= Data(part).size and stands_at(data, 0, Data(part)))
