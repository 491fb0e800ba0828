"""`len`, subscripts and `in`, each answered by the type of its container."""

import operator

from runner.ops.protocols import length, ops_of
from runner.ops.table import operation
from runner.ops.values import Context, Value, boolean, integer, present


@operation(len, "len")
def _len(b: Context, value: Value) -> Value:
    return integer(length(b, value))


@operation(operator.getitem, "a[i]")
def get_item(b: Context, container: Value, index: Value) -> Value:
    container = present(b, container)
    return ops_of(container).get_item(b, container, index)


@operation(operator.setitem, "a[i] = b")
def set_item(b: Context, container: Value, index: Value, value: Value) -> Value:
    container = present(b, container)
    ops_of(container).set_item(b, container, index, value)
    return b.constant(None)


@operation(operator.delitem, "del a[i]")
def _delete_item(b: Context, container: Value, index: Value) -> Value:
    container = present(b, container)
    ops_of(container).delete_item(b, container, index)
    return b.constant(None)


@operation(operator.contains, "a in b")
def _contains(b: Context, container: Value, item: Value) -> Value:
    container = present(b, container)
    return boolean(ops_of(container).contains(b, container, item))
