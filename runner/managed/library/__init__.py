"""Stand-ins for Python's builtins and library, in Python that is compiled along with the script.

They call the runtime's routines directly. A stand-in for a class names its fields in `__slots__`,
and its `host_` functions, which only Python runs, convert between those and the real object.
"""
