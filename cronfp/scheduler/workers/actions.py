"""Call an action, and turn its result or its exception into an outcome."""

import inspect
import os
from collections.abc import Callable, Sequence

from cronfp.core.dags.definition import Due
from cronfp.core.errors import CronError
from cronfp.core.secrets import redact, secrets_in
from cronfp.workflows.runner.context import CURRENT, RunContext
from cronfp.workflows.steps.progress import Outcome, combined

Action = Callable[[Due], object]
_LONGEST_REASON = 1000
_LONGEST_READ = 100_000


def perform(action: Action, due: Due, context: RunContext) -> Outcome:
    """Call an action and return its outcome.

    It has succeeded unless it raises, even if it caught the failure of some steps.
    """
    token = CURRENT.set(context)
    try:
        if (result := action(due)) is not None:
            _await_if_needed(result, context)
    except (Exception, SystemExit) as error:
        return _after_error(error, context.outcomes)
    finally:
        CURRENT.reset(token)
    if not context.outcomes:
        return Outcome()
    whole = combined(context.outcomes)
    return whole if whole.status in ("success", "skipped") else Outcome(steps=whole.steps)


def _after_error(error: BaseException, outcomes: Sequence[Outcome]) -> Outcome:
    """Return the outcome of an action that raised. An error from its steps keeps their status."""
    if not outcomes:
        return Outcome("failed", describe_error(error))
    whole = combined(outcomes)
    last = outcomes[-1]
    if isinstance(error, CronError) and error.problem == last.reason:
        return whole._replace(status=last.status, reason=last.reason)
    return whole._replace(status="failed", reason=describe_error(error))


def describe_error(error: BaseException) -> str:
    """Describe an exception, as the reason in a record."""
    text = error.summary if isinstance(error, CronError) else f"{type(error).__name__}: {error}"
    return redact(text[:_LONGEST_READ], secrets_in(os.environ))[:_LONGEST_REASON]


def _await_if_needed(result: object, context: RunContext) -> None:
    """Await an action's result if it is awaitable. Refuse a generator, which has run nothing."""
    if inspect.isgenerator(result) or inspect.isasyncgen(result):
        raise CronError(
            "the action is a generator, so calling it ran nothing",
            remedy="take the yield out of it",
        )
    if inspect.isawaitable(result):
        # Only coroutines pay for importing asyncio.
        from cronfp.scheduler.workers.coroutines import await_result

        await_result(result, context)
