"""Start a delegated run in Dagu and wait for its final status, from inside the supervisor."""

import asyncio
import subprocess
from pathlib import Path

import psutil

from cronfp.core.errors import CronError
from cronfp.workflows.dagu.runs import folder_of_run, run_in, run_in_history, stop_run
from cronfp.workflows.formats.dagu.status import DaguRun, error_in
from cronfp.workflows.runner.live import LiveRun
from cronfp.workflows.runner.request import LOGS_PER_PART, DelegatedRun
from cronfp.workflows.runner.supervisor.cancelling import Cancellation
from cronfp.workflows.runner.supervisor.processes import Process
from cronfp.workflows.runner.supervisor.step import RunResources
from cronfp.workflows.steps.progress import Outcome

_POLL_FILES_EVERY = 0.5
_POLL_COMMAND_EVERY = 5  # when each poll has to run a command
_REFUSED_STOPS = 20
_MISSES = 4


class DaguRunWatcher:
    """Follows one run in Dagu.

    It never times the run out or kills it. Dagu does both, and gives the steps time to clean up.
    """

    def __init__(self, delegated: DelegatedRun, resources: RunResources, control: int) -> None:
        self._delegated = delegated
        self._resources = resources
        self._live = LiveRun(resources.request.live)
        self._folder: Path | None = None
        self._stopped: object = None  # the run's state when Dagu last agreed to stop it
        self._refused_stops = 0
        self._cancelled = Cancellation(self._live, control).reason

    async def run(self) -> Outcome:
        """Start the run and return its outcome.

        Dagu does its own retries, so a failure is final.
        """
        error_text = None
        if self._delegated.argv and self._cancelled.done():
            return Outcome("cancelled", self._cancelled.result())
        if self._delegated.argv:
            self._resources.log("dagu: started")
            error_text = await self._run_command()
        outcome = await self._final_outcome(error_text)
        if outcome.status == "cancelled" and self._cancelled.done():
            outcome = outcome._replace(reason=self._cancelled.result())
        return outcome._replace(handler="ran")

    # The command

    async def _run_command(self) -> str | None:
        """Run the Dagu command. Return its error message if it fails."""
        resources = self._resources
        stem = f"{resources.request.part * LOGS_PER_PART + 1:04}-dagu"
        out_log = resources.new_log(f"{stem}.out")
        err_log = resources.new_log(f"{stem}.err")
        dagu = self._delegated.dagu
        env = {
            **dagu.env,
            "CRONFP_SCHEDULED": resources.request.scheduled,
            # So that a script which a step calls sees it too.
            "DAGU_ENV_PASSTHROUGH": ",".join([*dagu.home.passthrough, "CRONFP_SCHEDULED"]),
        }
        with resources.pipes.into(out_log, ()) as out, resources.pipes.into(err_log, ()) as err:
            with out.writer, err.writer:
                streams = subprocess.DEVNULL, out.writer, err.writer
                process = resources.processes.start(
                    self._delegated.argv, env, self._delegated.cwd, streams
                )
            await self._wait_for(process)
        out_log.flush()
        err_log.flush()
        code = process.exit_code.result()
        if not code:
            return None
        return (
            error_in(err_log.recent.decode(errors="replace")) or f"Dagu ended with exit code {code}"
        )

    async def _wait_for(self, process: Process) -> None:
        ends: list[asyncio.Future[int] | asyncio.Future[str]] = [process.exit_code, self._cancelled]
        await asyncio.wait(ends, return_when=asyncio.FIRST_COMPLETED)
        while not process.exit_code.done():
            if self._stopped is None:
                self._ask_to_stop(None)  # Dagu refuses until it has recorded the run
            if self._refused_stops == _REFUSED_STOPS:
                self._stopped = "by a signal"
                self._refused_stops = 0
                psutil.Process(process.pid).terminate()
            await asyncio.wait([process.exit_code], timeout=_POLL_FILES_EVERY)

    def _ask_to_stop(self, run: DaguRun | None) -> None:
        delegated = self._delegated
        try:
            error_text = stop_run(delegated.dagu, delegated.name, delegated.id, run)
        except CronError as error:
            error_text = error.summary
        if error_text:
            self._refused_stops += 1
        else:
            self._stopped = (run.attempt, run.stage) if run else "at its start"

    # Waiting for the final status

    async def _final_outcome(self, error_text: str | None) -> Outcome:
        run = self._read_run()
        if run is None and error_text:  # Dagu has refused it
            return Outcome("failed", error_text)
        if run is None:
            # Dagu also exits with 0 if the run has only been queued, or waits for a person.
            return Outcome("interrupted", "its status in Dagu can't be read; look it up there")
        if run.stage == "ended":
            return _with_a_reason(run.outcome, error_text)

        self._live.mark_detached()
        logged = None
        while run.stage != "ended":
            if (run.attempt, run.stage) != logged:
                logged = run.attempt, run.stage
                self._resources.log(f"dagu: {run.stage}")
            if outcome := self._why_wait_no_more(run):
                return outcome
            if self._cancelled.done() and self._stopped != logged:
                self._ask_to_stop(run)
            await asyncio.sleep(_POLL_FILES_EVERY if self._folder else _POLL_COMMAND_EVERY)
            later = await self._read_run_with_retries()
            if later is None:
                return Outcome("cancelled", "it was taken out of Dagu's queue or history")
            run = later
        self._resources.log(f"dagu: ended; its log is {run.log}" if run.log else "dagu: ended")
        return _with_a_reason(run.outcome, None)

    def _why_wait_no_more(self, run: DaguRun) -> Outcome | None:
        if run.stage == "running" and run.pid and not psutil.pid_exists(run.pid):
            # With retries left, Dagu's scheduler will find that it has failed. It may also have
            # just ended.
            is_over = self._cancelled.done() or not run.has_retries_left
            if is_over and self._read_run() == run:
                return Outcome("interrupted", "Dagu's process was lost", run.outcome.steps)
        is_unstoppable = (
            run.stage == "waiting for a person" or self._refused_stops >= _REFUSED_STOPS
        )
        if self._cancelled.done() and is_unstoppable:
            self._resources.log(
                f"dagu: it can't be stopped while it is {run.stage}; end it on Dagu's web page"
            )
            return Outcome("cancelled", None, run.outcome.steps)
        return None

    async def _read_run_with_retries(self) -> DaguRun | None:
        """Read the run's status, with retries. The file vanishes briefly while Dagu rewrites it."""
        for _ in range(_MISSES):
            if run := self._read_run():
                return run
            await asyncio.sleep(_POLL_FILES_EVERY)
        return None

    def _read_run(self) -> DaguRun | None:
        dagu, name, run_id, _, _ = self._delegated
        self._folder = self._folder or folder_of_run(dagu.home, name, run_id)
        if run := self._folder and run_in(self._folder, dagu.home):
            return run
        self._folder = None  # a newer Dagu may keep its files differently
        return run_in_history(dagu, name, run_id)


def _with_a_reason(outcome: Outcome, error_text: str | None) -> Outcome:
    """Add a reason to a failure that has none, as when a run fails before its first step."""
    if outcome.status != "failed" or outcome.reason:
        return outcome
    return outcome._replace(reason=error_text or "it has failed in Dagu, whose log says why")
