"""The board on which a kernel posts a loop's strips for its team: the offsets of its words.

Words that different threads write lie on different lines of the cache.
"""

from runner.ir.nodes import RUNTIME, WORD, Region

BOARD = Region(RUNTIME, "board")

STRIPS_PER_MEMBER, MOST_MEMBERS = 8, 128
MOST_ARGUMENTS, MOST_RESULTS = 128, 32

MEMBERS, DISMISSED, POSTED = 0, WORD, 2 * WORD
"""How many threads the team has, whether they are to leave, and how many loops they have had."""
STRIPS, FUNCTION, COUNT, SIZE, FLAG, POLLS = range(3 * WORD, 9 * WORD, WORD)
"""The loop that is posted. Each strip but the last has `SIZE` of its `COUNT` rounds."""
UNFINISHED, WHY, WAITED = range(16 * WORD, 19 * WORD, WORD)
"""The strips that have yet to end, why the first one that stopped did so, and all their polls."""
ARGUMENTS = 32 * WORD
OPEN = ARGUMENTS + MOST_ARGUMENTS * WORD
"""A word for each strip, which is 1 until a thread takes the strip."""
RESULTS = OPEN + STRIPS_PER_MEMBER * MOST_MEMBERS * WORD
RESULTS_BYTES = MOST_RESULTS * WORD
"""Of each strip."""
