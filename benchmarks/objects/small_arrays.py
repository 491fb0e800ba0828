"""Small NumPy arrays made in every round, a list of arrays, bytearray and array.array."""
import array

import numpy as np

bodies = [np.array([i % 7 + 0.5, i % 5 - 1.25, i / 9]) for i in range(60)]
counts, flags = array.array("i", [0] * 16), bytearray(60)
energy = 0.0
for step in range(150):
    for i, a in enumerate(bodies):
        for b in bodies[:i]:
            gap = a - b * (1 + step / 1000)
            distance = np.sqrt((gap * gap).sum())
            energy += 1 / distance
            counts[min(int(distance), 15)] += 1
            flags[i] |= bool(np.abs(gap).max() < 1)
print(energy, counts, sum(flags))
