"""What crosses from one round to the next: a module for each role.

Whatever no role claims is *late*: its statements are recorded in the batch and run, in round
order, in the merge. That alone is always right. A role makes less of the round late.
"""
