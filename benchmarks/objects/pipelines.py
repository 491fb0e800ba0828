"""Generators, yield from, map, filter, itertools and a closure that counts."""
import itertools


def readings(count):
    level = 7
    for _ in range(count):
        level = (level * 1103 + 12345) % 65521
        yield level


def both(count):
    yield from readings(count)
    yield from map(lambda level: -level, readings(count // 2))


def counter():
    seen = 0

    def see(amount):
        nonlocal seen
        seen += amount
        return seen

    return see


see, rises = counter(), 0
odd = filter(lambda level: level & 1, both(4_000_000))
for earlier, later in itertools.pairwise(itertools.accumulate(odd)):
    rises += see(later > earlier) % 3
print(rises, see(0))
