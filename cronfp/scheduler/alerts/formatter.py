"""Write an alert's message, adding the run's output from the store if that is wanted."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from cronfp.scheduler.alerts.decisions.messages import body_of
from cronfp.scheduler.alerts.decisions.policy import Alert
from cronfp.scheduler.store.state_file import StateFile
from cronfp.workflows.loaders.files import tail_of
from cronfp.workflows.steps.progress import without_output

_LAST_LINES = 10
_LONGEST_TAIL = 2000


class MessageFormatter(NamedTuple):
    """Writes messages. Output may hold secrets, so it is included only `with_output`."""

    store: StateFile | None
    with_output: bool = False

    def body(self, alerts: Sequence[Alert], room: int) -> str:
        """Return the text of a message, in at most `room` bytes."""
        state_option = self.store.option if self.store else ""
        if self.with_output:
            return body_of(alerts, room, state_option, self._last_lines)
        return body_of(
            [alert._replace(detail=without_output(alert.detail)) for alert in alerts],
            room,
            state_option,
        )

    def log_files(self, alert: Alert) -> list[Path]:
        """Return the logs of an alert's run."""
        return self.store.log_files(alert.run_id) if self.store and alert.run_id else []

    def _last_lines(self, alert: Alert) -> list[str]:
        """Return the end of the last step's output. That step is usually the one that failed.

        Handlers are ignored.
        """
        if alert.is_good:
            return []
        logs = self.log_files(alert)
        of_steps = [log for log in logs if not log.stem.partition("-")[2].startswith("on_")] or logs
        lines: list[str] = []
        for log in of_steps[-2:]:
            if log.stem == of_steps[-1].stem:
                with suppress(OSError):
                    lines += tail_of(log, _LONGEST_TAIL).decode(errors="replace").splitlines()
        return [line for line in lines if line.strip()][-_LAST_LINES:]
