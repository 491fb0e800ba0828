"""Random loop bodies. Every one ends, and no number in one grows by more than a factor a round."""

from textwrap import indent

ROLES = {
    "private": (
        "last = <number>",
        "last = <int>\npair = last, <float>",
        "if <test>:\n    last = <number>",
        "last, found = split(<int>)",
        "x = <float>\nif (i + k) % 7 == 0:\n    for c in range(9):\n"
        "        x = x / 3 + c / (<int> % 97 + c)\nlast = x",
        "x, q = <float>, 0\nwhile q < 30:\n    q += 1\n    x = x / 2 + <number>\n"
        "    if (q * i + k) % 11 < 3:\n        break\nelse:\n    q = -q\npairs.append((q, x))",
        "x = 0.5\nfor c in range(at[i] + 9):\n    if (c + i) % 13 == at[i]:\n        break\n"
        "    x += <number>\nmass += x",
        "found = <int> if <test> else None",
        "x = 0.0\nfor c in range(k, 19):\n    x = x / 2 + plane[i, c] * plane[c][2]\nlast = x",
        "for c in range(i % 24, 24):\n    count += plane[c, 1] + fs[at[i]] > <number>",
    ),
    "sum": ("total += <int>", "total -= <int>", "count += 1", "total = <int> + total"),
    "bits": ("bits ^= <int>", "bits |= <int>", "bits &= <int>", "flag = flag or <test>"),
    "extreme": (
        "low = min(low, <int>)",
        "best = max(best, <number>)",
        "best = min(<float>, best)",
        "e = <number>\nif e > best:\n    best, where = e, i",
        "e = <int>\nif e <= low:\n    low = e\n    where = i",
        "e = <float>\nif e < best:\n    best = e\n    out.append(i)",
        "e = <int>\nif found is None or e > found:\n    found = e",
    ),
    "float sum": ("mass += <float>", "mass -= <number>", "mass += abs(<float>)", "mass *= 0.99"),
    "append": ("out.append(<number>)", "pairs.append((i, <number>))", "out.append(len(out))"),
    "filter": (
        "e = <key>\nif e not in seen:\n    seen.add(e)\n    out.append(e)",
        "e = <key>\nif e not in table:\n    table[e] = <int>\n    count += 1",
        "e = <key>\nif e in seen:\n    count += 1\nelse:\n    seen.add(e + 1)",
        "e = <key>, i % 2\nif e not in marks:\n    marks.add(e)\n    pairs.append(e)",
        "e = <key>\nif e in seen:\n    continue\nseen.add(e)",
        "seen.add(<key>)",
        "e = <cell>\nif <test> and cells[e] < 3:\n    cells[e] = <int>\n    out.append(e)",
        "e, v = <cell>, <float>\nif v > weights[e]:\n    weights[e] = v",
        "e = <key>\nif e not in table:\n    table[e] = i\nelif <test>:\n    del table[e]",
        "groups.setdefault(<key>, []).append(<int>)",
        "letters[text[i]] = letters.get(text[i], 0) + 1",
        "last = table.setdefault(<key>, i)",
    ),
    "cell sum": (
        "cells[<cell>] += <int>",
        "weights[<cell>] += <float>",
        "e = <key>\ntable[e] = table.get(e, 0) + <number>",
        "grid[<cell>][i % 4] += <int>",
        "for c in range(at[i] % 11):\n    cells[k] += c * <int>",
        "for c in range(9):\n    if c == at[i]:\n        break\n    line[i] = line[i] // 2 + c",
        "for c in range(4):\n    for q in range(k):\n        grid[at[i]][c] += q + <int>",
        "e = <key>\nif e in table:\n    table[e] += <int>\nelse:\n    table[e] = i",
        "e = <cell>\ncells[e] = max(cells[e], <int>)",
    ),
    "store": (
        "line[i] = <int>",
        "line[i + k] = line[i] % 1000 + <int>",
        "line[i] = line[i + k] // 2 + <int>",
        "line[n - i] = alias[i] ^ <int>",
        "alias[i + 1] = line[i] % 77 + 1",
        "line[2 * i] = <int>\ntotal += alias[i]",
        "line[i - k] += <int>",
        "line[<int> % 7 + i] = alias[i + 3] + 1",
        "for c in range(18):\n    if <test>:\n        line[at[i] + c] = alias[c + k] % 91 + c",
        "line[i], line[i + 1] = line[i + 1], line[i]",
        "cells[<cell>] = cells[<cell>] % 100 + <int>",
        "weights[<cell>] = <number>",
        "grid[<cell>][i % 4] = grid[<cell>][1] + 1",
        "row = grid[<cell>]\nfor c in range(4):\n    row[c] += c + <int>",
        "for c in range(20, k, -1):\n    line[c] = max(line[c], line[c - k] + at[i])",
        "for c in range(20):\n    line[c] = (line[at[i]] + line[c] + c) % 89",
        "for c in range(n + k, at[i], -1):\n    line[c] = (line[c - 9] + alias[c]) % 97",
        "for c in range(k, 20):\n    line[c] = (alias[c - k] + <int>) % 997",
    ),
    "queue": (
        "heapq.heappush(heap, (<number>, i))\nif len(heap) > 5:\n    pair = heapq.heappop(heap)",
        "window.append(<int>)\nif len(window) > k:\n    total += window.popleft()",
        "last = cells[-1]\nout.append(1)\ne = out.pop()\nout.append(e + <int>)",
        "if len(queue) < n and <test>:\n    queue.append(<cell>)",
        "for e in edges[i % m]:\n    if e not in seen:\n"
        "        seen.add(e)\n        queue.append(e)",
        "out.append(<int>)\nif <test>:\n    last = out.pop()",
    ),
    "recurrence": (
        "state = (state * 1103515245 + 12345) % 2147483648",
        "state = (state * 31 + <int>) % 1009",
        "state, other = other, (state + other) % 9973",
        "if <test>:\n    state += 3",
        "level = level * 0.5 + <float>",
        "level = stream.random()",
        "x = 0.0\nfor c in range(k):\n    x = x / 2 + stream.random()\nmass += x",
        "state = stream.randrange(1, 100 + at[i])",
    ),
    "private container": (
        "own = [<int>, <int>]\nown.append(<int>)\ntotal += own[i % 3] + len(own)",
        "own = sorted([<number>, <number>, <number>])\nlast = own[1]",
        "own = xs[i : i + k]\ntotal += len(own) + max(own, default=0)",
        "mass += sum(fs[q] for q in range(at[i] % 6))",
        "own = [0] * 4\nown[i % 4] = <int>\ntotal += sum(own)",
        "few = set()\nfor c in range(at[i] % 5):\n    few.add(c * <int> % 3)\ncount += len(few)",
        "small = {}\nsmall[<key>] = <int>\ntotal += small.get(<key>, 1)",
        "own = [c + <int> for c in range(at[i] % 4)]\ncount += len(own)",
    ),
    "record": (
        "points[<cell>].x += <int>",
        "points[<cell>].y = points[<cell>].x * 0.5",
        "p = points[at[i]]\nif p.x < <int>:\n    p.x, p.y = i, <float>",
        "points[<cell>] = Point(<int>, <float>)",
        "total += Point(<int>, 0.5).x",
    ),
    "hash": (
        "hashes.append(<word>)",
        "h = <word>\nh = h * <word> & 2**64 - 1\nhashes.append(h ^ h >> 29)",
        "digest = (digest * 31 + <wide>) % (2**61 - 1)",
        "digest ^= <word>",
        "large += <word>",
    ),
    "exit": (
        "if <test>:\n    continue",
        "if i == bad:\n    break",
        "if i == bad:\n    raise ValueError(i)",
        "if i % 41 == 40:\n    print(i, total, mass)",
        "assert i != bad",
        "try:\n    total += 60 // (<int> % 29)\nexcept ZeroDivisionError:\n    count += 1",
    ),
}
# What later statements may read once a role has been used, at the risk of undoing that role.
_LEFT_BEHIND = {
    "recurrence": (0.9, ("int", "state"), ("float", "level")),
    "sum": (0.15, ("int", "total % 13"), ("int", "count")),
    "extreme": (0.2, ("int", "where"), ("test", "best > 2")),
    "float sum": (0.1, ("test", "mass > 9.5")),
    "filter": (0.3, ("test", "at[i] in seen"), ("int", "len(seen)")),
    "cell sum": (0.3, ("int", "cells[at[i]] % 50")),
    "store": (0.3, ("int", "line[i] % 50"), ("int", "alias[i + 2] % 9")),
}
_INNER_LOOPS = (
    "for {j} in range(<int> % 6):",
    "for {j} in range(at[i], 19):",
    "for {j} in range(9, at[i] % 7, -2):",
    "for {j} in range(3):",
    "for {j} in range(k, k + 18):",
    "for {j}, v in known.items():",
    "for {j} in edges[<cell>]:",
    "{j} = <int> % 40\nwhile {j} > 0:\n    {j} //= 2",
    "{j} = 0\nwhile {j} < 5 and <test>:\n    {j} += 1",
)


