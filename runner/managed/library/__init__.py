"""Stand-ins for Python's builtins and library, in Python that is compiled along with the script.

They call the runtime's routines directly. A stand-in for a class names its fields in `__slots__`,
and its `host_` functions, which only Python runs, convert between those and the real object. One
that never changes has no `host_restore`. If it `IS_VALUE`, CPython is asked for what it lacks.
One with a `KIND` has the fields of the runtime's structure for that kind.
"""
