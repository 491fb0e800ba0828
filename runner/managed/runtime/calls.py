"""Calls whose callee is not known in advance.

Keyword arguments follow the `count` positional ones, and `names` is a tuple of their names.
"""

from runner.managed.runtime.attributes import attribute, binds, may_ask_about, own_attribute
from runner.managed.runtime.callouts import adopted, call_in_python, call_method_in_python
from runner.managed.runtime.capi import Py_DecRef, PyObject
from runner.managed.runtime.control import (
    ascend,
    descend_through_c,
    halt_over,
    poll,
    refuse,
    request,
)
from runner.managed.runtime.dicts import get, new_dict, store
from runner.managed.runtime.finding import entry_at, find
from runner.managed.runtime.heap import allocate, new_record
from runner.managed.runtime.instances import ARGUMENTS, blank_instance
from runner.managed.runtime.layout import (
    CELL_HEAD,
    CLASS,
    DICT,
    DICT_HEAD,
    FUNCTION,
    FUNCTION_HEAD,
    INSTANCE,
    METHOD,
    MISSING,
    NONE,
    OPAQUE,
    STATIC_METHOD,
    STR,
    TUPLE_HEAD,
    UNSUPPORTED,
    Cell,
    Class,
    Dict,
    Function,
    List,
    Method,
    Sequence,
    Text,
    Wrapping,
    is_kind,
    kind_of,
    untag,
)
from runner.managed.runtime.scalars import tuple_items
from runner.managed.runtime.sequences import append, copy_of, tuple_of
from runner.managed.runtime.state import (
    ABSTRACT,
    EXCEPTION,
    class_member,
    code_of,
    is_imported,
    member,
    origin,
    state,
    traits_of,
)
from runner.managed.runtime.strings import same_text
from runner.managed.runtime.subset import (
    MOST_PARAMETERS,
    WORD,
    Value,
    Words,
    inline,
    jump,
    jump_with_many,
    rare,
    scratch,
    size_of,
)
from runner.managed.runtime.vocabulary import Halt, helper, special

IN_REGISTERS = 5


@inline
def new_cell(content: Value) -> Value:
    cell = Cell(new_record(CELL_HEAD, 1))
    cell.content = content
    return cell


@inline
def new_function(code: Value, defaults: Value, keyword_defaults: Value, cells: int) -> Value:
    fields = size_of(Function) // WORD - 1 + cells
    function = Function(new_record(FUNCTION_HEAD | fields << 32, fields))
    function.code, function.defaults, function.keyword_defaults = code, defaults, keyword_defaults
    return function


@inline
def has_code(value: Value, code: Value) -> bool:
    return is_kind(value, FUNCTION) and Function(value).code == code


@inline
def default_of(function: Function, from_end: int) -> Value:
    defaults = Sequence(function.defaults)
    return defaults.items[defaults.size - from_end]


def keyword_default_of(function: Function, name: Value) -> Value:
    defaults = function.keyword_defaults
    return MISSING if defaults == NONE else get(Dict(defaults), name, MISSING)


def matched(function: Function, arguments: Words, count: int, names: Value) -> Value:
    code, values = code_of(function.code), scratch(MOST_PARAMETERS)
    named = code.positional + code.keyword_only
    parameters, others = Sequence(state.words[code.names]).items, Dict(0)
    for at in range(named):
        values[at] = arguments[at] if at < min(count, code.positional) else MISSING
    spare = max(count - code.positional, 0)
    if code.has_star:
        values[named] = copy_of(TUPLE_HEAD, arguments + code.positional * WORD, spare)
    elif spare:
        halt_over(Halt.ARGUMENTS, function, 0)
    if code.has_double_star:
        values[named + code.has_star] = others = new_dict(DICT_HEAD, 2)
    for number in range(Sequence(names).size if names else 0):
        name, at = Text(Sequence(names).items[number]), code.unnamed
        while at < named and not same_text(Text(parameters[at]), name):
            at += 1
        if at < named and not values[at]:
            values[at] = arguments[count + number]
        elif at == named and others:
            store(others, name, arguments[count + number])
        else:
            halt_over(Halt.ARGUMENTS, function, 0)
    defaults = 0 if function.defaults == NONE else Sequence(function.defaults).size
    for at in range(min(count, code.positional), named):
        if values[at]:
            continue
        if code.positional - defaults <= at < code.positional:
            values[at] = default_of(function, code.positional - at)
            continue
        values[at] = keyword_default_of(function, parameters[at])
        if not values[at]:
            halt_over(Halt.ARGUMENTS, function, 0)
    return jump_with_many(code.entry, function, values)


@inline
def enter(function: Function, arguments: Words, count: int, names: Value) -> Value:
    """`arguments` may be read past their end, so they lie on the stack or in the heap."""
    code = code_of(function.code)
    if not code.entry:
        halt_over(Halt.UNCOMPILED, function, 0)
    if names or code.exact != count or count > IN_REGISTERS:
        return matched(function, arguments, count, names)
    if not count:
        return jump(code.entry, function, 0, 0, 0, 0, 0)
    a = arguments
    return jump(code.entry, function, a[0], a[1], a[2], a[3], a[4])


