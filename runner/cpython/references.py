"""Whether anything else holds an object, asked in a way that is sound on every version.

From 3.14 an argument or a local may borrow its reference, and then adds nothing to the count. A
list always owns its items, and whatever is borrowed has an owner that is counted. So objects are
counted while they stand in a list, and by C code, which uses no frame.
"""

import sys
from typing import Any

_LIST_AND_MAP = 2


def other_holders(objects: list[Any]) -> list[int]:
    """For each object, the references to it besides this list's."""
    return [count - _LIST_AND_MAP for count in list(map(sys.getrefcount, objects))]
