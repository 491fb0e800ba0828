"""Jobs to be damaged. Each prints as it goes, and adds floats, whose sum shows their order."""

import hashlib
import time
from decimal import Decimal


def kernel(pause):
    total, rare = 0.0, []
    for i in range(2_000_000):
        x = (i * 7919 % 10007) / 3.0
        total += x / (i + 1)
        if i % 997 == 3 and x > 1000:
            rare.append(x * 1.1)
    print(total, len(rare))
    return {"result": rare}


def share(n, pause):
    time.sleep(pause)
    return Decimal(hashlib.sha256(b"%d" % n).digest()[0]) / 7


def batches(pause):
    total, shares = 0.0, []
    for n in range(600):
        part = share(n, pause)
        total += float(part)
        shares.append(str(part))
        print(n, part)
    print(total)
    return {"result": shares}


def point(a, b, pause):
    part = share(a * 10 + b, pause)
    print(a, b, part)
    return {"result": [float(part) / (k + 1) for k in range(3)]}


def rows(sales, pause):
    total, shares = 0.0, []
    for sale in sales:
        part = share(sale["units"], pause)
        total += float(part) * sale["price"]
        shares.append(f"{sale['region']} {part}")
    print(total)
    return {"result": (text.upper() for text in shares)}


def columns(sales, pause):
    revenue = {}
    for sale in sales:
        if sale["units"] % 3:
            revenue[sale["region"]] = revenue.get(sale["region"], 0.0) + sale["price"]
    print(revenue)
    return {"result": revenue}
