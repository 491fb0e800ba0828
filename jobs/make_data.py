"""Makes the example jobs' input files, which are all invented."""

import random
from pathlib import Path

HERE = Path(__file__).parent


def write(name, rows, separator=","):
    (HERE / name).write_text("".join(separator.join(map(str, row)) + "\n" for row in rows))


def prices():
    yield "day", "close"
    close = 100.0
    for day in range(1000):
        close *= 1.0003 + random.uniform(-0.02, 0.02)
        yield day, f"{close:.2f}"


def roads():
    yield "source", "target"
    for _ in range(1000):
        source = random.randrange(500)
        yield source, (source + random.randint(1, 20)) % 500


def sales():
    yield "store", "product", "units", "price"
    for _ in range(500):
        product = random.choice(["tea", "café crème", "cocoa", "juice"])
        yield random.randint(1, 6), product, random.randint(1, 9), f"{random.uniform(1, 30):.2f}"


random.seed(1)
write("backtest/prices.csv", prices())
write("routes/roads.tsv", roads(), "\t")
write("sales/sales.csv", sales())
