"""The estimate of a copy follows what would be copied, and looks at little of it."""

import pytest

from runner.ir.plan import Input
from runner.ir.types import INTEGER, Container, Family, Optional, Space, Tuple
from runner.marshal.costs import copy_cost

OUTER, INNER = Container(Family.LIST, 0), Container(Family.LIST, 1)


def lists_of(item, **facts):
    return Space(Family.LIST, "xs", item=item, maker=list, **{"read": True, **facts})


def cost(value, *spaces):
    return copy_cost([Input((), Container(spaces[0].family, 0), ())], spaces, [value])


def test_it_grows_with_the_data():
    table = Space(Family.DICT, "d", Tuple((INTEGER,) * 2), INTEGER, dict, read=True, changed=True)
    small, large = (cost({(i, i): i for i in range(n)}, table) for n in (1000, 10_000))
    assert large == pytest.approx((10 * small.inward, 10 * small.outward), rel=0.05)
    assert large.outward > 0


def test_only_what_is_read_goes_in_and_only_what_may_change_comes_out():
    xs = [1] * 100_000
    read = cost(xs, lists_of(INTEGER))
    assert read.outward == 0
    assert cost(xs, lists_of(INTEGER, read=False, written=True)).inward < read.inward / 1000


def test_nested_lists_count_once_each_however_often_they_are_shared():
    spaces = lists_of(INNER), lists_of(INTEGER)
    flat = cost([0] * 100_000, lists_of(INTEGER)).inward
    rows = [[0] * 100 for _ in range(1000)]
    assert cost(rows, *spaces).inward == pytest.approx(flat, rel=0.2)
    assert flat < cost(rows * 100, *spaces).inward < 3 * flat


def test_a_list_that_holds_itself_or_the_wrong_things_has_a_cost():
    xs = [None, "text", (1,)]
    xs.append(xs)
    assert cost(xs, lists_of(Optional(OUTER))).inward > 0
    assert cost(xs, lists_of(Tuple((INTEGER, INTEGER)))).inward > 0


def test_fields_lead_to_what_objects_hold():
    class Bag:
        def __init__(self, size):
            self.cells = [0] * size

    bags = Space(
        Family.RECORD, "bag", item=Tuple((INNER,), fields=("cells",)), maker=Bag, read=True
    )
    flat = cost([0] * 100_000, lists_of(INTEGER)).inward
    assert cost(Bag(100_000), bags, lists_of(INTEGER)).inward == pytest.approx(flat, rel=0.01)
