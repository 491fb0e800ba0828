"""Permutations, tuples of any length, frozen sets, set operators and sorting by a key."""
from itertools import permutations

near = {a: {b for b in range(9) if (a * b + a + b) % 4} for a in range(9)}
kinds, best = {}, []
for tour in permutations(range(9)):
    head = frozenset(tour[:4])
    score = sum(len(near[a] & head) - (b in near[a]) for a, b in zip(tour, tour[1:] + tour[:1]))
    kinds[head] = kinds.get(head, 0) + score
    best.append((score, tour))
    if len(best) > 50:
        best = sorted(best, key=lambda entry: (-entry[0], entry[1][::-1]))[:5]
print(len(kinds), max(kinds.values()), best[:2])
