"""Running one step: its preconditions, its processes, its retries and its output."""

import re
import shutil
import signal
import subprocess
import time
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC
from pathlib import Path

from cronfp.core.errors import quote
from cronfp.core.steps.progress import TIMED_OUT, StepResult, after_failure, any_line_matches, retry_wait
from cronfp.core.steps.shell import SCRIPT, Invocation, invocations
from cronfp.core.steps.variables import Scope, evaluate, expand
from cronfp.core.steps.workflow import Condition, Step, Workflow
from cronfp.infra.clock import now
from cronfp.infra.runner.context import RunContext
from cronfp.infra.runner.processes import POLL, signal_groups, spawned, stop_groups

_LONGEST_LINE = 1024 * 1024


@dataclass(frozen=True)
class Setting:
    """What the steps of a run share. `strays` are process groups that outlived their step."""

    workflow: Workflow
    context: RunContext
    folder: Path
    cwd: Path
    scope: Scope
    deadline: float = float("inf")
    cancellable: bool = True
    strays: list[int] = field(default_factory=list)

    def is_cancelled(self) -> bool:
        return self.cancellable and self.context.is_cancelled()


class _Halted(Exception):
    """A step was ended from outside. The arguments are its status, exit code and reason."""


def log_stem(number: int, name: str) -> str:
    """The name, less `.out` or `.err`, of a step's log."""
    return f"{number:04}-{re.sub(r'[^A-Za-z0-9_-]', '_', name)[:60]}"


def placed(text: str, scope: Scope, base: Path) -> Path:
    """A path as a DAG file writes it."""
    path = Path(expand(text, scope))
    return base / (path.expanduser() if path.parts[:1] == ("~",) else path)


def run_step(step: Step, number: int, setting: Setting) -> StepResult:
    """Take a step to its end. Whatever goes wrong is in the result."""
    started, running = now(UTC), _Step(step, number, setting)
    try:
        result = running.run()
    except _Halted as halt:
        result = StepResult(step.name, *halt.args)
    except (OSError, ValueError) as error:
        result = StepResult(step.name, "failed", None, str(error))
    if result.status == "failed":
        result = after_failure(step, result, running.lines())
    return result._replace(attempts=running.attempts, started=started, finished=now(UTC))


