"""Runs a script as `__main__` for one point after another, each in a fork of its own.

A script counts on having a process: for its logging, its threads, its exit handlers, and the files
that it never closes. So the fork ends as any interpreter does, and reports just before that.
"""

import atexit
import gc
import os
import pickle
import select
import signal
import sys
import tempfile
from contextlib import ExitStack, suppress
from typing import IO, NamedTuple, NoReturn

from runner.coordinator.coordinator import Coordinator
from runner.coordinator.session.tallies import LoopTally
from runner.cpython.forking import child_handlers
from runner.hidden.libc import libc
from runner.hidden.status import FROZEN_SECONDS, FreezeWatch
from runner.isolation import unseen
from runner.loader import run_script
from runner.spec.sweep.loops import LoopLog
from runner.spec.sweep.messages import Answer, Work
from runner.spec.sweep.process import ending_of
from runner.spec.sweep.reads import Read, Record, Surroundings
from runner.spec.sweep.recorder import ReadRecorder
from runner.spec.sweep.shipment import unpack_shipment

_PR_SET_PDEATHSIG = 1


class _LastWords(NamedTuple):
    loops: tuple[LoopTally, ...]
    record: Record | None
    written: set[str]
    costly_states: dict[Read, str]


class ScriptPoints:
    def __init__(self, work: Work, connection: int, parcel: int) -> None:
        os.close(parcel)
        self._work = work
        self._connection = connection
        self._copy = unpack_shipment(work.script, work.shipment)
        folder = self._copy.script.folder
        self._around = Surroundings(folder, [folder, *sys.path], os.environ, work.salt)
        self._held = ExitStack()
        """What must stay open in a fork until its very end."""
        child_handlers()  # They are found by a walk of the heap, which misses what is frozen.
        gc.freeze()

    def run(self, arguments: list[str]) -> Answer:
        """In the fork this does not return: it raises whatever ends the script."""
        report = self._held.enter_context(tempfile.TemporaryFile(buffering=0))  # noqa: SIM115
        if not (pid := os.fork()):
            self._become_script(arguments, report)
        with self._held:
            status = self._wait(pid)
            report.seek(0)
            words = _LastWords((), None, set(), {})
            with suppress(EOFError, pickle.UnpicklingError):  # It was killed, or called `os._exit`.
                words = _LastWords(*pickle.load(report))
        self._around.learn(words.costly_states)
        if (record := words.record) is not None:
            record = self._copy.record_at_home(record | self._around.left_behind(words.written))
        return Answer(
            failure=f"it {ending_of(status)}" if status else None,
            record=record,
            loops=words.loops,
            from_node=bool(self._copy.root),
            status=status,
        )

    def _wait(self, pid: int) -> int:
        """Gives the fork's exit status. If the owner hangs up, all that the point started ends."""
        events, watch = select.poll(), FreezeWatch(pid)
        events.register(self._connection, select.POLLRDHUP)
        events.register(process := os.pidfd_open(pid), select.POLLIN)
        while not (ready := dict(events.poll(1000 * FROZEN_SECONDS))):
            if watch.is_frozen():
                os.kill(pid, signal.SIGKILL)
        os.close(process)
        if self._connection in ready:
            os.killpg(os.getpid(), signal.SIGKILL)
        return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])

    def _become_script(self, arguments: list[str], report: IO[bytes]) -> NoReturn:
        libc.prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        # The connection's object closes this number at the exit, so it must stay taken.
        os.dup2(0, self._connection, inheritable=False)
        script, pid = self._copy.script, os.getpid()
        coordinator = Coordinator(self._work.settings)
        recorder = ReadRecorder(self._around) if self._work.salt else None

        @atexit.register
        def last_words() -> None:
            if os.getpid() == pid:
                with unseen():
                    loops = tuple(LoopLog(coordinator, self._copy.at_home).news())
                    record, written = (
                        (recorder.record(), recorder.written) if recorder else (None, ())
                    )
                    pickle.dump((loops, record, written, self._around.costly_states()), report)
                    coordinator.close()

        sys.path.insert(0, script.folder)  # A worker is started with -P.
        if recorder:
            self._held.enter_context(recorder.recording())
        run_script(script._replace(argv=[script.argv[0], *arguments]), coordinator)
        sys.exit()
