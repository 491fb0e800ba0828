"""Every number that the policy decides by, each with its reason. Times are in seconds."""

# Watching Python.
WATCH = 0.015
"""A loop runs this long in Python before anything is made of its pace."""
FIRST_STRETCH, LONGEST_STRETCH, STRETCH_GROWTH = 0.002, 0.01, 4
"""Python runs rounds in stretches. One of the longest costs a thousandth of its time to start."""
RECENT = 0.1
"""The pace is that of about this much of Python's latest work, since rounds may grow dearer."""
FEW_ROUNDS = 8
"""Too few to tell a pace by, or to have been worth a stay outside Python."""
SHORT_ENTRY, SHORT_ENTRIES = 400e-6, 128
"""Watching an entry takes some 10 microseconds, so a loop that stays this short is left alone."""
REST, GLANCES = 0.25, 4
"""A loop that is left alone is watched again after this long, for so many entries."""
WARMING_UP, MOST_UNPROVEN = 0.03, 8
"""A stretch that has not ended foretells this many others, without its first seconds."""

# Kernels.
WORTH_PLANNING = 0.15
"""To be saved by a plan. It is made beside the script, but loading it takes about half of this."""
MOST_PLANS_AT_ONCE = 2
"""Each takes a core, which the script or its workers may want."""
POLL = 0.004
"""Python runs this long between two looks at a plan or a kernel that is on its way."""
KERNEL_OVERHEAD_SHARE = 0.6
"""Of an entry's time in Python, that copying its state in and out may take."""
MAKING_AN_ITEM, ROUNDS_TO_TELL = 80e-9, 20_000
"""A kernel's items are made one by one too, so a comprehension this quick has nothing to gain."""
BATCHES_OVER_PYTHON, LONG_STAY = 1.5, 0.002
"""Inner loops do well if their batches, in stays this long, take this many times Python's time."""

# Python batches.
WORTH_FORKING = 0.5
"""To be run in workers. The first attempt costs about a tenth of a second, and may fail."""
LEAST_ROUND, TINY_ROUND = 3e-6, 1e-6
"""Merging a round takes about a microsecond. A loop of tiny rounds is not asked about again."""
FIRST_FORK_OVERHEAD = 0.015
"""Forking and checking the smallest heap takes about this."""
FORK_OVERHEAD_SHARE = 0.2
"""Of an entry's time in Python, that starting workers may take. It is lost if a check fails."""
CHECKING_AN_OBJECT = 1e-6
"""Finding it, noting its state in each worker, and comparing that a few times."""
MOST_FRUITLESS = 4
"""Stays in a row that got nowhere. Caches and lazy imports settle sooner than that."""

# Judging a stay outside Python.
LEAST_GAIN = 0.95
"""A stay has won if it took less than this share of Python's time, since clocks are noisy."""
FREE_LOSSES, DEBT_FACTOR = 2, 20
"""Python runs this many times as long as a stay has lost, so retries cost 5% at most."""
SLIGHT_LOSS = 0.002
"""A loss that is not worth a wait, the first few times."""
MISJUDGED = 1.5
"""A loss is forgiven if Python's next rounds take this many times as long as the stay's did."""
OVERHEAD_DECAY = 0.98
"""At each entry, since the state may have shrunk, or its columns may have been remembered."""
TRIAL, ROUNDS_TO_COMPARE = 0.05, 64
"""A first stay that is still behind Python after this long ends, if so many rounds are left."""
TRIAL_BYTES, TRIAL_GROWTH = 4 * 2**20, 2
"""A first stay also ends when it has added this to its mirror, and so many times the mirror."""
EAGER_KERNEL_STAYS, EAGER_FORKED_STAYS = 512, 6
"""After so many stays, even an eager run asks whether they pay."""

# Batches of kernels that keep stopping early.
RESTARTS, WORK_PER_RESTART = 32, 100_000
"""In a trial, and the cycles' work that each must be worth."""
LEAST_USEFUL = 0.6
"""Of a trial's time, that one thread would have needed for the rounds that were merged."""
FIRST_DETOUR, DETOUR_GROWTH = 16, 8
"""Rounds for the scalar executor after batches have failed, and the factor if they fail again."""
WORTHWHILE_CYCLES, WORTH_THREADS = 1_000_000, 2e-4
"""Less work than this is done sooner on the spot than by other threads."""

# The cluster.
WORTH_SENDING, BYTES_PER_SECOND = 0.5, 2e8
"""A loop goes to the cluster if it takes this much longer than moving its data does."""
CYCLES_PER_SECOND = 1e10
"""Of the planner's scalar estimate, as one worker's lanes get through them."""
