"""Run one step: its preconditions, its processes, its retries and its output."""

import asyncio
import os
import re
import shutil
import signal
import subprocess
import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from datetime import UTC
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any, NamedTuple

from cronfp.core.errors import CronError, printable, quote
from cronfp.core.secrets import redact, secrets_in
from cronfp.core.times.instants import utc_stamp
from cronfp.infra.clock import now
from cronfp.workflows.runner.context import make_run_folder
from cronfp.workflows.runner.request import LOGS_PER_PART, RUN_MARK, SupervisorRequest, name_in_logs
from cronfp.workflows.runner.scope import resolve_path
from cronfp.workflows.runner.supervisor.output import Capture, Log, PatternSearch, Pipes, Sink
from cronfp.workflows.runner.supervisor.processes import Process, Processes
from cronfp.workflows.steps.environment import check_variable, with_context
from cronfp.workflows.steps.log_limit import LogBudget
from cronfp.workflows.steps.patterns import any_line_matches
from cronfp.workflows.steps.progress import (
    NOT_RUNNABLE,
    TIMED_OUT,
    StepResult,
    StepStatus,
    after_failure,
    retry_wait,
)
from cronfp.workflows.steps.shell import SCRIPT, Invocation, command, invocations, shell_of
from cronfp.workflows.steps.variables import NoSuchField, Scope, expand, with_env
from cronfp.workflows.steps.workflow import Condition, Step

_MOST_OUTPUT = 1024 * 1024
"""The limit on all the outputs of a run, in bytes. A process can be given about twice as much."""
_LINES_QUOTED = 10
# In some shells, these commands exit with 127 to say "not found".
_ASKS_FOR_A_PROGRAM = re.compile(r"\b(command -[vV]|type|hash) ")


class Halt(Exception):
    """A step is being stopped from outside. It gets `grace` seconds to clean up."""

    def __init__(
        self, status: StepStatus, reason: str, grace: float, timed_out: bool = False
    ) -> None:
        self.status = status
        self.reason = reason
        self.grace = grace
        self.timed_out = timed_out


@dataclass
class RunResources:
    """What all the steps of a run share."""

    request: SupervisorRequest
    processes: Processes
    pipes: Pipes
    budget: LogBudget
    scratch: Path
    cwd: Path
    steps_started: int = 0
    output_bytes: int = 0
    logs: list[Path] = field(default_factory=list)
    secrets: set[str] = field(default_factory=set)

    def log(self, *lines: str) -> None:
        """Append lines to the run's own log."""
        stamp = utc_stamp(now(UTC))
        text = "".join(
            f"{stamp} {printable(redact(line, self.secrets))}\n" for line in lines
        ).encode()
        self.budget.take_for_start(len(text))
        with suppress(OSError), self.log_path("run.log").open("ab") as file:
            file.write(text)

    def new_log(self, name: str) -> Log:
        """Create the log for one stream of a step."""
        self.logs.append(self.log_path(name))
        return Log(self.logs[-1], self.budget, self.secrets)

    def log_path(self, name: str) -> Path:
        """Return a log's path.

        Its folder is created each time, as logs may be deleted at any moment.
        """
        with suppress(OSError):
            make_run_folder(self.request.logs)
        return self.request.logs / name

    def make_folder(self, folder: Path) -> None:
        """Create a folder and its parents.

        The DAG's own folder is never created: if it is missing, a deploy is in progress.
        """
        home = self.request.home
        for each in reversed([folder, *folder.parents]):
            if not each.is_dir():
                if home.is_relative_to(each):
                    raise CronError("the DAG's folder is not there", path=home)
                each.mkdir(exist_ok=True)
                if each == folder and not folder.is_relative_to(self.request.work.parent):
                    self.log(f"created the folder {folder}")


async def run_step(
    step: Step, scope: Scope, resources: RunResources, halt: asyncio.Future[Halt]
) -> StepResult:
    """Run a step until it ends or `halt` is set. Any error is reported in the result."""
    started = now(UTC)
    resources.log(f"{step.name}: started")
    running = _RunningStep(step, resources, halt)
    try:
        result = await running.run(scope)
    except Halt as stop:
        code = TIMED_OUT if stop.timed_out else None
        result = StepResult(step.name, stop.status, code, stop.reason, timed_out=stop.timed_out)
    except CronError as error:
        result = StepResult(step.name, "failed", None, error.summary)
    except (OSError, ValueError) as error:
        result = StepResult(step.name, "failed", None, str(error))
    running.flush_logs()
    result = result._replace(attempts=running.attempts, started=started, finished=now(UTC))
    if result.status == "failed" and not halt.done():
        result = after_failure(step, result, running.search.has_matched())
    stderr_lines = running.last_stderr_lines(_LINES_QUOTED) if result.status == "failed" else []
    ending = ": ".join(filter(None, (step.name, result.status, result.reason)))
    resources.log(ending, *(f"  | {line}" for line in stderr_lines))
    return result


