"""The residues that can be reached from 1."""


def inputs(scale):
    return (int(1_500_000 * scale) + 7,)


def job(m):
    queue = [1]
    seen = {1}
    head = 0
    while head < len(queue):
        x = queue[head]
        head += 1
        for k in range(1, 9):
            y = (x * (2 * k + 1) + k) % m
            if y not in seen:
                seen.add(y)
                queue.append(y)
    return queue
