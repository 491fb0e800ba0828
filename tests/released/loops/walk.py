"""Two stretches of one loop and a second loop, with state of most kinds."""

import random
import sys

ROUNDS = int(sys.argv[1])


class Walker:
    def __init__(self):
        self.at, self.far = 0.0, []


def walk(walker, marks):
    for i in range(ROUNDS):
        walker.at += random.random() - 0.5
        if i % (ROUNDS // 16) == 7:
            walker.far.append((i, walker.at))
            marks.add(i * 64)
        if i == ROUNDS // 2:
            print("half", walker.at)


random.seed(3)
mine, marks = Walker(), {0}
trail = mine.far
walk(mine, marks)
total = 0.0
for n in range(ROUNDS):
    total += len(trail) / (n + 1)
print(mine.at, trail, marks, total, random.random())
