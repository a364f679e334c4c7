"""Turn the signals that ask a process to stop into `threading.Event`s."""

import signal
import socket
import threading
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager


@contextmanager
def stop_signals() -> Iterator[tuple[threading.Event, threading.Event]]:
    """Yield two events, which are set by the first and the second SIGINT, SIGTERM or SIGHUP.

    A handler that sets an event can deadlock with the wait that it interrupted, so the handlers do
    nothing and a thread reads the signals from the wake-up socket.
    """
    events = threading.Event(), threading.Event()
    reader, writer = socket.socketpair()
    numbers = [signal.SIGINT, signal.SIGTERM]
    # Under nohup, SIGHUP stays ignored.
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) is not signal.SIG_IGN:
        numbers.append(signal.SIGHUP)

    def listen() -> None:
        unset = list(events)
        with reader:
            while received := reader.recv(1):
                if unset and received[0] in numbers:
                    unset.pop(0).set()

    with ExitStack() as stack:
        stack.enter_context(writer).setblocking(False)
        stack.callback(signal.set_wakeup_fd, signal.set_wakeup_fd(writer.fileno()))
        stack.enter_context(handlers_that_do_nothing(numbers))
        threading.Thread(target=listen, name="cronfp-signals", daemon=True).start()
        yield events


@contextmanager
def handlers_that_do_nothing(numbers: Iterable[int]) -> Iterator[None]:
    """Keep some signals from ending this process. Unlike `SIG_IGN`, no child inherits that."""
    with ExitStack() as stack:
        for number in numbers:
            stack.callback(signal.signal, number, signal.signal(number, lambda *_: None))
        yield
