"""All that reads or writes the interpreter's private structures, by version.

Hooks need a version and a build that `support` accepts. What a plain run imports works on any.
"""
