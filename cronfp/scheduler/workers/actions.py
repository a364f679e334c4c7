"""Call an action, and turn its result or its exception into an outcome."""

import inspect
from collections.abc import Callable, Sequence

from cronfp.core.dags.definition import Due
from cronfp.core.errors import CronError
from cronfp.infra.log import describe_error, log_traceback
from cronfp.workflows.runner.context import CURRENT, RunContext
from cronfp.workflows.runner.run import is_only_steps
from cronfp.workflows.steps.progress import Outcome, combined

Action = Callable[[Due], object]


def perform(action: Action, due: Due, context: RunContext) -> Outcome:
    """Call an action and return its outcome.

    It has succeeded unless it raises, even if it caught the failure of some steps.
    """
    token = CURRENT.set(context)
    try:
        if (result := action(due)) is not None:
            _await_if_needed(result, context)
    except (Exception, SystemExit) as error:
        if not (
            is_only_steps(action)
            or _is_from_the_steps(error, context.outcomes)
            or context.cancelled
        ):
            log_traceback(f"{due.dag.name}: its action raised", error)
        return _after_error(error, context.outcomes)
    finally:
        CURRENT.reset(token)
    if not context.outcomes:
        return Outcome()
    whole = combined(context.outcomes)
    return whole if whole.status in ("success", "skipped") else Outcome(steps=whole.steps)


def _is_from_the_steps(error: BaseException, outcomes: Sequence[Outcome]) -> bool:
    return isinstance(error, CronError) and any(
        error.problem == last.reason for last in outcomes[-1:]
    )


def _after_error(error: BaseException, outcomes: Sequence[Outcome]) -> Outcome:
    """Return the outcome of an action that raised. An error from its steps keeps their status."""
    if not outcomes:
        return Outcome("failed", describe_error(error))
    whole = combined(outcomes)
    last = outcomes[-1]
    if _is_from_the_steps(error, outcomes):
        return whole._replace(status=last.status, reason=last.reason)
    return whole._replace(status="failed", reason=describe_error(error))


def _await_if_needed(result: object, context: RunContext) -> None:
    """Await an action's result if it is awaitable. Refuse a generator, which has run nothing."""
    if inspect.isgenerator(result) or inspect.isasyncgen(result):
        raise CronError(
            "the action is a generator, so calling it ran nothing",
            remedy="take the yield out of it",
        )
    if inspect.isawaitable(result):
        # Only coroutines pay for importing asyncio.
        from cronfp.infra.coroutines import await_result

        await_result(result, context)
