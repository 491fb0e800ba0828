"""All that one loop can reach: functions, classes, attribute names, globals and constants.

Emitting code is what finds them, and the code depends on what has been found. So it is emitted
again until a pass adds nothing.
"""

import ast
import gc
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, islice
from types import CellType, CodeType, FunctionType, GeneratorType
from typing import Any

from runner.managed import iterators, purity
from runner.managed.classes import ClassForm, OfClass, form_of, functions_in, members_of, slots_of
from runner.managed.compiler import syntax
from runner.managed.compiler.hints import Span, hints_in
from runner.managed.compiler.sources import generated_syntax, library_syntax
from runner.managed.compiler.translator import is_routine
from runner.managed.identity import (
    UNUSABLE,
    default_names,
    defaults_of,
    function_for,
    is_from_plain_module,
    is_generated,
    is_routine_module,
    key_of_class,
    key_of_function,
    library_name,
    listed_name,
    method_parts,
    stand_in_for,
)
from runner.managed.iterators import Feeder, IteratorCall
from runner.managed.library import builtins as own_builtins
from runner.managed.runtime import layout
from runner.managed.runtime.instances import MOST_FIELDS
from runner.managed.runtime.state import CODED, ENUM, MOST_CLASSES
from runner.managed.runtime.subset import MOST_PARAMETERS, WORD, size_of
from runner.managed.runtime.vocabulary import (
    CLASSES,
    ITEMS,
    KEYS,
    LT,
    OPERATORS,
    SPECIAL_NAMES,
    VALUES,
)
from runner.managed.storage import Key, ProgramWord
from runner.source import FunctionNode, Sources

_CONTAINERS = frozenset(
    {list, tuple, set, frozenset, dict, defaultdict, Counter, OrderedDict, deque, CellType}
    | {KEYS, VALUES, ITEMS, IteratorCall}
)
_SCALARS = frozenset({int, float, str, bytes, bool, type(None), range})
_subclasses: Callable[[type], list[type]] = type.__subclasses__
_MOST_LAYERS, _MOST_ALIKE = 30, 2000
"""Data is only sampled. What that misses makes a round halt, and another program is made."""
_SAMPLED = 50
"""The instances of a class whose attributes give hints."""
_COMPARING = {f"__{name}__" for name in ("lt", "le", "eq", "ne", "ge", "gt")}
_SHOWING = ("__str__", "__repr__", "__format__")


class LeftOut(Exception):
    """The statement is left out, and halts if it is reached. The message says what is in it."""


@dataclass(eq=False)
class Unit:
    """A function to compile."""

    key: Key
    node: FunctionNode
    namespace: dict[str, Any]
    free: tuple[str, ...] = ()
    code: CodeType | None = None
    function: Any = None
    """One of the function objects that have this code, if there is any yet."""
    number: int = -1
    is_users: bool = False
    is_generated: bool = False
    has_entry: bool = False
    """Whether the runtime may call it, and not only compiled code."""
    is_called: bool = False
    cells: set[object] = field(default_factory=set)
    """The variables that closures share."""
    reals: set[object] = field(default_factory=set)
    """The variables that have been given floats, and so have a register for one."""
    hints: dict[Span, str] = field(default_factory=dict)
    blocker: int | None = None
    """The construct that every call halts at, if any."""
    callees: dict["Unit", int] = field(default_factory=dict)
    """With the number of loops around the innermost call of each."""
    deepest: int = 0
    """The most loops that any of its statements stands in."""

    @cached_property
    def parameters(self) -> syntax.Parameters:
        parameters = syntax.Parameters.of(self.node)
        if self.function is None:
            return parameters
        defaults, keywords = default_names(self.function)
        return parameters._replace(defaults=defaults, keyword_defaults=keywords)

    @property
    def needs_object(self) -> bool:
        """Whether its code reads the function object: for cells, or to put it in a generator."""
        return bool(self.free) or self.is_generator

    @property
    def file(self) -> str:
        return self.code.co_filename if self.code else ""

    @property
    def is_generator(self) -> bool:
        return syntax.yields(tuple(syntax.body_of(self.node)))

    @property
    def routine(self) -> FunctionType | None:
        return self.function if self.function and is_routine_module(self.function) else None


@dataclass(eq=False)
class ClassShape:
    """A class, and the fields of its instances."""

    real: type
    number: int
    form: ClassForm
    is_met: bool = False
    """Whether it can have instances. The runtime's own classes are there even if they have none."""
    is_made: bool = False
    attributes: dict[str, None] = field(default_factory=dict)
    """Those that its instances have, or are given by its methods."""
    fields: tuple[str, ...] = ()
    members: dict[str, tuple[type, object]] = field(default_factory=dict)
    names_known: int = 0
    """How many names the program had when its members were found."""


