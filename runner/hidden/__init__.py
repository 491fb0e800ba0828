"""Threads and helper processes that the script cannot see, although it shares our process.

Whatever runs beside a script starts here, so that it takes none of the script's signals, is no
child for `os.wait` to find, holds no descriptor, and is not there when the script forks.
"""
