"""Enums, a match statement, a table of functions, and payloads that are only passed along."""
import enum
from dataclasses import dataclass
from datetime import date


class State(enum.Enum):
    NEW = 1
    PAID = 2
    SENT = 3


@dataclass
class Order:
    state: State
    value: int
    placed: date


FEES = {State.NEW: lambda v: 0, State.PAID: lambda v: v // 50, State.SENT: lambda v: 3 + v % 7}
orders = [Order(State.NEW, 100 + 13 * i, date(2020, 1, 1 + i % 28)) for i in range(500)]
fees, last = 0, None
for day in range(9000):
    for order in orders:
        match order.state:
            case State.NEW if (order.value + day) % 3 == 0:
                order.state = State.PAID
            case State.PAID:
                order.state, last = State.SENT, order.placed
            case State.SENT:
                order.state = State.NEW
        fees += FEES[order.state](order.value)
print(fees, last, orders[7], any(last is order.placed for order in orders))
