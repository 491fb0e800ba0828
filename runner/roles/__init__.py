"""Roles: the patterns by which a value crosses from one round to the next.

A statement is *late* if it depends on something that an earlier round may change. A batch records
the values that its late statements need, and the merge runs those statements in round order. That
alone is right for any loop. A role recognises a pattern and makes less of the round late.

Each role is a module with a `ROLE`, and a row in `table`. `cut` has the protocol.
"""
