"""Numbers that their digit sum divides."""


def inputs(scale):
    return (int(30_000_000 * scale),)


def job(n):
    count = 0
    for k in range(1, n):  # prange
        s = 0
        x = k
        while x > 0:
            s += x % 10
            x //= 10
        if k % s == 0:
            count += 1
    return count