def block(scope, size, depth=0):
    """About `size` statements, indented by one step."""
    random, parts = scope.random, []
    for number in range(size):
        shape = random.random() + 0.2 * depth
        if shape < 0.14:
            parts.append(_inner_loop(scope, depth + 1))
        elif shape < 0.3:
            parts.append(_branch(scope, depth + 1))
        else:
            if random.random() < 0.25:
                kind, name = random.choice(("int", "float")), f"t{depth}{number}"
                parts.append(scope.fill(f"{name} = <{kind}>"))
                scope = scope.knowing(kind, name)
            role = random.choice(list(ROLES))
            parts.append(scope.fill(random.choice(ROLES[role]), 3 if role == "hash" else 1))
            chance, *left = _LEFT_BEHIND.get(role, (0,))
            for kind, text in left if random.random() < chance else ():
                scope = scope.knowing(kind, text)
    return indent("\n".join(parts), "    ")


def _branch(scope, depth):
    random = scope.random
    headings = ["if <test>:", *random.choice(([], [], ["else:"], ["elif <test>:", "else:"]))]
    return "\n".join(f"{scope.fill(heading)}\n{block(scope, 1, depth)}" for heading in headings)


def _inner_loop(scope, depth):
    random, j = scope.random, f"j{depth}"
    heading = scope.fill(random.choice(_INNER_LOOPS).format(j=j))
    inner = scope.knowing("int", j).knowing("test", f"(i + {j}) % 4 == 0")
    parts = [block(inner, random.randint(1, 2), depth)]
    if random.random() < 0.4:
        jump = inner.fill(f"    if <test>:\n        {random.choice(('break', 'continue'))}")
        parts.insert(random.randint(0, 1), jump)
    if random.random() < 0.2:
        parts.append(f"else:\n{block(scope, 1, depth)}")
    return "\n".join((heading, *parts))
