"""The subset of Python that the runtime is written in.

An `int` is 64 bits and wraps. `//` and `%` are unsigned, and `>>` keeps the sign. `and` and `or`
give a bool. A `Struct` or a `View` is an address, and calling its class is a cast. A string is the
address of its bytes. An expression with no variable in it is worked out by Python, once.
"""

import os
from collections.abc import Callable, Iterator
from functools import cache
from typing import Annotated, Any, ClassVar, TypeVar

F = TypeVar("F", bound=Callable[..., Any])
A = TypeVar("A", bound=int)

Value = Annotated[int, "a Python value"]
CInt = Annotated[int, "an int of C"]
WORD = 8

MARKS: dict[object, str] = {}
INSTRUCTIONS: dict[object, tuple[str, ...]] = {}
STATIC_WORDS: dict[int, int] = {}


class Struct(int):
    """Each annotation is a field of one word, after those of the base class."""

    KINDS: ClassVar[tuple[int, ...]] = ()
    """The kinds of values that a parameter of this class accepts."""


class View(int):
    BITS: ClassVar[int]

    def __getitem__(self, index: int) -> int: ...
    def __setitem__(self, index: int, item: int) -> None: ...


class Words(View):
    BITS = 64


class Halves(View):
    BITS = 32


class Shorts(View):
    BITS = 16


class Bytes(View):
    BITS = 8


@cache
def fields_of(struct: type) -> dict[str, Any]:
    bases = reversed(struct.__mro__[: struct.__mro__.index(Struct)])
    annotated = (pair for base in bases for pair in base.__annotations__.items())
    return {name: kind for name, kind in annotated if not name.isupper()}


def size_of(struct: type) -> int:
    return WORD * len(fields_of(struct))


def static(kind: type[A], words: int = 0) -> A:
    """Zeroed memory that lasts. Its symbol is the name that it is given."""
    address = kind(0)
    STATIC_WORDS[id(address)] = words or size_of(kind) // WORD
    return address


def _marking(mark: str) -> Callable[[F], F]:
    def decorate(function: F) -> F:
        MARKS[function] = mark
        return function

    return decorate


def inline(function: F) -> F:
    """Its body is copied into each caller, in programs too."""
    return _marking("inline")(function)


def rare(function: F) -> F:
    """Callers are laid out for the case that they do not call it."""
    return _marking("rare")(function)


def apart(function: F) -> F:
    """Its body is copied into no caller."""
    return _marking("apart")(function)


def foreign(function: F) -> F:
    """A function of the C library or of CPython."""
    return _marking("foreign")(function)


def declared(function: F) -> F:
    """A routine that a later module defines."""
    return _marking("declared")(function)


def instructions(*lines: str) -> Callable[[F], F]:
    """Its body is this LLVM text, which leaves any result in `%r`."""

    def decorate(function: F) -> F:
        INSTRUCTIONS[function] = lines
        return inline(function)

    return decorate


# The translator knows these three by name.


def scratch(words: int) -> Words:
    """Room in the routine's own frame."""


def address_of(routine: object) -> int: ...


def each(iterable: Value) -> Iterator[Value]:
    """The items of any Python value, in the header of a `for`."""


@instructions("%r = lshr i64 %a, %bits")
def shift_down(a: int, bits: int) -> int: ...


@instructions("%r = icmp ult i64 %a, %b")
def below(a: int, b: int) -> bool: ...


@instructions("%r = sdiv i64 %a, %b")
def signed_quotient(a: int, b: int) -> int: ...


@instructions("%r = srem i64 %a, %b")
def signed_remainder(a: int, b: int) -> int: ...


@instructions("%r = call i64 @llvm.fshl.i64(i64 %a, i64 %a, i64 %bits)")
def rotated(a: int, bits: int) -> int: ...


@instructions("%r = call i64 @llvm.ctlz.i64(i64 %a, i1 false)")
def leading_zeros(a: int) -> int: ...


@instructions("%r = call i64 @llvm.cttz.i64(i64 %a, i1 false)")
def trailing_zeros(a: int) -> int: ...


@instructions('%r = call i64 asm "", "=r,0"(i64 %a)')
def unpredictable(a: int) -> int:
    """The same number. LLVM cannot turn what is worked out from it into a branch."""


_TESTS_AS_BITS = "%bits = bitcast <8 x i1> %tests to i8", "%r = zext i8 %bits to i64"


def _in_each_lane(name: str) -> tuple[str, ...]:
    return (
        f"%{name}.half = trunc i64 %{name} to i32",
        f"%{name}.first = insertelement <8 x i32> poison, i32 %{name}.half, i64 0",
        f"%{name}.all = shufflevector <8 x i32> %{name}.first, <8 x i32> poison, "
        "<8 x i32> zeroinitializer",
    )


@instructions(
    *("%p = inttoptr i64 %halves to ptr", "%v = load <8 x i32>, ptr %p, align 4"),
    *(*_in_each_lane("mask"), *_in_each_lane("wanted"), "%m = and <8 x i32> %v, %mask.all"),
    "%tests = icmp eq <8 x i32> %m, %wanted.all",
    *_TESTS_AS_BITS,
)
def halves_matching(halves: Halves, mask: int, wanted: int) -> int:
    """A bit for each of eight halves, which says whether it is as wanted under the mask."""


