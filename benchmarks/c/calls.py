"""Each job as a call of its twin in C. `library` is set by the benchmark."""

import ctypes

import numpy

library = None


def _call(result, *arguments):
    library.job.restype = result
    words = (a.ctypes.data if isinstance(a, numpy.ndarray) else a for a in arguments)
    return library.job(*map(ctypes.c_int64, words))


def knapsack(weights, values, capacity):
    best = numpy.zeros(capacity + 1, dtype=numpy.int64)
    _call(None, weights, values, len(weights), best, capacity)
    return best


def matmul(a, b):
    c = numpy.zeros(a.shape)
    _call(None, a, b, c, len(a))
    return c


def roots(count):
    return _call(ctypes.c_double, count)


def join(orders, customers):
    revenue = numpy.zeros(64, dtype=numpy.int64)
    _call(None, orders, customers, revenue)
    return revenue


def bfs(starts, targets):
    queue = numpy.zeros(len(starts), dtype=numpy.int64)
    return queue[: _call(ctypes.c_int64, starts, targets, len(starts), queue)]
