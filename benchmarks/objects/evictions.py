"""Keys that leave: del, pop, discard, move_to_end, and the order that is left behind."""
from collections import OrderedDict

cache, open_jobs, marked = OrderedDict(), {}, set()
hits, key = 0, 1
for tick in range(4_000_000):
    key = key * 75 % 65537
    page = key % 700
    if page in cache:
        cache.move_to_end(page)
        hits += 1
    else:
        cache[page] = tick
        if len(cache) > 256:
            marked.discard(cache.popitem(last=False)[0])
    if page in open_jobs:
        del open_jobs[page]
        marked.add(page)
    else:
        open_jobs[page] = tick
print(hits, list(cache)[:5], list(open_jobs)[:5], list(marked)[:9])
