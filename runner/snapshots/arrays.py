"""The forms of NumPy's arrays and generators. NumPy is here only if the script has imported it."""

import json
import sys
from typing import Any

from runner.snapshots.columns import Raw
from runner.snapshots.forms import Columns, ObjectForm, Unsaveable, View

_USUAL = {"divide": "warn", "over": "warn", "under": "ignore", "invalid": "warn", "buffer": 8192}


def unusual_settings() -> list[tuple[str, object]]:
    """NumPy's settings that are not at their defaults and can change errors or sums."""
    numpy = sys.modules.get("numpy")
    settings = numpy.geterr() | {"buffer": numpy.getbufsize()} if numpy else {}
    return sorted(settings.items() - _USUAL.items())


def owner_of(array: Any) -> Any:
    while isinstance(array.base, sys.modules["numpy"].ndarray):
        array = array.base
    return array


def overlaps(arrays: list[Any]) -> list[tuple[int, int]]:
    """For each array, the first of those that may share its memory, and how far away it begins."""
    bounds = [sys.modules["numpy"].lib.array_utils.byte_bounds(array) for array in arrays]
    clusters: list[list[int]] = []
    end = 0
    for number in sorted(range(len(arrays)), key=bounds.__getitem__):
        low, high = bounds[number]
        if low >= end:
            clusters.append([])
        clusters[-1].append(number)
        end = max(end, high)
    first = {number: cluster[0] for cluster in map(sorted, clusters) for number in cluster}
    return [(first[n], _address(a) - _address(arrays[first[n]])) for n, a in enumerate(arrays)]


def _address(array: Any) -> int:
    return int(array.__array_interface__["data"][0])


def _layout(array: Any) -> str:
    return json.dumps([array.dtype.char, array.shape, array.strides, array.flags.writeable])


def _cells(array: Any) -> Raw:
    if array.dtype.hasobject or not array.nbytes:
        return Raw(memoryview(b""))
    return Raw(memoryview(sys.modules["numpy"].ascontiguousarray(array).reshape(-1).view("u1")))


def _split(arrays: list[Any], _: View) -> Columns:
    (array,) = arrays
    return [[_layout(array), array.dtype.str], _cells(array)]


def _fill(arrays: list[Any], columns: Columns) -> None:
    (array,), (cells,) = arrays, columns[1]
    if array.flags.writeable:
        array[...] = sys.modules["numpy"].frombuffer(cells, array.dtype).reshape(array.shape)


def _split_new(arrays: list[Any], view: View) -> Columns:
    """A view of an array that was there at the start, or an array with cells of its own."""
    (array,) = arrays
    owner = owner_of(array)
    anchor = view.anchors.get(id(owner))
    is_plain = array.dtype.kind in "biufc" and array.dtype.isnative
    if is_plain and anchor is not None and owner.flags.forc:
        return [[_layout(array), anchor, _address(array) - _address(anchor)], []]
    if is_plain and array is owner and array.flags.c_contiguous:
        return [[_layout(array), None, 0], _cells(array)]
    raise Unsaveable(f"an array of {array.dtype} whose memory is laid out in an unusual way")


def _make(columns: Columns) -> list[Any]:
    numpy, ((layout, anchor, distance), cells) = sys.modules["numpy"], columns
    dtype, shape, strides, is_writeable = json.loads(layout)
    if anchor is None:
        array = numpy.frombuffer(cells[0], dtype).reshape(shape).copy()
    else:
        owner = owner_of(anchor)
        offset = _address(anchor) + distance - _address(owner)
        array = numpy.ndarray(shape, dtype, owner, offset, strides)
    array.flags.writeable = is_writeable
    return [array]


def _state_text(state: object) -> str:
    return json.dumps(state, default=lambda words: words.tolist())


def _fill_bit_generators(generators: list[Any], columns: Columns) -> None:
    for generator, state in zip(generators, columns[0], strict=True):
        generator.state = json.loads(state)


def _split_random_states(generators: list[Any], _: View) -> Columns:
    states = [_state_text(generator.get_state(legacy=False)) for generator in generators]
    return [states, [generator._bit_generator for generator in generators]]


def _fill_random_states(generators: list[Any], columns: Columns) -> None:
    for generator, state in zip(generators, columns[0], strict=True):
        generator.set_state(json.loads(state))


ARRAY = ObjectForm("array", _split, None, _fill, lambda array: True)
NEW_ARRAY = ObjectForm("new array", _split_new, _make, None, lambda array: True)
_GENERATOR = ObjectForm("Generator", lambda generators, _: [[g.bit_generator for g in generators]])
_BIT_GENERATOR = ObjectForm(
    "BitGenerator",
    lambda generators, _: [[_state_text(generator.state) for generator in generators]],
    None,
    _fill_bit_generators,
)
_RANDOM_STATE = ObjectForm("RandomState", _split_random_states, None, _fill_random_states)
ALL = ARRAY, NEW_ARRAY, _GENERATOR, _BIT_GENERATOR, _RANDOM_STATE


def form_of(class_: type) -> ObjectForm | None:
    if class_ is getattr(sys.modules.get("numpy"), "ndarray", None):
        return ARRAY
    if random := sys.modules.get("numpy.random"):
        if class_.__base__ is random.BitGenerator:
            return _BIT_GENERATOR
        return {random.Generator: _GENERATOR, random.RandomState: _RANDOM_STATE}.get(class_)
    return None