def _of_each_pair(place: int) -> tuple[str, ...]:
    """Gives `%words`: the first or the second word of eight pairs."""
    return (
        *("%p = inttoptr i64 %pairs to ptr", "%v = load <16 x i64>, ptr %p, align 8"),
        "%words = shufflevector <16 x i64> %v, <16 x i64> poison, <8 x i32> "
        f"<{', '.join(f'i32 {2 * at + place}' for at in range(8))}>",
    )


@instructions(
    *_of_each_pair(0),
    "%tests = icmp ne <8 x i64> %words, zeroinitializer",
    *_TESTS_AS_BITS,
)
def pairs_in_use(pairs: Words) -> int:
    """A bit for each of eight pairs of words, which says whether its first is not zero."""


@instructions(
    *_of_each_pair(1),
    "%one = insertelement <8 x i64> poison, i64 %word, i32 0",
    "%all = shufflevector <8 x i64> %one, <8 x i64> poison, <8 x i32> zeroinitializer",
    "%tests = icmp eq <8 x i64> %words, %all",
    *_TESTS_AS_BITS,
)
def pairs_ending(pairs: Words, word: int) -> int:
    """A bit for each of eight pairs of words, which says whether its second is that word."""


@instructions(
    "%p = inttoptr i64 %a to ptr", "call void @llvm.prefetch.p0(ptr %p, i32 1, i32 3, i32 1)"
)
def prefetch(a: int) -> None: ...


@instructions("%r = call i64 @llvm.ctpop.i64(i64 %a)")
def ones(a: int) -> int: ...


def _overflow(operation: str) -> Callable[[F], F]:
    call = f"%p = call {{i64, i1}} @llvm.{operation}.with.overflow.i64(i64 %a, i64 %b)"
    return instructions(call, "%r = extractvalue {i64, i1} %p, 1")


@_overflow("sadd")
def sum_overflows(a: int, b: int) -> bool: ...


@_overflow("ssub")
def difference_overflows(a: int, b: int) -> bool: ...


@_overflow("smul")
def product_overflows(a: int, b: int) -> bool: ...


@instructions(
    *("%x = zext i64 %a to i128", "%y = zext i64 %b to i128", "%p = mul i128 %x, %y"),
    *("%h = lshr i128 %p, 64", "%r = trunc i128 %h to i64"),
)
def high_product(a: int, b: int) -> int: ...


_DIVIDE_ON_X86 = (
    '%p = call {i64, i64} asm sideeffect "divq $4", "={ax},={dx},0,1,r,~{flags}"'
    "(i64 %low, i64 %high, i64 %divisor)",
    "%r = extractvalue {i64, i64} %p, 0",
)
# LLVM writes out a division of this width, where one of 128 bits would call a library.
_DIVIDE = (
    *("%h = zext i64 %high to i192", "%l = zext i64 %low to i192", "%s = shl i192 %h, 64"),
    *("%n = or i192 %s, %l", "%d = zext i64 %divisor to i192", "%q = udiv i192 %n, %d"),
    "%r = trunc i192 %q to i64",
)


@instructions(*(_DIVIDE_ON_X86 if os.uname().machine == "x86_64" else _DIVIDE))
def wide_quotient(high: int, low: int, divisor: int) -> int:
    """`high` must be below the divisor."""


@instructions("%r = bitcast double %x to i64")
def bits_of(x: float) -> int: ...


@instructions("%r = bitcast i64 %bits to double")
def with_bits(bits: int) -> float: ...


@instructions("%r = call double @llvm.sqrt.f64(double %x)")
def square_root(x: float) -> float: ...


@instructions("%r = call double @llvm.floor.f64(double %x)")
def rounded_down(x: float) -> float: ...


@instructions("%r = call double @llvm.rint.f64(double %x)")
def rounded_to_even(x: float) -> float: ...


@instructions("%r = call double @llvm.fma.f64(double %a, double %b, double %c)")
def fused(a: float, b: float, c: float) -> float: ...


@instructions("%p = call ptr @llvm.stacksave.p0()", "%r = ptrtoint ptr %p to i64")
def stack_pointer() -> int: ...


@instructions("call void @llvm.eh.unwind.init()")
def save_registers() -> None:
    """Put all registers that callers may still use into this routine's frame."""


@instructions(
    "%p = inttoptr i64 %code to ptr",
    "%r = call i64 %p(i64 %a, i64 %b, i64 %c, i64 %d, i64 %e, i64 %f)",
)
def jump(code: int, a: int, b: int, c: int, d: int, e: int, f: int) -> int:
    """Call the code at an address. It may take fewer arguments."""


MOST_PARAMETERS = 24


@instructions(
    *("%p = inttoptr i64 %code to ptr", "%all = inttoptr i64 %rest to ptr"),
    *(f"%at{n} = getelementptr i64, ptr %all, i64 {n}" for n in range(MOST_PARAMETERS)),
    *(f"%a{n} = load i64, ptr %at{n}" for n in range(MOST_PARAMETERS)),
    f"%r = call i64 %p(i64 %first{''.join(f', i64 %a{n}' for n in range(MOST_PARAMETERS))})",
)
def jump_with_many(code: int, first: int, rest: Words) -> int: ...
