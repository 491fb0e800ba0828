"""Messages over a socket pair."""

import socket
from collections.abc import Iterator

import pytest

from runner.workers.cluster.channel import Channel

Ends = tuple[Channel[object, object], Channel[object, object]]


@pytest.fixture
def ends() -> Iterator[Ends]:
    left, right = (Channel[object, object](end) for end in socket.socketpair())
    yield left, right
    left.close()
    right.close()


def test_messages_arrive_in_order_with_their_views(ends: Ends) -> None:
    left, right = ends
    messages = [1, ("views", memoryview(b""), memoryview(b"abc")), None, memoryview(b"x" * 10**6)]
    for message in messages:
        left.send(message)
    received = iter(right)
    assert [next(received) for _ in messages] == messages


def test_both_ends_can_send_much_before_either_receives(ends: Ends) -> None:
    large = memoryview(bytes(range(256)) * 20_000)
    for end in ends:
        end.send(large)
    assert [next(iter(end)) for end in ends] == [large, large]


def test_hanging_up_ends_the_receiving_at_both_ends(ends: Ends) -> None:
    left, right = ends
    left.hang_up()
    right.send("into the void")
    assert list(left) == list(right) == []
