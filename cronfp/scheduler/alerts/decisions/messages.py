"""Format alerts as plain text that fits a receiver's size limit."""

from collections import Counter
from collections.abc import Callable, Sequence
from operator import attrgetter

from toolz import unique

from cronfp.core.errors import printable
from cronfp.scheduler.alerts.decisions.policy import Alert
from cronfp.scheduler.health.problems import command_line

_MOST_SPELLED_OUT = 20
_LONGEST_DETAIL = 500
_CUT = "..."

Output = Callable[[Alert], Sequence[str]]
"""Returns the last lines that an alert's run wrote."""


def title_of(alerts: Sequence[Alert]) -> str:
    """Return a one-line title for a message with some alerts."""
    if len(alerts) == 1:
        return printable(f"{alerts[0].subject}: {alerts[0].state}")
    counts = Counter(alert.state for alert in alerts)
    return ", ".join(f"{total} {state}" for state, total in counts.most_common())


def body_of(
    alerts: Sequence[Alert], room: int, state_option: str = "", output: Output = lambda _: ()
) -> str:
    """Return a message of at most `room` bytes.

    Problems come before recoveries, and each subject's first alert before any second one. Alerts
    that don't fit in full are only named. `state_option` is added to the commands that it suggests.
    """
    ordered = _in_order(alerts)
    blocks = [_spelled_out(alert, state_option) for alert in ordered[:_MOST_SPELLED_OUT]]
    for number, alert in enumerate(ordered[: len(blocks)]):
        spare = room - _size("\n".join([*blocks, *_summary(ordered[len(blocks) :], state_option)]))
        blocks[number] += _quoted(output(alert), spare // (len(blocks) - number))
    for count in range(len(blocks), 0, -1):
        body = "\n".join([*blocks[:count], *_summary(ordered[count:], state_option)])
        if _size(body) <= room:
            return body
    return _squeezed(ordered, room, state_option)


def _in_order(alerts: Sequence[Alert]) -> list[Alert]:
    seen: Counter[str] = Counter()
    ranks = []
    for alert in alerts:
        ranks.append((alert.is_good, seen[alert.subject]))
        seen[alert.subject] += 1
    return [alerts[number] for number in sorted(range(len(alerts)), key=ranks.__getitem__)]


def _spelled_out(alert: Alert, state_option: str) -> str:
    detail = _cut(printable(alert.detail), _LONGEST_DETAIL)
    return (
        f"{printable(alert.subject)}: {alert.state}: "
        f"{detail}\n{_command(alert.command, state_option)}"
    )


def _command(command: str, state_option: str) -> str:
    return printable(f"  {command_line(command, state_option)}")


def _quoted(lines: Sequence[str], room: int) -> str:
    """Quote as many of the last lines as fit."""
    text = ""
    for line in reversed(lines):
        longer = f"\n  | {printable(line)}{text}"
        if _size(longer) > room:
            break
        text = longer
    return text


def _summary(rest: Sequence[Alert], state_option: str) -> list[str]:
    if not rest:
        return []
    return [f"And {len(rest)} more: {_subjects(rest)}", _command("status", state_option)]


def _subjects(alerts: Sequence[Alert]) -> str:
    return printable(", ".join(unique(map(attrgetter("subject"), alerts))))


def _squeezed(alerts: Sequence[Alert], room: int, state_option: str) -> str:
    """Return the shortest form of a message: names and a command. The command is cut last."""
    first = alerts[0]
    if len(alerts) > 1:
        text = _subjects(alerts)
    else:
        text = printable(f"{first.subject}: {first.state}: {first.detail}")
    command = _command("status", state_option)
    if _size(command) > room // 2:
        command = _command("status", "")
    return _cut(f"{_cut(text, room - _size(command) - 1)}\n{command}", room)


def _size(text: str) -> int:
    return len(text.encode())


def _cut(text: str, room: int) -> str:
    if _size(text) <= room:
        return text
    return text.encode()[: max(0, room - len(_CUT))].decode(errors="ignore") + _CUT
