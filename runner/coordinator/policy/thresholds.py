"""Every number that the policy decides by, each with its reason. Times are in seconds."""

# Watching Python.
WATCH = 0.015
"""A loop runs this long in Python before anything is made of its pace."""
FIRST_STRETCH, LONGEST_STRETCH, STRETCH_GROWTH = 0.002, 0.01, 4
"""Python's stretches grow by this factor. Starting one costs a thousandth of the longest."""
RECENT = 0.1
"""The pace is measured over about this much recent time, since rounds may get slower."""
MANY_ROUNDS, MOST_SLOWING = 256, 2
"""A long stretch that is slower than this has met a pause, such as a dict's move to more room."""
FEW_ROUNDS = 8
"""This many rounds are too few to measure a pace, or to justify a stay outside Python."""
SHORT_ENTRY, SHORT_ENTRIES = 400e-6, 128
"""After this many entries this short, a loop is not watched: watching costs 10 microseconds."""
TIME_SLICE, LONG_ENTRY_WEIGHT = 0.015, 6
"""A longer entry offsets so many short ones, if it may only have waited for a busy processor."""
REST, GLANCES = 0.25, 4
"""A loop that is left alone is watched again after this long, for so many entries."""
WARMING_UP, MOST_UNPROVEN = 0.03, 8
"""An unfinished stretch, less its warm-up, predicts at most this many more of its length."""

# Kernels.
WORTH_PLANNING = 0.15
"""A loop must take this long to be planned, since loading its plan takes about half as long."""
MOST_PLANS_AT_ONCE = 2
"""Each plan that is being made takes a core from the script or its workers."""
POLL = 0.004
"""Python runs this long between two looks at a plan or a kernel that is on its way."""
KERNEL_OVERHEAD_SHARE = 0.6
"""The share of an entry's time in Python that copying its state in and out may take."""
MAKING_AN_ITEM, ROUNDS_TO_TELL = 80e-9, 20_000
"""A comprehension whose rounds are this quick, over this many, stays in Python.

Its time goes into making Python objects, which a kernel's write-back must do too.
"""
BATCHES_OVER_PYTHON, LONG_STAY = 1.5, 0.002
"""Inner loops do well if their batches take this many times as long as Python's share.

Only the batches of stays longer than `LONG_STAY` count.
"""
MOST_FAULTED_IN, FAULTED_IN_A_SECOND = 2**26, 2e9
"""The bytes of an array that get their pages beforehand. If they have them, that adds under 2%."""

# Managed code.
USUAL_SPEEDUP = 8
"""Of managed code over Python. Inner kernels that do better have a lead, which it would lose."""
CLEAR_WIN, KERNELS_GRACE = 0.5, 1.0
"""After kernels have taken this share of Python's time, no outer loop is compiled for so long."""
HEAD_START = 1.5
"""Managed code waits this long for a plan, since making both at once delays the faster."""
FIRST_LEAD = 0.01
"""A loop is left to its inner kernels once their lead is this share of its time in Python."""
MANY_WORKERS, LONG_ROUND = 8, 1e-3
"""With this many, rounds this long go to Python batches first, which compile their inner loops."""
RIVALLED_SHARE = 0.1
"""If kernels would spend this share of Python's time on copying, managed code is tried first."""
BARE_ROUND, BARE_WEIGHT = 0.4e-6, 4
"""If kernels would copy too much for rounds this quick, so would managed code.

Such rounds do little but change what is copied, so for the loops around them it weighs more.
"""
LEAST_SPEEDUP = 2
"""Managed code is taken to gain at least this, on the work that it does itself."""
MOST_ASKING = 0.6
"""If it has CPython do this share of the work, Python batches are tried."""
LEAST_COPYING = 0.02
"""Copying in may always take this long, since a first leg also loads the library."""
COPYING_IN = 0.25
"""The share of the time allowed for copying after which copying in gives up, and is wasted."""
FIRST_LEG, LONGEST_LEG, WORK_PER_COPY = 0.02, 1.0, 30
"""A halt costs its leg again, so legs start short. Each lasts this many times its copying."""
COPYING_A_BYTE = 3e-9
"""In and out, for what managed code has made."""
OUTPUT_WAIT, MOST_OUTPUT_WAIT, SIGNAL_WAIT = 0.1, 2.0, 0.1
"""Output ends a leg after the first. A round that outlasts the others is left to Python."""
WORTH_WAITING, WAITING_SHARE = (0.5, 3.0), 0.7
"""Before a round this long, the script waits for its program for up to this share of one.

The second is for a first run. In a later one, the last run's compiler may be about to finish.
"""
WORTH_OPTIMISING = 1.0
"""After so long in a large program, its colder functions are optimised too, which takes as long."""
LASTING_WORKER = 1.0
"""A worker of Python batches makes no managed code until it has lived this long."""
BETWEEN_ANCESTORS = 0.03
"""The stack is searched this often for a hook around a hot one."""
HOT_RECURSION, CALLS_BETWEEN_LOOKS, SLOWEST_CALL = 0.1, 4000, 5e-6
"""A function is compiled once its calls have taken this long, none counting for more than this."""
MOST_SMALL_CALLS = 32
"""A function that is past its stake after so many stays is not tried again."""
RECURSION_STAKE, STAKED_SHARE = 0.08, 0.03
"""Small calls may lose this, and this share of a function's time, on the way to large ones."""

