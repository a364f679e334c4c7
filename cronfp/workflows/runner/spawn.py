"""Start the launcher process, and ask it to fork supervisors."""

import os
import pickle
import socket
import subprocess
import sys
import threading
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import IO

from cronfp.core.errors import CronError
from cronfp.workflows.host import host_environment
from cronfp.workflows.runner.live import LiveRun
from cronfp.workflows.runner.request import SupervisorRequest

_MOST_SPARES = 128
_START = (
    "import sys; sys.path[:] = sys.argv[1:]; "
    "from cronfp.workflows.runner.supervisor.launcher import serve; serve()"
)
# Under an ASCII locale, no step could otherwise be given an accent.
_ENCODING = ["-X", "utf8"] if sys.getfilesystemencoding() == "ascii" else []


def send(channel: socket.socket, message: bytes, descriptors: Sequence[int]) -> None:
    """Send a message with its length and up to two file descriptors."""
    socket.send_fds(channel, [len(message).to_bytes(8)], descriptors)
    channel.sendall(message)


def receive(channel: socket.socket) -> tuple[bytes, list[int]]:
    """Receive a message and its file descriptors.

    The message is empty if the channel has closed.
    """
    header, descriptors, _, _ = socket.recv_fds(channel, 8, 2)
    return channel.recv(int.from_bytes(header), socket.MSG_WAITALL), descriptors


class Launcher:
    """The client for this process's launcher.

    The launcher starts on first use, is restarted if it dies, and ends when this process does.
    """

    def __init__(self) -> None:
        self._forget()
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._forget)

    def _forget(self) -> None:
        self._lock = threading.RLock()
        self._channel: socket.socket | None = None

    def warm_up(self) -> socket.socket:
        """Start the launcher if it is not running, and return the socket to it."""
        with self._lock:
            if self._channel is None:
                if getattr(sys, "frozen", False):  # `sys.executable` would start the program again
                    problem = "shell steps need a Python interpreter, and this program is frozen"
                    raise CronError(problem, remedy="pass a Python function as the action")
                ours, theirs = socket.socketpair()
                with theirs:
                    process = subprocess.Popen(
                        [
                            sys.executable,
                            *_ENCODING,
                            "-c",
                            _START,
                            *(str(Path(entry).absolute()) for entry in sys.path),
                        ],
                        stdin=theirs.fileno(),
                        stdout=subprocess.DEVNULL,
                        stderr=subprocess.DEVNULL,
                        cwd="/",
                        env=host_environment(),
                        start_new_session=True,  # so that Ctrl-C only reaches this process
                    )
                threading.Thread(target=process.wait, name="cronfp-launcher", daemon=True).start()
                self._channel = ours
            return self._channel

    def expect(self, count: int) -> None:
        """Tell the launcher how many runs are about to start, unless it is busy."""
        if self._lock.acquire(blocking=False):
            try:
                with suppress(OSError):  # the first of them will find that it is lost
                    send(self.warm_up(), str(min(count, _MOST_SPARES)).encode(), [])
            finally:
                self._lock.release()

    def start(self, request: SupervisorRequest) -> IO[bytes]:
        """Have a supervisor forked, and return its outcome file to wait on.

        Requests are sent one at a time, so a burst of runs needs only one file descriptor each.
        """
        with (
            self._lock,
            LiveRun(request.live).new_part() as (part, outcome, control),
            ExitStack() as on_error,
        ):
            reader = on_error.enter_context(Path(outcome.name).open("rb"))
            message = pickle.dumps(request._replace(part=part))
            try:
                self._send(message, [outcome.fileno(), control.fileno()])
            except BrokenPipeError:
                # It was lost before it had the request, so there can be no second copy.
                self._send(message, [outcome.fileno(), control.fileno()])
            on_error.pop_all()
            return reader

    def _send(self, message: bytes, descriptors: list[int]) -> None:
        channel = self.warm_up()
        try:
            send(channel, message, descriptors)
            answer = channel.recv(1)
        except BaseException:
            self._drop(channel)
            raise
        if not answer:  # it was lost, and the outcome file will tell whether it had forked by then
            self._drop(channel)
        elif answer[0]:
            raise OSError(answer[0], os.strerror(answer[0]))

    def _drop(self, channel: socket.socket) -> None:
        channel.close()
        self._channel = None


LAUNCHER = Launcher()
