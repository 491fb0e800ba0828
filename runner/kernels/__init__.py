"""From a plan's programs to machine code: emitting vector IR, compiling, caching and loading."""
