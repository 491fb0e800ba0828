"""The smallest edit that would help a loop, given the reason why it is slow."""

import re

_ADVICE = {
    r"runner itself failed": "report it, with the `failure` that `--report` writes",
    r"generator expression changes": "make it a list comprehension",
    r"is a generator or|going through a generator|`yield`": "build a list in place of yielding",
    r"held elsewhere": "make the iterator in the loop's header, from lists, ranges or dicts",
    r"going through a|an iterator is kept|returns an iterator": "wrap the iterable in list(...)",
    r"goes through .*(fills|changed)|that it goes through": "go through a copy: list(...)",
    r"calling .*\b(print|write|log\w*)\b": "collect the values in a list, and print after the loop",
    r"calls itself": "keep the pending work in a list, and loop over that",
    r"calling (?P<it>.+) is not": "move the call of {it} out of the loop, or write it in Python",
    r"`(try|with)\b": "put the `try` or `with` around the loop, or test with `if`",
    r"`f['\"]": "collect the values, and format them after the loop",
    r"more than 64 bits|past 61 bits|too large for a kernel": "keep integers within 64 bits",
    r"keep changing type|do not settle|may be .* or ": "give each variable one type throughout",
    r"is of type (?P<it>\w+)": "copy what the loop needs from the {it} into numbers or lists",
    r"made by a function": "use defaultdict(int), (float), (list) or (set)",
    r"helper (assigns|reads) (?P<it>\w+)": "pass {it} as an argument, and return its new value",
    r"may be read after the round": "move the loop into a function, whose variables end with it",
    r"has no (plain )?value|is empty when": "give it a value before the loop",
    r"other threads": "run the loop before the threads start, or after they are joined",
    r"debugger or a profiler": "run without the debugger or the profiler",
    r"imports numba": "move the functions that use numba to a module of their own",
    r"body is too large|nested too deeply": "split the loop into several smaller ones",
    r"do not fit in": "raise --max-memory, or work through the data in parts",
    r"earlier ones leave in (?P<it>.+)": "compute {it} from the round's own values, if it can be",
    r"rounds just before them store": "write the results to a second list or array",
    r"the comprehension|after its round": "write it as a `for` statement",
    r"is not compiled": "move that out of the loop, or under an `if` that few rounds take",
}


def advice_for(reason: str) -> str | None:
    """None where the reason says what to do, or nothing small would help."""
    for pattern, advice in _ADVICE.items():
        if found := re.search(pattern, reason):
            return advice.format_map(found.groupdict())
    return None