def call(callee: Value, arguments: Words, count: int, names: Value) -> Value:
    kind = kind_of(callee)
    if kind == FUNCTION:
        return enter(Function(callee), arguments, count, names)
    if kind == METHOD:
        return call_after(Method(callee).receiver, Method(callee).function, arguments, count, names)
    if kind == OPAQUE:
        return call_in_python(callee, arguments, count, names)
    depth = descend_through_c(0)
    if kind == CLASS:
        result = construct(Class(callee), arguments, count, names)
    else:
        method = member(callee, special("__call__"))
        if kind != INSTANCE or not binds(method):
            refuse(callee)
        result = call_after(callee, method, arguments, count, names)
    ascend(depth)
    return result


def call_after(first: Value, callee: Value, arguments: Words, count: int, names: Value) -> Value:
    total, room = count + (Sequence(names).size if names else 0), scratch(8)
    longer = room if total < 8 else Words(allocate((total + 1) * WORD))
    longer[0] = first
    for at in range(total):
        longer[at + 1] = arguments[at]
    return call(callee, longer, count + 1, names)


def construct(class_: Class, arguments: Words, count: int, names: Value) -> Value:
    traits, maker = traits_of(untag(class_.number)), class_member(class_, special("__new__"))
    if maker and is_kind(maker, STATIC_METHOD):
        return call_after(class_, Wrapping(maker).inner, arguments, count, names)
    if maker or traits.flags & ABSTRACT or traits.head & 0xFF != INSTANCE:
        halt_over(Halt.UNCOMPILED, class_, 0)
    instance, initialiser = blank_instance(class_), class_member(class_, special("__init__"))
    if traits.flags & EXCEPTION:
        Words(instance)[ARGUMENTS] = copy_of(TUPLE_HEAD, arguments, count)
    if initialiser:
        expect_none(call_after(instance, initialiser, arguments, count, names))
    elif names or (count and not traits.flags & EXCEPTION):
        halt_over(Halt.ARGUMENTS, instance, 0)
    return instance


@inline
def expect_none(result: Value) -> None:
    if result != NONE:
        refuse(result)


def call_one(callee: Value, a: Value) -> Value:
    arguments = scratch(IN_REGISTERS)
    arguments[0] = a
    return call(callee, arguments, 1, MISSING)


def call_special(name: int, a: Value, b: Value, c: Value) -> Value:
    """Call the first value's special method, with those of the others that are not missing."""
    method, count = Function(member(a, name)), 1 + int(b != MISSING) + int(c != MISSING)
    if not binds(method):
        halt_over(Halt.ATTRIBUTE, a, name)
    depth, code = descend_through_c(0), code_of(method.code)
    poll()
    if code.exact == count and code.entry:
        result = jump(code.entry, method, a, b, c, 0, 0)
    else:
        arguments = scratch(IN_REGISTERS)
        arguments[0], arguments[1], arguments[2] = a, b, c
        result = call(method, arguments, count, MISSING)
    ascend(depth)
    return result


def method_for(receiver: Value, name: int) -> Value:
    """What `call_method` needs of an attribute, which Python reads before the arguments.

    That is `MISSING` for a method, which cannot change meanwhile.
    """
    found = member(receiver, name)
    if binds(found) and not own_attribute(receiver, name):
        return MISSING
    if may_ask_about(receiver) and (found == UNSUPPORTED or is_kind(receiver, OPAQUE)):
        return MISSING
    return attribute(receiver, name)


def call_method(found: Value, name: int, arguments: Words, count: int, names: Value) -> Value:
    """The receiver is the first of the arguments."""
    if found:
        return call(found, Words(arguments + WORD), count - 1, names)
    method = member(arguments[0], name)
    if binds(method):
        return enter(Function(method), arguments, count, names)
    return call_method_in_python(name, arguments, count, names)


@rare
def call_method_rarely(
    found: Value, name: int, arguments: Words, count: int, names: Value
) -> Value:
    return call_method(found, name, arguments, count, names)


@inline
def inherited(receiver: Value, name: int) -> Value:
    method = member(receiver, name)
    if not binds(method):
        halt_over(Halt.ATTRIBUTE, receiver, name)
    return method


def add_keywords(keywords: Dict, more: Value) -> None:
    if not is_kind(more, DICT):
        refuse(more)
    for number in range(Dict(more).first, Dict(more).used):
        entry = entry_at(Dict(more), number)
        if entry.key:
            if not is_kind(entry.key, STR) or find(keywords, entry.key, entry.hash):
                refuse(entry.key)
            store(keywords, entry.key, entry.value)


def call_with(callee: Value, arguments: Sequence) -> Value:
    return call(callee, arguments.items, arguments.size, MISSING)


def call_spread(callee: Value, arguments: List, keywords: Value) -> Value:
    """It adds to the list, which is the call's own."""
    count, names = arguments.size, MISSING
    if keywords and Dict(keywords).size:
        names = tuple_of(keywords)
        for number in range(Dict(keywords).used):
            append(arguments, entry_at(Dict(keywords), number).value)
    return call(callee, arguments.items, count, names)


def name_of_any(value: Value, name: int) -> Value:
    """`value.__name__`. That of a function from the script is read off the function itself."""
    if not (is_kind(value, FUNCTION) and is_imported(value)):
        return attribute(value, name)
    text = request(helper(getattr), origin(value), tuple_items(origin(state.names))[name], 0)
    result = adopted(PyObject(text))
    Py_DecRef(text)
    return result
