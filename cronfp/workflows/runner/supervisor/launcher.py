"""The launcher: a single-threaded process that forks a supervisor for each run.

It has already imported all that a supervisor needs. Before a burst of runs it forks spare
supervisors, each of which waits for a request.
"""

import asyncio
import errno
import fcntl
import gc
import os
import pickle
import select
import signal
import socket
from collections import deque
from contextlib import suppress
from datetime import UTC
from typing import NoReturn

from cronfp.infra.clock import now
from cronfp.workflows.runner.live import BEGUN, encode
from cronfp.workflows.runner.spawn import receive, send
from cronfp.workflows.runner.supervisor.processes import adopt_orphans
from cronfp.workflows.runner.supervisor.supervise import supervise
from cronfp.workflows.steps.progress import Outcome

_SPARES_LIFE = 5


def serve() -> None:
    """Answer messages on standard input until it closes."""
    channel = socket.socket(fileno=os.dup(0))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    adopt_orphans()
    # The kernel then reaps our children, and what they leave behind.
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    asyncio.new_event_loop().close()  # what the first loop loads is then shared by all
    gc.freeze()  # so that collecting garbage in a supervisor copies none of our pages
    _Launcher(channel).serve()


class _Launcher:
    """Serves the launcher's socket.

    A message with file descriptors is a request, and is answered with one byte: an `errno`, or 0. A
    message without them says how many requests to expect, and gets no answer.
    """

    def __init__(self, channel: socket.socket) -> None:
        self._channel = channel
        self._spares: deque[socket.socket] = deque()
        self._expected = 0

    def serve(self) -> None:
        while True:
            self._wait_for_a_message()
            message, descriptors = receive(self._channel)
            if not message:
                return
            if descriptors:
                self._channel.sendall(bytes([self._forward(message, descriptors)]))
            else:
                self._expected = int(message)

    def _wait_for_a_message(self) -> None:
        with suppress(OSError):  # if there can be no more processes, a request will say so
            while len(self._spares) < self._expected and not self._has_a_message(within=0):
                self._spares.append(self._fork_spare([]))
        if self._spares and not self._has_a_message(within=_SPARES_LIFE):
            self._expected = 0
            while self._spares:
                self._spares.pop().close()

    def _has_a_message(self, within: float) -> bool:
        readable, _, _ = select.select([self._channel], [], [], within)
        return bool(readable)

    def _forward(self, message: bytes, descriptors: list[int]) -> int:
        self._expected = max(0, self._expected - 1)
        try:
            while self._spares:
                # It may have been killed.
                with suppress(ConnectionError), self._spares.popleft() as spare:
                    send(spare, message, descriptors)
                    return 0
            with self._fork_spare(descriptors) as spare:
                send(spare, message, descriptors)
            return 0
        except OSError as error:
            return error.errno or errno.EIO
        finally:
            for descriptor in descriptors:
                os.close(descriptor)

    def _fork_spare(self, to_close: list[int]) -> socket.socket:
        ours, theirs = socket.socketpair()
        with theirs:
            if os.fork() == 0:
                for each in (ours, self._channel, *self._spares):
                    each.close()
                for descriptor in to_close:
                    os.close(descriptor)
                _become_supervisor(theirs)
        return ours


def _become_supervisor(channel: socket.socket) -> NoReturn:
    try:
        os.setsid()
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        adopt_orphans()
        loop = asyncio.new_event_loop()
        with channel:
            # This raises, and so ends the process, if the spare is not needed.
            message, (outcome_file, control) = receive(channel)
        os.pwrite(outcome_file, BEGUN, 0)
        request = pickle.loads(message)

        def report(outcome: Outcome) -> None:
            os.pwrite(
                outcome_file, encode(outcome._replace(finished=now(UTC)), request.is_whole_run), 0
            )
            fcntl.flock(outcome_file, fcntl.LOCK_UN)

        loop.run_until_complete(supervise(request, control, report))
    finally:
        os._exit(0)
