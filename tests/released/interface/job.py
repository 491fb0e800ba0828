def main(rate, sales, year):
    total = 0.0
    for i in range(1000):
        total += rate / (i + year)
    rows = zip(sales["shop"].tolist(), sales["amount"].tolist(), strict=True)
    return {"taxes": [(shop, amount * total) for shop, amount in rows]}


if __name__ == "__main__":
    print(main.__name__, sum(i * i for i in range(1000)))
    odd = 0
    for i in range(1000):
        odd += i % 2
    print(odd)
