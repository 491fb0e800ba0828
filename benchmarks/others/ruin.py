"""Gambler's ruin: the number of draws depends on the draws."""

import random


def inputs(scale):
    return int(300_000 * scale), 5


def job(n, seed):
    random.seed(seed)
    wins = 0
    for _ in range(n):  # prange
        money = 10
        while 0 < money < 20:
            if random.random() < 0.49:
                money += 1
            else:
                money -= 1
        if money:
            wins += 1
    return wins
