"""The slots with which every frame begins. All plans share them."""

from runner.ir.nodes import Kind, Var

START = Var(Kind.INT, "start")
STOP = Var(Kind.INT, "stop")
REACHED = Var(Kind.INT, "reached")
"""The first round that did not happen. The code after a group, or after them all, may read it."""
FLAG = Var(Kind.INT, "flag")
"""The address of a word that cancels the kernel when it is not zero."""
POLLS = Var(Kind.INT, "polls")
"""How many times the kernel may poll that word before it gives up for lack of fuel."""
LOG = Var(Kind.INT, "log")
LOG_END = Var(Kind.INT, "log_end")
"""Zero if the caller has a copy of the memory instead."""
SCRATCH = Var(Kind.INT, "scratch")
"""The address of the arena for this round's private containers."""
SPARE = Var(Kind.INT, "spare")
"""The arena of the round before, which must outlive a round that is taken back."""
EFFECTS = Var(Kind.INT, "effects")
"""For a merge: the address of the frame of the batch."""
CULPRIT = Var(Kind.INT, "culprit")
"""The round that a merge had come to."""
NO_CULPRIT = -1
"""From a merge whose records do not name their rounds."""
ALLOWANCE = Var(Kind.INT, "allowance")
"""The rounds that are left of the budget."""
DEPTH = Var(Kind.INT, "depth")
"""How many nested calls Python would allow from the loop's frame."""
FRAME = Var(Kind.INT, "frame")
"""The address of the frame itself, whose slots may be used as memory."""
TEAM = Var(Kind.INT, "team")
"""The address of the board of the threads that help a kernel which has no log, or zero."""
NARROW = Var(Kind.BOOL, "narrow")
"""Whether inner loops do without those of their lanes that may be slower than scalar code."""
HEADER = (
    *(START, STOP, REACHED, FLAG, POLLS, LOG, LOG_END),
    *(SCRATCH, SPARE, EFFECTS, CULPRIT, ALLOWANCE, DEPTH, FRAME, TEAM, NARROW),
)