class World:
    def __init__(self, sources: Sources, namespace: dict[str, Any], *, folds: bool) -> None:
        """If it `folds`, an int whose name is in capitals is taken for a constant.

        It then also makes the guesses that cost a halt, and another program, if they are wrong.
        """
        self.sources, self.namespace, self.folds = sources, namespace, folds
        self.growth = 0
        self.names = {name: number for number, name in enumerate(SPECIAL_NAMES)}
        self.units: dict[Key, Unit] = {}
        self.shapes: dict[type, ClassShape] = {}
        self.words: dict[object, tuple[int, ProgramWord]] = {}
        self.constructs: dict[str, int] = {}
        self.facts: set[tuple[object, ...]] = set()
        """What code has been found to do, such as ("assigns", namespace, name)."""
        self.blocked: set[int] = set()
        """The statements of a main block that are sure to halt."""
        self.left_out: Collection[int] = ()
        """Those of them that were known to before this world was made."""
        self.leans_on_python = self.has_rich_comparisons = False
        self._offsets: dict[tuple[str, bool], dict[int, int]] = {}
        self._seen: dict[int, object] = {}
        self._opened: set[FunctionType] = set()
        self._generated: dict[Key, FunctionNode | None] = {}
        for number, class_ in enumerate(CLASSES):
            is_met = class_ not in (defaultdict, Counter, OrderedDict) and not issubclass(
                class_, Exception
            )
            self.shapes[class_] = ClassShape(
                class_, number, form_of(class_) or ClassForm(0), is_met
            )

    def learn(self, *fact: object) -> None:
        self.growth += fact not in self.facts
        self.facts.add(fact)

    def knows(self, *fact: object) -> bool:
        return fact in self.facts

    def name(self, name: str) -> int:
        self.growth += name not in self.names
        return self.names.setdefault(name, len(self.names))

    def word(self, key: object, word: ProgramWord) -> int:
        return self.words.setdefault(key, (len(self.words), word))[0]

    def construct(self, text: str) -> int:
        return self.constructs.setdefault(text, len(self.constructs))

    def module_name(self, namespace: dict[str, Any]) -> str:
        """The loop's own globals have no name."""
        if namespace is self.namespace:
            return ""
        if (name := listed_name(namespace)) is None:
            raise LeftOut("a function whose globals are no module's")
        return name

    def add(self, unit: Unit) -> Unit:
        if unit.key not in self.units:
            unit.number, self.units[unit.key] = len(self.units), unit
            if unit.is_users and unit.code:
                unit.hints = hints_in(unit.code)
        return self.units[unit.key]

    def require(self, unit: Unit, *, as_entry: bool = False) -> None:
        self.growth += not unit.is_called
        unit.is_called, unit.has_entry = True, unit.has_entry or as_entry

    def unit_for(self, value: object) -> Unit | None:
        """None if the value is no function that can be compiled."""
        if not (function := function_for(value)):
            return None
        key, code = key_of_function(function), function.__code__
        if key not in self.units:
            source, namespace = self.sources.find(code), function.__globals__
            if is_made := is_generated(function) and not source:
                node, namespace = self._generated.get(key), vars(own_builtins)
            elif written := self.sources.generators.get(id(code)):
                is_plain = syntax.is_plain_generator(written.node)
                node = syntax.as_function(written.node) if is_plain else None
            else:
                node = source.node if source else library_syntax(function)
            if is_routine_module(function) and not is_routine(function):
                return None
            if node is None or len(syntax.Parameters.of(node).names) > MOST_PARAMETERS:
                return None
            unit = Unit(key, node, namespace, code.co_freevars, code, function)
            unit.is_users = bool(source) or id(code) in self.sources.generators
            unit.is_generated = is_made
            self.add(unit)
        self.units[key].function = self.units[key].function or function
        if function not in self._opened:
            self._opened.add(function)
            positional, keywords = defaults_of(function)
            is_wrapper = self.units[key].is_generated and "__wrapped__" in vars(function)
            self.meet([positional, keywords, None if is_wrapper else function.__closure__])
        return self.units[key]

    def shape_to_test(self, class_: type) -> ClassShape | None:
        """The library tests for many classes of which a program has no instance."""
        return self._shape(class_) if library_name(class_) else self.shape_for(class_)

    def _shape(self, class_: type) -> ClassShape | None:
        if class_ not in self.shapes:
            form, keys = form_of(class_), (key_of_class(other) for other in self.shapes)
            if form is None or len(self.shapes) == MOST_CLASSES or key_of_class(class_) in keys:
                return None
            self.shapes[class_] = ClassShape(class_, len(self.shapes), form)
            self.growth += 1
            self._study(self.shapes[class_])
            # Where one class of a family is at work, the others are likely to follow.
            for base in class_.__mro__:
                for relative in () if library_name(base) else _subclasses(base):
                    self.shape_for(relative)
        return self.shapes[class_]

    def shape_for(self, class_: type, *, is_made: bool = False) -> ClassShape | None:
        if (shape := self._shape(class_)) is None:
            return None
        if not shape.is_met or is_made > shape.is_made:
            shape.is_met, shape.is_made, self.growth = (
                True,
                is_made or shape.is_made,
                self.growth + 1,
            )
            self._update(shape)
        return shape

    def meet(self, values: Iterable[Any]) -> None:
        """Find the functions and classes in data, a layer at a time, so that C does the walking."""
        layer = list(values)
        for _ in range(_MOST_LAYERS):
            if not layer:
                break
            fresh = {id(v): v for v in layer if type(v) not in _SCALARS and id(v) not in self._seen}
            by_class: dict[type, list[Any]] = {}
            for value in fresh.values():
                by_class.setdefault(type(value), []).append(value)
            layer = []
            for class_, alike in by_class.items():
                del alike[_MOST_ALIKE // 2 : -_MOST_ALIKE // 2]
                self._seen.update(zip(map(id, alike), alike, strict=True))
                layer += self._parts(class_, alike)

    def _parts(self, class_: type, alike: list[Any]) -> list[Any]:
        if class_ in _CONTAINERS:
            if class_ not in (IteratorCall, CellType):
                self.shape_for(class_)
            return gc.get_referents(*map(_sample, alike))
        if class_ is Feeder:  # The host runs its functions.
            return []
        if class_ is OfClass:
            return [member.value for member in alike]
        shape = None if class_ in CLASSES else self.shape_for(class_)
        if shape is None:
            return [part for value in alike for part in self._parts_of_other(value)]
        if shape.form.flags & CODED:
            return [stand_in_for(class_).host_fields(value) for value in alike]
        tables = [vars(value) for value in alike] if class_.__dictoffset__ else []
        names = dict.fromkeys(name for table in tables for name in table)
        if names.keys() - shape.attributes.keys():
            shape.attributes, self.growth = names | shape.attributes, self.growth + 1
            self._update(shape)
        for value in alike[:_SAMPLED]:
            own = getattr(value, "__dict__", None) or {
                n: getattr(value, n, 0) for n in shape.attributes
            }
            self.facts |= {
                ("real field", name) for name, part in own.items() if type(part) is float
            }
        if issubclass(class_, tuple | dict | list) or slots_of(class_):
            return [part for part in gc.get_referents(*alike) if part is not class_]
        return [part for table in tables for name, part in table.items() if name != "__objclass__"]

    def _parts_of_other(self, value: Any) -> Iterable[Any]:
        if unit := self.unit_for(value):
            self.require(unit, as_entry=True)
        elif issubclass(type(value), type):
            self.shape_for(value, is_made=True)
        elif parts := method_parts(value) or iterators.position_of(value):
            return parts
        elif type(value) is GeneratorType and value.gi_frame:
            return [iterators.generator_call(value), value.gi_frame.f_locals]
        elif call := iterators.call_behind(value):
            return call
        elif issubclass(type(value), Iterator) and function_for(type(value)):
            return [type(value), *gc.get_referents(value)]  # A later run may find it unbegun.
        elif (inner := functions_in(value))[0] is not value:
            return inner
        self.leans_on_python |= not unit and purity.is_pure(value) and purity.is_heavy(value)
        return ()

    def _study(self, shape: ClassShape) -> None:
        """Find the attributes that its methods give to `self`."""
        shape.attributes = dict.fromkeys(slots_of(shape.real))
        for base in reversed(shape.real.__mro__):
            for name, member in sorted(vars(base).items(), key=lambda pair: pair[0] != "__init__"):
                if type(member) is cached_property:
                    shape.attributes[name] = None
                for function in functions_in(member):
                    if type(function) is FunctionType:
                        shape.attributes |= dict.fromkeys(self._given_to_self(base, name, function))

    def _given_to_self(self, base: type, name: str, function: FunctionType) -> Iterable[str]:
        source = self.sources.find(function.__code__)
        node = source.node if source else library_syntax(function)
        if node is None and is_generated(function):
            node = self._generated[key_of_function(function)] = generated_syntax(
                base, name, function
            )
        first = syntax.Parameters.of(node).positional[:1] if node else ()
        prefix = syntax.private_prefix(function.__code__.co_qualname)
        for part in syntax.in_frame(syntax.body_of(node) if node else ()):
            match part:
                case ast.Attribute(ast.Name(owner), attribute, ast.Store()) if owner in first:
                    yield mangled(attribute, prefix)

    def settle(self) -> None:
        """Bring all classes up to date with the names that code uses, and find their methods."""
        if self.knows("reflects"):
            for shape in list(self.shapes.values()):
                for base in shape.real.__mro__ if not library_name(shape.real) else ():
                    for name in () if library_name(base) else (*vars(base), *shape.attributes):
                        if not name.startswith("__"):
                            self.name(name)
        for shape in list(self.shapes.values()):
            self._update(shape)
            for name, (_, member) in shape.members.items() if shape.is_met else ():
                is_maker = name in ("__new__", "__init__") and bool(library_name(shape.real))
                is_maker = is_maker and not is_from_plain_module(shape.real)
                if not (self._is_idle(shape, name) or (is_maker and not shape.is_made)):
                    self.meet(functions_in(member))

    def _is_idle(self, shape: ClassShape, name: str) -> bool:
        """Whether a special method is unlikely to be called. If it is, another program is made."""
        if shape.real in (Counter, KEYS) and self.folds and self.names[name] < LT:
            is_used = self.knows("operates", self.names[name] % len(OPERATORS))
            return not is_used or (shape.real is KEYS and "keys" not in self.names)
        return name in _SHOWING and not self.knows("shows")

    def _update(self, shape: ClassShape) -> None:
        form = shape.form
        if shape.names_known < len(self.names):
            shape.members, shape.names_known = members_of(shape.real, self.names), len(self.names)
        self._offsets.clear()
        methods = (shape.members[name][1] for name in shape.members.keys() & _COMPARING)
        is_rich = any(
            type(method) is FunctionType and not is_generated(method) for method in methods
        )
        if is_rich and not self.has_rich_comparisons:
            self.has_rich_comparisons, self.growth = True, self.growth + 1
        attributes = [*shape.attributes]
        if not form.is_closed:
            # An attribute that is given from outside may go to any class that has room for it.
            owned = {name for other in self.shapes.values() for name in other.attributes}
            given = (fact[1] for fact in self.facts if fact[0] == "gives")
            attributes += sorted(str(name) for name in given if name not in owned)
        elif form.flags & CODED or issubclass(shape.real, tuple):
            attributes = []
        used = (name for name in attributes if name in self.names and self._is_field(shape, name))
        shape.fields = tuple(dict.fromkeys([*form.fields, *used]))[:MOST_FIELDS]

    def _is_field(self, shape: ClassShape, name: str) -> bool:
        member = shape.members.get(name, (None, None))[1]
        return type(member) is not property and member is not UNUSABLE and name not in SPECIAL_NAMES

    def offsets(self, name: str, *, to_write: bool = False) -> dict[int, int]:
        """For each class that has such a field, where it is."""
        if (name, to_write) in self._offsets:
            return self._offsets[name, to_write]
        found = self._offsets[name, to_write] = {}
        for shape in self.shapes.values():
            form, field_name = shape.form, name
            is_alias = form.flags & ENUM and name in ("name", "value") and not to_write
            if is_alias and library_name(shape.members.get(name, (object,))[0]):
                field_name = f"_{name}_"
            is_tuple = form.kind == layout.TUPLE
            is_fixed = is_tuple or form.is_frozen or form.flags & CODED
            if field_name in shape.fields and not (to_write and is_fixed):
                first = size_of(layout.Sequence) if is_tuple else WORD
                found[shape.number] = first + WORD * shape.fields.index(field_name)
        return found


def _sample(container: Any) -> object:
    """Touching all the items of a large one would make the fork copy every page."""
    if not isinstance(container, Collection) or len(container) <= _MOST_ALIKE:
        return container
    values = container.values() if isinstance(container, dict) else ()
    latest = reversed(container) if isinstance(container, list) else ()
    parts = (islice(part, _MOST_ALIKE) for part in (container, values, latest))
    return [getattr(container, "default_factory", None), *chain(*parts)]


def mangled(name: str, prefix: str) -> str:
    return prefix + name if name.startswith("__") and not name.endswith("__") else name