class _Step:
    def __init__(self, step: Step, number: int, setting: Setting) -> None:
        self.step, self.setting, self.attempts = step, setting, 0
        stem = setting.folder / log_stem(number, step.name)
        self.out, self.err, self.script = (stem.with_suffix(end) for end in (".out", ".err", ".script"))
        self.starts = {self.out: 0, self.err: 0}  # where the latest try begins in each log
        self.deadline = time.monotonic() + (step.timeout or float("inf"))

    def run(self) -> StepResult:
        step, setting = self.step, self.setting
        self._check()
        own = {
            "DAG_RUN_STEP_NAME": step.name,
            "DAG_RUN_STEP_STDOUT_FILE": str(self.out),
            "DAG_RUN_STEP_STDERR_FILE": str(self.err),
        }
        scope = setting.scope.plus(own)
        scope = scope.plus(evaluate(step.env, scope))
        self.cwd = placed(step.working_dir or ".", scope, setting.cwd)
        self.scope = scope.plus({"PWD": str(self.cwd)})
        self.cwd.mkdir(parents=True, exist_ok=True)
        if unmet := next((condition for condition in step.preconditions if not self._holds(condition)), None):
            reason = f"the precondition {quote(unmet.condition)} is not met"
            return StepResult(step.name, "skipped", None, reason, tolerated=step.continue_on.skipped)
        while (code := self._attempt()) and (wait := retry_wait(step.retry, self.attempts, code)) is not None:
            resume = time.monotonic() + wait
            while time.monotonic() < resume:
                self._check()
                time.sleep(POLL)
        output = self._output()
        if code:
            # A reason is logged, and stderr may hold a secret. So it is quoted only where no log will be kept.
            stderr = () if setting.context.logs else self._lines(self.err)
            last_words = deque(filter(None, map(str.strip, stderr)), maxlen=1)
            reason = ": ".join([f"exit code {code}", *map(quote, last_words)])
            return StepResult(step.name, "failed", code, reason, output=output)
        return StepResult(step.name, "success", 0, output=output)

    def _holds(self, condition: Condition) -> bool:
        if condition.expected is None:
            test = self.step._replace(commands=(condition.condition,), script=None)
            met = self._in_turn(invocations(test, self.setting.workflow, self.scope), self.out, self.err) == 0
        else:
            lines = expand(condition.condition, self.scope).split("\n")
            met = any_line_matches(lines, [condition.expected], whole=True)
        return met != condition.negate

    def _attempt(self) -> int:
        """Run the step's commands once. Output that we must read goes to the log first, then to its file."""
        step, self.attempts = self.step, self.attempts + 1
        self.starts = {log: log.stat().st_size if log.exists() else 0 for log in self.starts}
        named = ((self.out, step.stdout), (self.err, step.stderr))
        files = {log: placed(name, self.scope, self.cwd) for log, name in named if name}
        for file in files.values():
            file.parent.mkdir(parents=True, exist_ok=True)
        is_read = bool(step.output or step.continue_on.output)
        targets = [log if is_read else files.get(log, log) for log in self.starts]
        try:
            return self._in_turn(invocations(step, self.setting.workflow, self.scope), *targets)
        finally:
            for log, file in files.items() if is_read else ():
                with suppress(FileNotFoundError), log.open("rb") as source, file.open("ab") as copy:
                    source.seek(self.starts[log])
                    shutil.copyfileobj(source, copy)

    def _in_turn(self, processes: Sequence[Invocation], stdout: Path, stderr: Path) -> int:
        return next(filter(None, (self._process(each, stdout, stderr) for each in processes)), 0)

    def _process(self, invocation: Invocation, stdout: Path, stderr: Path) -> int:
        self._check()
        if invocation.script is not None:
            self.script.write_text(invocation.script, encoding="utf-8")
        argv = [str(self.script) if word == SCRIPT else word for word in invocation.argv]
        with spawned(argv, {**self.scope.env, **invocation.env}, self.cwd, stdout, stderr, self.err) as process:
            try:
                while process.returncode is None:
                    self._check()
                    with suppress(subprocess.TimeoutExpired):
                        process.wait(POLL)
            except _Halted:
                patience = self.setting.workflow.clean_up_time if self.setting.is_cancelled() else 0
                stop_groups([process.pid], signal.Signals[self.step.stop_signal], patience, process.poll)
                raise
        self.setting.strays.extend(signal_groups([process.pid], 0))
        return process.returncode if process.returncode >= 0 else 128 - process.returncode

    def _check(self) -> None:
        """Raise if the step must end now."""
        if self.setting.is_cancelled():
            raise _Halted("cancelled", None, "the run was cancelled")
        if time.monotonic() >= min(self.deadline, self.setting.deadline):
            raise _Halted("failed", TIMED_OUT, "it timed out")
        self._check_size()

    def _check_size(self) -> None:
        limit = self.setting.workflow.max_output_size
        if self.step.output and self.out.exists() and self.out.stat().st_size - self.starts[self.out] > limit:
            raise _Halted("failed", None, f"its output is over max_output_size ({limit:,} bytes)")

    def _output(self) -> str | None:
        if not self.step.output:
            return None
        self._check_size()
        return "".join(self._lines(self.out)).strip()

    def _lines(self, log: Path) -> Iterator[str]:
        with suppress(FileNotFoundError), log.open(encoding="utf-8", errors="surrogateescape", newline="") as file:
            file.seek(self.starts[log])
            yield from iter(lambda: file.readline(_LONGEST_LINE), "")

    def lines(self) -> Iterator[str]:
        """What the latest try printed."""
        for log in self.starts:
            yield from self._lines(log)
