"""Each order's share of its product's revenue, in two passes over the rows."""


def revenue_by_product(sales):
    revenue = {}
    for sale in sales:
        product = sale["product"]
        revenue[product] = revenue.get(product, 0.0) + sale["units"] * sale["price"]
    return revenue


def with_shares(sales, revenue):
    for sale in sales:
        yield sale | {"share": sale["units"] * sale["price"] / revenue[sale["product"]]}


def main(sales):
    revenue = revenue_by_product(sales)
    for product, amount in sorted(revenue.items()):
        print(f"{product}: {amount:.2f}")
    return {"shares": with_shares(sales, revenue)}
