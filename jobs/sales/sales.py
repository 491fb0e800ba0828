"""Orders, revenue and tax for each store."""


def main(sales, tax_rate):
    stores, units, prices = sales["store"], sales["units"], sales["price"]
    orders = {}
    revenue = {}
    for row in range(len(stores)):
        store = int(stores[row])
        orders[store] = orders.get(store, 0) + 1
        revenue[store] = revenue.get(store, 0.0) + float(units[row] * prices[row])

    rows = [(key, orders[key], revenue[key], revenue[key] * tax_rate) for key in sorted(orders)]
    for store, count, amount, _ in rows:
        print(f"store {store}: {count} orders, {amount:.2f}")
    return {"stores": rows}
