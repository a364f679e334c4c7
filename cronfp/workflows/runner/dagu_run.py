"""A run that is handed to Dagu, from inside its supervisor.

It starts the run, and waits for Dagu's last word on it.
"""

import asyncio
import subprocess
from contextlib import suppress
from pathlib import Path

import psutil

from cronfp.core.errors import CronError
from cronfp.workflows.dagu.runs import folder_of_run, run_in, run_in_history, stop_run
from cronfp.workflows.formats.dagu.status import DaguRun, complaint_in
from cronfp.workflows.runner.cancelling import Cancellation
from cronfp.workflows.runner.live import LiveRun
from cronfp.workflows.runner.processes import Process
from cronfp.workflows.runner.request import LOGS_PER_PART, HandedRun
from cronfp.workflows.runner.step import Setting
from cronfp.workflows.steps.progress import Outcome

_LOOK_EVERY = 0.5
_ASK_EVERY = 5  # where each look takes a command
_REFUSED_STOPS = 20
_MISSES = 4


class Handed:
    """Nothing here times the run out or kills it.

    Dagu does both, and gives its steps their time to clean up.
    """

    def __init__(self, handed: HandedRun, setting: Setting, control: int) -> None:
        self._handed = handed
        self._setting = setting
        self._live = LiveRun(setting.request.live)
        self._folder: Path | None = None
        self._stopped: object = None  # how the run stood when Dagu last agreed to stop it
        self._refused_stops = 0
        self._cancelled = Cancellation(self._live, control).reason

    async def see_through(self) -> Outcome:
        """Take the run to its end. Its retries are Dagu's, so a failure is final."""
        complaint = None
        if self._handed.argv and self._cancelled.done():
            return Outcome("cancelled", self._cancelled.result())
        if self._handed.argv:
            self._setting.log("dagu: started")
            complaint = await self._run_command()
        outcome = await self._last_word(complaint)
        if outcome.status == "cancelled" and self._cancelled.done():
            outcome = outcome._replace(reason=self._cancelled.result())
        return outcome._replace(handler="ran")

    # The command

    async def _run_command(self) -> str | None:
        """Returns why it has failed, if it has."""
        setting = self._setting
        stem = f"{setting.request.part * LOGS_PER_PART + 1:04}-dagu"
        out_log = setting.new_log(f"{stem}.out")
        err_log = setting.new_log(f"{stem}.err")
        env = {**self._handed.dagu.env, "CRONFP_SCHEDULED": setting.request.scheduled}
        with setting.pipes.into(out_log, ()) as out, setting.pipes.into(err_log, ()) as err:
            with out.writer, err.writer:
                streams = subprocess.DEVNULL, out.writer, err.writer
                process = setting.processes.start(self._handed.argv, env, self._handed.cwd, streams)
            await self._wait_for(process)
        out_log.flush()
        err_log.flush()
        code = process.exit_code.result()
        if not code:
            return None
        return (
            complaint_in(err_log.recent.decode(errors="replace"))
            or f"Dagu ended with exit code {code}"
        )

    async def _wait_for(self, process: Process) -> None:
        ends: list[asyncio.Future[int] | asyncio.Future[str]] = [process.exit_code, self._cancelled]
        await asyncio.wait(ends, return_when=asyncio.FIRST_COMPLETED)
        while not process.exit_code.done():
            if self._stopped is None:
                self._ask_to_stop(None)  # it refuses until it has the run on record
            if self._refused_stops == _REFUSED_STOPS:
                self._stopped = "by a signal"
                self._refused_stops = 0
                psutil.Process(process.pid).terminate()
            await asyncio.wait([process.exit_code], timeout=_LOOK_EVERY)

    def _ask_to_stop(self, run: DaguRun | None) -> None:
        handed = self._handed
        try:
            complaint = stop_run(handed.dagu, handed.name, handed.id, run)
        except CronError as error:
            complaint = error.summary
        if complaint:
            self._refused_stops += 1
        else:
            self._stopped = (run.attempt, run.stage) if run else "at its start"

    # What comes after it

    async def _last_word(self, complaint: str | None) -> Outcome:
        run = self._look()
        if run is None:  # Dagu has refused it, or keeps no record that we can find
            return Outcome("failed", complaint) if complaint else Outcome()
        if run.stage == "ended":
            return _with_a_reason(run.outcome, complaint)

        self._live.mark_detached()
        told = None
        while run.stage != "ended":
            if (run.attempt, run.stage) != told:
                told = run.attempt, run.stage
                self._setting.log(f"dagu: {run.stage}")
            if outcome := self._why_wait_no_more(run):
                return outcome
            if self._cancelled.done() and self._stopped != told:
                self._ask_to_stop(run)
            await asyncio.sleep(_LOOK_EVERY if self._folder else _ASK_EVERY)
            later = await self._look_again()
            if later is None:
                return Outcome("cancelled", "it was taken out of Dagu's queue or history")
            run = later
        self._setting.log(f"dagu: ended; its log is {run.log}" if run.log else "dagu: ended")
        return _with_a_reason(run.outcome, None)

    def _why_wait_no_more(self, run: DaguRun) -> Outcome | None:
        if run.stage == "going" and run.pid and not psutil.pid_exists(run.pid):
            # With retries left, Dagu's scheduler will find that it has failed. It may also have
            # just ended.
            is_over = self._cancelled.done() or not run.has_retries_left
            if is_over and self._look() == run:
                return Outcome("interrupted", "Dagu's process was lost", run.outcome.steps)
        is_unstoppable = (
            run.stage == "waiting for a person" or self._refused_stops >= _REFUSED_STOPS
        )
        if self._cancelled.done() and is_unstoppable:
            self._setting.log(
                f"dagu: it can't be stopped while it is {run.stage}; end it on Dagu's web page"
            )
            return Outcome("cancelled", None, run.outcome.steps)
        return None

    async def _look_again(self) -> DaguRun | None:
        """A status file is away for a moment while Dagu rewrites it."""
        for _ in range(_MISSES):
            if run := self._look():
                return run
            await asyncio.sleep(_LOOK_EVERY)
        return None

    def _look(self) -> DaguRun | None:
        dagu, name, run_id, _, _ = self._handed
        self._folder = self._folder or folder_of_run(dagu.home, name, run_id)
        if self._folder:
            return run_in(self._folder, dagu.home)
        with suppress(CronError):
            return run_in_history(dagu, name, run_id)
        return None


def _with_a_reason(outcome: Outcome, complaint: str | None) -> Outcome:
    """A run that has failed before its first step has no reason on record."""
    if outcome.status != "failed" or outcome.reason:
        return outcome
    return outcome._replace(reason=complaint or "it has failed in Dagu, whose log says why")
