"""Nested tuples of any depth, made and evaluated by recursion."""
import operator

OPERATORS = {"+": operator.add, "-": operator.sub, "*": operator.mul}


def grow(depth, seed):
    if depth == 0:
        return "x" if seed % 3 else seed % 5 / 4
    return ("+-*"[seed % 3], grow(depth - 1, seed // 3 + 7), grow(depth - 1, seed * 5 % 1009))


def value(tree, x):
    if isinstance(tree, tuple):
        name, left, right = tree
        return OPERATORS[name](value(left, x), value(right, x))
    return x if tree == "x" else tree


best = None
for seed in range(6000):
    tree = grow(6, seed)
    error = sum(abs(value(tree, x / 10) - x * x / 100) for x in range(20))
    if best is None or error < best[0]:
        best = (error, seed)
print(best)
