"""The price of a one-year Asian call, from simulated paths."""

import math
import random


def normal():
    radius = math.sqrt(-2.0 * math.log(1.0 - random.random()))
    return radius * math.cos(math.tau * random.random())


def main(spot, strike, rate, volatility, steps, paths, seed):
    random.seed(seed)
    drift = (rate - 0.5 * volatility * volatility) / steps
    shock = volatility * math.sqrt(1.0 / steps)
    total = 0.0
    squares = 0.0
    for _ in range(paths):
        price = float(spot)
        average = 0.0
        for _ in range(steps):
            price *= math.exp(drift + shock * normal())
            average += price / steps
        payoff = max(average - strike, 0.0)
        total += payoff
        squares += payoff * payoff

    discount = math.exp(-rate)
    mean = total / paths
    error = math.sqrt((squares / paths - mean * mean) / paths)
    print(f"price {discount * mean:.4f} +- {discount * error:.4f}")
    return {"price": {"price": discount * mean, "error": discount * error, "paths": paths}}