def _skipped(step: Step, unmet: Mapping[Condition, int]) -> StepResult:
    """Return the result of a step with unmet preconditions. One that can't run is named."""
    result = StepResult(step.name, "skipped", tolerated=step.continue_on.skipped)
    for condition, code in unmet.items():
        if code in NOT_RUNNABLE and not _ASKS_FOR_A_PROGRAM.search(condition.condition):
            reason = (
                f"the precondition {quote(condition.condition)} could not be run: exit code {code}"
            )
            return result._replace(exit_code=code, reason=reason)
    return result._replace(
        reason=f"the precondition {quote(next(iter(unmet)).condition)} is not met"
    )


def _with_pipefail(shell: str, search_path: str | None) -> list[str]:
    """Return the words that start a shell with `pipefail`.

    Debian's `sh` is dash, which lacked that option until 2024. So bash stands in for it, set up to
    behave as dash does.
    """
    program = shutil.which(shell, path=search_path) or shell
    bash = shutil.which("bash", path=os.defpath)
    if bash and Path(program).resolve().name == "dash":
        return [bash, "--posix", "+B", "-O", "xpg_echo", "-o", "pipefail"]
    return [shell, "-o", "pipefail"]


class _Stream(NamedTuple):
    """Where the stdout or the stderr of a process goes."""

    log: Log | None
    sinks: Sequence[Sink] = ()


