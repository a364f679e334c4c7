"""Turn the signals that ask a process to stop into `threading.Event`s."""

import signal
import socket
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager


@contextmanager
def stop_signals() -> Iterator[tuple[threading.Event, threading.Event]]:
    """Yield two events, which are set by the first and the second SIGINT, SIGTERM or SIGHUP.

    A handler that sets an event can deadlock with the wait that it interrupted, so the handlers do
    nothing and a thread reads the signals from the wake-up socket.
    """
    events = threading.Event(), threading.Event()
    reader, writer = socket.socketpair()

    def listen() -> None:
        with reader:
            for event in events:
                if reader.recv(1):
                    event.set()
            while reader.recv(1):
                pass

    with ExitStack() as stack:
        stack.enter_context(writer).setblocking(False)
        stack.callback(signal.set_wakeup_fd, signal.set_wakeup_fd(writer.fileno()))
        numbers = [signal.SIGINT, signal.SIGTERM]
        # Under nohup, SIGHUP stays ignored.
        if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) is not signal.SIG_IGN:
            numbers.append(signal.SIGHUP)
        for number in numbers:
            stack.callback(signal.signal, number, signal.signal(number, lambda *_: None))
        threading.Thread(target=listen, name="cronfp-signals", daemon=True).start()
        yield events