# The main block.
FIRST_PROGRAM = 1.0
"""A first run spends this in Python while it compiles. After it, no free core is awaited."""
SLACK_SHARE, FREE_SECONDS = 0.25, 0.5
"""A long statement must spend this share in Python or on copying, since a halt would waste it."""
BUFFERED_OUTPUT_WAIT = 8.0
"""Its output waits this much longer if Python would buffer it, since a pause exports the heap."""
LEAST_LEAD = 0.02
"""A statement is left to its loops if kernels or batches have gained this share of its time."""

# Managed batches.
WORTH_BATCHING = 0.5
"""The rest of an entry must take Python this long, since forking takes about 10 ms."""
HANDING_OVER_A_BYTE = 0.7e-9
"""Writing and reading a tape adds this to the work that the rounds would have been in order."""
BATCHES_TO_TELL, TELLING_WORK, LEAST_BATCHING_GAIN = 4, 0.01, 0.85
"""After so many batches and so much work, they must promise this share of the time in order."""
MANAGED_BATCH, FULL_TAPE = 0.02, 2**23
"""A batch aims at this time. Past so many bytes, it hands its other rounds back."""
LEAST_PATIENCE, ROUNDS_OF_PATIENCE = 2.0, 4
"""A batch that takes longer than this, and than so many of Python's rounds, runs in order."""
LONGEST_TAIL, TAIL_SHARE = 64, 64
"""A tail has at most so many rounds, and one for so many that have been batched."""
BATCHING_TRIAL = 0.15
"""After this, batches that the clock shows to be behind end their leg."""
MOST_BATCHING_LOSSES, EAGER_BATCHED_LEGS = 3, 24
"""Legs run in order after this many have lost. So do those of an eager run, after so many."""

# Python batches.
WORTH_FORKING = 0.5
"""A loop must take this long to get workers, since a first attempt costs 0.1 s and may fail."""
WORTH_AWAITING = 8.0
"""A loop that will take this long gets no workers while managed code is being made."""
WATCHING_A_ROUND, MERGING_A_ROUND = 14e-6, 4e-6
"""What Python batches add to each round, in the worker and in the script's process."""
QUICK_ROUND = 200e-6
"""Quicker rounds of a file or a table are watched by the batch, and not one by one."""
QUICK_SHARE = 1 / 20
"""Those cost this share of the two figures above, and of `TINY_ROUND`."""
SLOWER_IN_A_WORKER = 1.4
"""At most, since workers share caches and copy the pages that they touch."""
TINY_ROUND = 2e-6
"""A loop whose rounds are this quick is not considered for Python batches again."""
FIRST_FORK_OVERHEAD = 0.015
"""Forking and checking the smallest heap takes about this."""
FORK_OVERHEAD_SHARE = 0.2
"""The share of an entry's time in Python that starting workers may take. A failure wastes it."""
CHECKING_AN_OBJECT = 1e-6
"""The time to find one object, note its state in each worker, and compare that a few times."""
MOST_FRUITLESS = 4
"""Python batches end after this many lost stays. Caches and lazy imports settle sooner."""

# Judging a stay outside Python.
LEAST_GAIN = 0.95
"""A stay has won if it took less than this share of Python's time, since clocks are noisy."""
FREE_LOSSES, DEBT_FACTOR = 2, 20
"""After the free losses, Python runs this many times the time lost, so retries cost 5% at most."""
SLIGHT_LOSS = 0.002
"""While a tier has lost less than this in all, its free losses bring no wait."""
MISJUDGED, SECOND_LOOK = 1.5, 0.02
"""A loss is forgiven if Python's next rounds take this many times as long as the stay's did.

They are timed for so long, since the first after a fork must fault their pages in.
"""
OVERHEAD_DECAY = 0.98
"""Each entry multiplies the known overhead by this, since copying may have become cheaper."""
SHORT_STAY, FIRST_AUDIT = 0.03, 16
"""After so many stays this short, and at each doubling, Python's pace is measured again."""
TRIAL, ROUNDS_TO_COMPARE = 0.05, 64
"""A first stay that is still behind Python after this long ends, if so many rounds are left."""
STAKE = 0.02
"""The share of an entry's time that a first stay may fall behind, since speeds vary."""
WINNERS_LEEWAY = 4
"""A tier that has won before may take this many times as long as one on trial may."""
TRIAL_BYTES, TRIAL_GROWTH = 4 * 2**20, 2
"""A stay on trial also ends once it has allocated these bytes plus this many times its mirror."""
EAGER_SECONDS, EAGER_ROUNDS, EAGER_ROUND = 6, 20_000, 400e-6
"""Past this time and these rounds, if each is this quick, an eager run asks whether workers pay."""
MOST_EAGER_SECONDS = 20
"""Past this it asks in any case, unless the rounds are few."""
EAGER_KERNEL_STAYS, EAGER_FORKED_STAYS = 512, 6
"""After so many stays, even an eager run asks whether they pay."""

# Batches of kernels that keep stopping early.
RESTARTS, WORK_PER_RESTART = 32, 100_000
"""Batches are judged after this many restarts. Each must have merged this many cycles of work."""
LEAST_USEFUL = 0.6
"""The least share of a trial's time that one thread would have needed for the merged rounds."""
FIRST_DETOUR, DETOUR_GROWTH = 16, 8
"""Rounds for the scalar executor after batches have failed, and the factor if they fail again."""
WORTHWHILE_CYCLES, WORTH_THREADS = 1_000_000, 2e-4
"""Work below these limits, in cycles and in seconds, is not worth handing to other threads."""

# The cluster.
WORTH_SENDING, BYTES_PER_SECOND = 0.5, 2e8
"""A loop goes to the cluster if it takes this much longer than moving its data does."""
CYCLES_PER_SECOND = 1e10
"""How many of the planner's estimated scalar cycles one worker gets through, using lanes."""
