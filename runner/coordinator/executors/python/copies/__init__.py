"""A copy of all that a loop's rounds can reach, for a process that is no fork of the script's.

A node runs rounds on such a copy. Its digest also tells whether saved batches fit another run.
"""
