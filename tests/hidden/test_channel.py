"""A helper process, and messages to it and back."""

import os
import random
import signal
import sys

import pytest

from runner.hidden.libc import libc
from runner.hidden.processes import HiddenProcess
from runner.hidden.segment import CHUNK
from runner.hidden.status import FreezeWatch
from runner.hidden.threads import signals_blocked
from tests.workers.cluster.nodes import ROOT
from tests.workers.cluster.watching import GIVE_UP_SECONDS, eventually, parent

ENVIRONMENT = {"PYTHONPATH": str(ROOT), "ODD": "a='b' $c\n"}


@pytest.fixture
def helper():
    with signals_blocked():
        helper = HiddenProcess("tests.hidden.echo", ENVIRONMENT, ["one word"])
    yield helper
    helper.channel.hang_up()
    assert helper.wait(GIVE_UP_SECONDS)


def ask(helper, expression):
    helper.channel.send(expression)
    return next(iter(helper.channel))


def test_messages_arrive_in_order_however_much_is_sent_before_any_is_received(helper):
    sizes = [0, 1, CHUNK - 1, CHUNK, CHUNK + 1, 2 * CHUNK, 40 * CHUNK + 7]
    views = [memoryview(random.Random(size).randbytes(size)) for size in sizes]
    messages = [1, None, views, *views, bytes(3 * CHUNK), *range(100)]
    for message in messages:
        helper.channel.send(message)
    received = iter(helper.channel)
    assert [next(received) for _ in messages] == messages


def test_a_look_for_a_message_never_sleeps(helper, monkeypatch):
    monkeypatch.setattr(libc, "sem_timedwait", None)
    assert helper.channel.receive(0) == []


def test_a_helper_gets_what_it_is_given_and_nothing_else(helper):
    assert ask(helper, "__import__('sys').argv[2:]") == ["one word"]
    assert ask(helper, "__import__('os').environ['ODD']") == ENVIRONMENT["ODD"]
    assert ask(helper, "__import__('signal').pthread_sigmask(0, [])") == set()
    folder = f"/proc/{helper.pid}/fd"
    assert {os.readlink(f"{folder}/{name}") for name in os.listdir(folder)} == {os.devnull}
    assert os.getsid(helper.pid) == helper.pid
    assert parent(helper.pid) != os.getpid()


def test_a_helpers_death_ends_the_receiving(helper):
    assert ask(helper, "1 + 1") == 2
    helper.send_signal(signal.SIGKILL)
    assert list(helper.channel) == []


def test_a_helper_that_never_joins_ends_the_receiving():
    helper = HiddenProcess("tests.hidden.missing", ENVIRONMENT)
    assert list(helper.channel) == []
    helper.channel.hang_up()


def test_a_program_that_cannot_be_started_is_named(monkeypatch, tmp_path):
    monkeypatch.setattr(sys, "executable", str(tmp_path / "gone"))
    with pytest.raises(OSError, match=r"cannot start .*gone"):
        HiddenProcess("tests.hidden.echo", ENVIRONMENT)


def test_only_a_process_that_stays_stopped_is_frozen(helper):
    watch = FreezeWatch(helper.pid)
    assert ask(helper, "1") == 1
    assert not any(watch.is_frozen() for _ in range(3))
    helper.send_signal(signal.SIGSTOP)
    eventually(lambda: helper.status().is_stopped)
    assert not watch.is_frozen()
    eventually(watch.is_frozen)
    helper.send_signal(signal.SIGCONT)
    assert not watch.is_frozen()
