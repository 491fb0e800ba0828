"""Integers past 64 bits in most rounds, in lists too, and complex numbers."""
row = [1] + [0] * 4000
for part in range(1, 4001):
    for amount in range(part, 4001):
        row[amount] += row[amount - part]
print(row[-1])

inside = 0
for cell in range(250_000):
    c, z = complex(cell % 500 / 200 - 2, cell // 500 / 200 - 1.25), 0j
    for _ in range(60):
        z = z * z + c
        if abs(z) > 2:
            break
    else:
        inside += 1
print(inside)
