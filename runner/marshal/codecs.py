"""The table of codecs: what copies each family of containers to the heap and back.

Arrays have no codec, since kernels use them in place. See `runner.marshal.placing`.
"""

from collections import defaultdict, deque
from typing import Any, Protocol

from runner.ir.types import Family, Space
from runner.marshal import containers
from runner.marshal.decoding import Decodes
from runner.marshal.encoding import Encodes
from runner.marshal.generators import GeneratorCodec
from runner.marshal.records import RecordCodec
from runner.marshal.samples import Sample


class ContainerCodec(Encodes, Decodes, Protocol):
    """Both directions, for the containers of one family."""

    seconds_each: float
    """Roughly what it takes to copy one container in one direction, apart from its contents."""

    def sample(self, container: Any, space: Space, most: int) -> list[Sample]:
        """A few of the values in each part of the container: its keys, its items or a field."""


_BY_FAMILY: dict[Family, ContainerCodec] = {
    Family.LIST: containers.ListCodec(),
    Family.DICT: containers.DictCodec(),
    Family.SET: containers.SetCodec(),
    Family.RECORD: RecordCodec(),
    Family.GENERATOR: GeneratorCodec(),
}
_BY_CLASS: dict[type | None, ContainerCodec] = {
    bytearray: containers.BytearrayCodec(),
    deque: containers.DequeCodec(),
    defaultdict: containers.DefaultdictCodec(),
}
"""For the classes that differ from the rest of their family."""


def codec_of(space: Space) -> ContainerCodec:
    return _BY_CLASS.get(space.maker) or _BY_FAMILY[space.family]
