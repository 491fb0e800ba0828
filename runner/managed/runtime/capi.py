"""The functions and structures of CPython that the runtime uses. It holds the GIL throughout."""

from runner.managed.runtime.subset import CInt, Struct, Words, foreign


class PyObject(Struct):
    references: int
    type: int


class PyFloat(PyObject):
    number: float


class PyBuiltin(PyObject):
    definition: int
    receiver: PyObject


class PyMoment(PyObject):
    hash: int
    has_zone: int
    """In its low byte."""
    clock: int
    zone: PyObject
    """Of a `datetime` that has one."""


class PyCell(PyObject):
    content: int


class PySized(PyObject):
    size: int


class PyList(PySized):
    items: Words


class PyText(PySized):
    hash: int
    state: int


class PyDictKeys(Struct):
    references: int
    sizes: int
    """From the low end, a byte each: the log of its slots, that of its index's bytes, its kind."""
    usable: int
    entries: int


class PyDict(PySized):
    version: int
    keys: PyDictKeys


class PySet(PyObject):
    fill: int
    used: int
    mask: int
    table: Words
    hash: int
    finger: int


@foreign
def Py_IncRef(object_: int) -> None: ...
@foreign
def Py_DecRef(object_: int) -> None: ...
@foreign
def PyMem_Malloc(size: int) -> int: ...
@foreign
def PyErr_Clear() -> None: ...
@foreign
def PyErr_Fetch(class_: int, error: int, traceback: int) -> None: ...
@foreign
def PyErr_NormalizeException(class_: int, error: int, traceback: int) -> None: ...
@foreign
def PyErr_SetNone(class_: int) -> None: ...
@foreign
def PyLong_FromLongLong(number: int) -> int: ...
@foreign
def PyLong_AsLongLongAndOverflow(object_: int, overflow: int) -> int: ...
@foreign
def PyNumber_Negative(object_: int) -> int: ...
@foreign
def PyNumber_Absolute(object_: int) -> int: ...
@foreign
def _PyLong_NumBits(object_: int) -> int: ...
@foreign
def _PyLong_FromByteArray(data: int, size: int, little: CInt, signed: CInt) -> int: ...
@foreign
def _PyLong_AsByteArray(
    object_: int, data: int, size: int, little: CInt, signed: CInt, raises: CInt
) -> CInt:
    """Before 3.13 it has no last parameter, and ignores that argument."""


@foreign
def PyFloat_FromDouble(number: float) -> int: ...
@foreign
def PyOS_string_to_double(text: int, end: int, overflow_error: int) -> float: ...
@foreign
def PyUnicode_FromKindAndData(width: CInt, data: int, size: int) -> int: ...
@foreign
def PyBytes_FromStringAndSize(data: int, size: int) -> int: ...
@foreign
def PyHash_GetFuncDef() -> Words: ...
@foreign
def PyTuple_New(size: int) -> int: ...
@foreign
def PyObject_GC_UnTrack(object_: int) -> None: ...
@foreign
def PyList_New(size: int) -> int: ...
@foreign
def PyList_Append(list_: int, item: int) -> CInt: ...
@foreign
def PyList_SetSlice(list_: int, start: int, stop: int, items: int) -> CInt: ...
@foreign
def PyDict_Clear(table: int) -> None: ...
@foreign
def PyDict_Size(table: int) -> int: ...
@foreign
def PyDict_Next(table: int, position: int, key: int, value: int) -> CInt: ...
@foreign
def PyDict_GetItem(table: int, key: int) -> int: ...
@foreign
def PyCell_New(content: int) -> int: ...
@foreign
def PyCell_Set(cell: int, content: int) -> CInt: ...
@foreign
def PySet_New(iterable: int) -> int: ...
@foreign
def PyFrozenSet_New(iterable: int) -> int: ...
@foreign
def PySet_Clear(set_: int) -> CInt: ...
@foreign
def PyType_GenericAlloc(class_: int, items: int) -> int: ...
@foreign
def PyType_GetSlot(class_: int, slot: CInt) -> int: ...
@foreign
def PyObject_Hash(object_: int) -> int: ...
@foreign
def PyObject_Str(object_: int) -> int: ...
@foreign
def PyObject_SetItem(table: int, key: int, value: int) -> CInt: ...
@foreign
def PyObject_DelItem(table: int, key: int) -> CInt: ...
@foreign
def PyObject_GenericGetDict(object_: int, context: int) -> int: ...
@foreign
def PyObject_GenericSetAttr(object_: int, name: int, value: int) -> CInt: ...
@foreign
def PyObject_Vectorcall(callee: int, arguments: int, count: int, names: int) -> int: ...
@foreign
def PyObject_VectorcallMethod(name: int, arguments: int, count: int, names: int) -> int: ...
@foreign
def PyType_FromSpec(specification: Words) -> int: ...
@foreign
def PyList_Sort(list_: int) -> CInt: ...