class _RunningStep:
    def __init__(self, step: Step, resources: RunResources, halt: asyncio.Future[Halt]) -> None:
        self.step = step
        self.resources = resources
        self.halt = halt
        self.attempts = 0
        self.search = PatternSearch(step.continue_on.output)
        resources.steps_started += 1
        number = resources.request.part * LOGS_PER_PART + resources.steps_started
        self._stem = f"{number:04}-{name_in_logs(step.name)}"
        self._out = resources.new_log(f"{self._stem}.out")
        self._err = resources.new_log(f"{self._stem}.err")
        self._capture = Capture(0)

    def flush_logs(self) -> None:
        self._out.flush()
        self._err.flush()

    async def run(self, scope: Scope) -> StepResult:
        step = self.step
        if self.halt.done():
            raise self.halt.result()
        self._prepare(scope)
        codes = {condition: await self._unmet_by(condition) for condition in step.preconditions}
        if unmet := {condition: code for condition, code in codes.items() if code is not None}:
            return _skipped(step, unmet)
        while (code := await self._attempt()) and (
            wait := retry_wait(step.retry, self.attempts, code)
        ) is not None:
            self.resources.log(f"{step.name}: exit code {code}; trying again in {wait:g}s")
            if (await asyncio.wait([self.halt], timeout=wait))[0]:
                raise self.halt.result()
        output = self._output()
        if not code:
            return StepResult(step.name, "success", 0, output=output)
        # A reason is stored and sent, and stderr may hold a secret that is not known as one. So it
        # is quoted only where no log will be kept.
        last_stderr_lines = [] if self.resources.request.keeps_logs else self.last_stderr_lines(1)
        return StepResult(
            step.name,
            "failed",
            code,
            ": ".join([f"exit code {code}", *map(quote, last_stderr_lines)]),
            output=output,
        )

    def _prepare(self, scope: Scope) -> None:
        """Work out the step's folder, variables and shell."""
        step = self.step
        resources = self.resources
        request = self.resources.request
        scope = with_context(
            scope,
            {"context.step.name": step.name} | ({"context.step.id": step.id} if step.id else {}),
        )
        self.cwd = resolve_path(step.working_dir or ".", scope.over(request.host), resources.cwd)
        scope = scope.plus({"PWD": os.path.normpath(self.cwd)})
        files = {
            "context.paths.step_stdout_file": str(self._out.path),
            "context.paths.step_stderr_file": str(self._err.path),
        }
        scope = with_context(scope, files)
        self.scope = with_context(with_env(step.env, scope), files)
        resources.secrets |= secrets_in({name: self.scope.env[name] for name, _ in step.env})
        self.shell = shell_of(
            step, request.workflow, self.scope, {**request.host, **dict(request.workflow.host_env)}
        )
        if request.workflow.makes_folders:
            resources.make_folder(self.cwd)
        elif not self.cwd.is_dir():
            raise CronError("the folder to start in is not there", path=self.cwd)

    async def _unmet_by(self, condition: Condition) -> int | None:
        """Return the exit code of an unmet precondition, or None if it is met.

        A mismatch counts as 1.
        """
        if condition.expected is None:
            test = command(condition.condition, self.shell, self.scope)
            code = await self._process(
                test, _Stream(None), _Stream(self._err), self._deadline(), awaits_output=False
            )
        else:
            code = 0 if self._matches(condition.condition, condition.expected) else 1
        is_met = (code == 0) != condition.negate
        return None if is_met else code

    def _matches(self, text: str, expected: str) -> bool:
        try:
            lines = expand(text, self.scope).removesuffix("\n").split("\n")
        except NoSuchField:
            # A missing field is a mismatch, not an error.
            return False
        return any_line_matches(lines, [expected], whole=True)

    def _deadline(self) -> float | None:
        return self.step.timeout and time.monotonic() + self.step.timeout

    async def _attempt(self) -> int:
        """Run the step's commands once."""
        deadline = self._deadline()
        self.attempts += 1
        self._err.recent = b""
        with ExitStack() as stack:
            stdout = self._stream(self._out, self.step.stdout, self._readers_of_stdout(), stack)
            stderr = self._stream(self._err, self.step.stderr, [], stack)
            for invocation in invocations(self.step, self.shell, self.scope):
                if code := await self._process(
                    invocation, stdout, stderr, deadline, awaits_output=not self.step.argv
                ):
                    return code
        return 0

    def _stream(
        self, log: Log, file_name: str | None, readers: list[Sink], stack: ExitStack
    ) -> _Stream:
        """Set up a stream.

        Output that is redirected to a file is only logged if cronfp must read it.
        """
        if file_name is None:
            return _Stream(log, readers)
        path = resolve_path(file_name, self.scope, self.cwd)
        self.resources.make_folder(path.parent)
        file = stack.enter_context(path.open("ab"))

        def append(data: bytes) -> None:
            file.write(data)
            file.flush()

        return _Stream(log if readers else None, [*readers, append])

    def _readers_of_stdout(self) -> list[Sink]:
        sinks: list[Sink] = []
        if self.step.output:
            self._capture = Capture(
                min(self.resources.request.workflow.max_output_size, _MOST_OUTPUT) + 1
            )
            sinks.append(self._capture.write)
        if self.step.continue_on.output:
            sinks.append(self.search.write)
        return sinks

    async def _process(
        self,
        invocation: Invocation,
        stdout: _Stream,
        stderr: _Stream,
        deadline: float | None,
        awaits_output: bool,
    ) -> int:
        """Run one process to its end and, if it `awaits_output`, until its streams have closed."""
        if self.halt.done():
            raise self.halt.result()
        with self.resources.pipes.into(*stdout) as out, self.resources.pipes.into(*stderr) as err:
            with out.writer, err.writer:
                process = self._start(invocation, out.writer, err.writer)
            ends: list[asyncio.Future[Any]] = [process.exit_code]
            if awaits_output:
                ends += [out.closed, err.closed]
            await self._wait_for(process, asyncio.gather(*ends), deadline)
            return process.exit_code.result()

    async def _wait_for(
        self, process: Process, end: asyncio.Future[Any], deadline: float | None
    ) -> None:
        timeout = deadline and deadline - time.monotonic()
        await asyncio.wait([end, self.halt], timeout=timeout, return_when=asyncio.FIRST_COMPLETED)
        if end.done():
            return
        if self.halt.done():
            halt = self.halt.result()
        else:
            halt = Halt("failed", "it timed out", grace=0, timed_out=True)
        await self.resources.processes.stop(
            process, signal.Signals[self.step.stop_signal], halt.grace
        )
        raise halt

    def _start(self, invocation: Invocation, stdout: IO[bytes], stderr: IO[bytes]) -> Process:
        live = self.resources.request.live
        script = live / f"{self._stem}.script"
        if invocation.script is not None:
            live.mkdir(mode=0o700, parents=True, exist_ok=True)
            script.write_text(invocation.script, encoding="utf-8", errors="surrogateescape")
        argv = [str(script) if word == SCRIPT else word for word in invocation.argv]
        env = {**self.scope.env, **invocation.env, RUN_MARK: str(live)}
        if invocation.needs_pipefail:
            argv[:1] = _with_pipefail(argv[0], env.get("PATH"))
        if self.step.stdin is None:
            return self.resources.processes.start(
                argv, env, self.cwd, (subprocess.DEVNULL, stdout, stderr)
            )
        with TemporaryFile(dir=live) as stdin:
            stdin.write(self.step.stdin.encode(errors="surrogateescape"))
            stdin.seek(0)
            return self.resources.processes.start(argv, env, self.cwd, (stdin, stdout, stderr))

    def _output(self) -> str | None:
        """Return the value of the step's `output` variable.

        Raise if it is too large for a variable.
        """
        if not self.step.output:
            return None
        limit = self.resources.request.workflow.max_output_size
        data = self._capture.data
        if len(data) > limit:
            raise CronError(f"its output is over max_output_size ({limit:,} bytes)")
        value = data.decode(errors="surrogateescape").strip(" \t\n\r\v\f")
        check_variable(self.step.output, value)
        if self.resources.output_bytes + len(data) > _MOST_OUTPUT:
            raise CronError(
                "the outputs of the run come to over 1 MB", remedy="pass large ones in files"
            )
        self.resources.output_bytes += len(data)
        return value

    def last_stderr_lines(self, most: int) -> list[str]:
        """Return the last lines that the latest attempt wrote to stderr."""
        lines = self._err.recent.decode(errors="replace").split("\n")
        return [line.strip() for line in lines if line.strip()][-most:]
