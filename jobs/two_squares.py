"""The numbers that are a sum of two squares: a first-seen filter, in the order of discovery."""

SIDE = 2500


def main():
    seen = set()
    found = []
    for pair in range(SIDE * SIDE):
        a, b = pair // SIDE, pair % SIDE
        total = a * a + b * b
        if total not in seen:
            seen.add(total)
            found.append(total)
    print(f"{len(found)} different sums; the last to be found are {found[-3:]}")


if __name__ == "__main__":
    main()
