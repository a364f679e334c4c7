"""Print a run's output as it is written."""

import json
import mmap
import os
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from cronfp.cli.output import show, show_json
from cronfp.core.records import UNFINISHED, Run
from cronfp.core.times.instants import format_time
from cronfp.scheduler.store.state_file import StateFile
from cronfp.workflows.runner.logs import LogReader, as_plain_text
from cronfp.workflows.runner.request import LOGS_PER_PART, name_in_logs

_POLL = 0.1


class Excerpt(NamedTuple):
    """The part of a run's logs to print: only one step's, and only the last lines of each."""

    step: str | None = None
    tail: int | None = None


_EVERYTHING = Excerpt()


class RunOutput:
    """Prints the new part of a run's logs at each call.

    Once `hurry` is set, it skips any backlog.
    """

    def __init__(
        self,
        store: StateFile,
        run: Run,
        as_json: bool,
        show_state: Callable[[str], None] = show,
        hurry: threading.Event | None = None,
        excerpt: Excerpt = _EVERYTHING,
    ) -> None:
        self._store = store
        self._run = run
        self._as_json = as_json
        self._show_state = show_state
        self._hurry = hurry or threading.Event()
        self._only_step = excerpt.step
        self._reader = LogReader()
        if excerpt.tail is not None:
            for file in store.log_files(run.id):
                with suppress(FileNotFoundError):
                    self._reader.offsets[file] = _start_of_the_last_lines(file, excerpt.tail)
        self._heading: Path | None = None
        self._steps_started = 0

    def show_output(self, is_complete: bool = True, steps: int | None = None) -> None:
        """Print what all the steps, or the first `steps`, have written.

        A partial line is held back.
        """
        for file in self._store.log_files(self._run.id):
            number, _, step = file.stem.partition("-")
            is_wanted = self._only_step is None or step == name_in_logs(self._only_step)
            has_started = steps is None or int(number) % LOGS_PER_PART <= steps
            if is_wanted and has_started:
                for block in self._reader.new_blocks(file, is_complete, self._hurry.is_set):
                    self._show_block(block, file, step)
        sys.stdout.flush()

    def _show_block(self, block: bytes, file: Path, step: str) -> None:
        stream = f"std{file.suffix[1:]}"
        if self._as_json:
            opening = json.dumps({"step": step, "stream": stream}).removesuffix("}")
            objects = [f'{opening}, "line": {json.dumps(line)}}}\n' for line in _lines(block)]
            sys.stdout.write("".join(objects))
            return
        if self._heading != file:
            show(f"--- {step} ({stream})")
            self._heading = file
        sys.stdout.write(as_plain_text(block))

    def show_progress(self, is_complete: bool) -> None:
        """Print the new output, with a line as each step starts and ends."""
        run_log = self._store.logs / self._run.id / "run.log"
        for block in self._reader.new_blocks(run_log, is_complete, self._hurry.is_set):
            for line in _lines(block):
                self._show_event(line)
        self.show_output(is_complete, None if is_complete else self._steps_started)

    def _show_event(self, line: str) -> None:
        stamp, _, event = line.partition(" ")
        if event.startswith(("  |", "run ")):  # stderr again, and what the record says
            return
        self.show_output(False, self._steps_started)
        if event.endswith(": started"):
            self._steps_started += 1
        if self._as_json:
            show_json({"time": stamp, "event": event})
        else:
            self._show_state(f"[{event}]")
            self._heading = None


def _start_of_the_last_lines(path: Path, count: int) -> int:
    """Return the offset of a file's last lines. It searches from the end, as logs may be long."""
    with path.open("rb") as file:
        size = file.seek(0, os.SEEK_END)
        if not (size and count):
            return size
        with mmap.mmap(file.fileno(), size, access=mmap.ACCESS_READ) as text:
            newline = size - 1  # the last line's own, or its last character if it has none
            for _ in range(count):
                newline = text.rfind(b"\n", 0, newline)
                if newline < 0:
                    break
            return newline + 1


def _lines(block: bytes) -> list[str]:
    return block.replace(b"\r\n", b"\n").decode(errors="replace").split("\n")[:-1]


def follow(
    store: StateFile,
    run: Run,
    as_json: bool,
    show_state: Callable[[str], None],
    is_over: Callable[[Run], bool],
    hurry: threading.Event | None = None,
    excerpt: Excerpt = _EVERYTHING,
) -> Run:
    """Print the progress of a run and its retries until the latest `is_over`.

    Return that record.
    """
    output = RunOutput(store, run, as_json, show_state, hurry, excerpt)
    is_last_poll = False
    announced = None
    while True:
        with store.queries() as queries:
            later = [each for each in queries.attempts_of(run) if each.attempt >= run.attempt]
            run, *retries = later or [run]
            retry_time = queries.retry_time(run)
        if retry_time and retry_time != announced and not as_json:
            announced = retry_time
            due = format_time(retry_time.replace(microsecond=0))
            show_state(f"[attempt {run.attempt} is due at {due}]")
        output.show_progress(is_complete=is_last_poll or run.status not in UNFINISHED)
        if retries:
            run = retries[0]
            output = RunOutput(store, run, as_json, show_state, hurry, Excerpt(excerpt.step))
        elif is_last_poll:
            return run
        elif is_over(run):
            is_last_poll = True
        else:
            time.sleep(_POLL)
