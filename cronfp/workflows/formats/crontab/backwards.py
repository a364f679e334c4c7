"""Find backward ranges such as `22-2`. cronfp wraps them round, but cron matches nothing."""

import re
from collections.abc import Iterator, Sequence

from cronfp.core.dags.findings import Finding
from cronfp.core.fields import DAY_OF_WEEK, Field, span, stepped, value
from cronfp.workflows.formats.crontab.lines import FIELDS

_RANGE = re.compile(r"(\w+)-(\w+)(/\d+)?")


def backward_findings(times: Sequence[str]) -> Iterator[Finding]:
    """Yield a finding for each backward range in some valid time fields."""
    for field, word in zip(FIELDS, times, strict=False):
        for item in word.split(","):
            if _is_backward(field, item):
                yield Finding(
                    "backward-range",
                    f"Cron matches nothing with {item!r}, "
                    "but under `cronfp run` it goes round and starts the job.",
                    f"Write {_forwards(field, item)}.",
                )


def remedy_for_range_to_sunday(times: Sequence[str]) -> str | None:
    """Return what to write for a weekday range such as `fri-sun`, or None if there is none."""
    for item in "".join(times[4:]).split(","):
        found = _RANGE.fullmatch(item)
        if found and _is_backward(DAY_OF_WEEK, item) and _as_written(DAY_OF_WEEK, found[2]) == 0:
            return f"write {_as_written(DAY_OF_WEEK, found[1])}-7{found[3] or ''} for {item}"
    return None


def as_cron_fires(times: Sequence[str]) -> list[str] | None:
    """Return the time fields without their backward ranges, or None if they then never fire."""
    minute, hour, dom, month, dow = (
        ",".join(item for item in word.split(",") if not _is_backward(field, item))
        for field, word in zip(FIELDS, times, strict=True)
    )
    either_day_will_do = not (dom.startswith("*") or dow.startswith("*"))
    if either_day_will_do and (dom or dow):
        dom = dom or "*"
        dow = dow or "*"
    words = [minute, hour, dom, month, dow]
    return words if all(words) else None


def _is_backward(field: Field, item: str) -> bool:
    found = _RANGE.fullmatch(item)
    if not found or found[1].upper() == "L":
        return False
    return _as_written(field, found[1]) > _as_written(field, found[2])


def _as_written(field: Field, text: str) -> int:
    """Return a value's number without wrapping it, so that Sunday as 7 differs from Sunday as 0."""
    if text.isdigit():
        return int(text)
    [number] = value(field, text) or [field.low]
    return number


def _forwards(field: Field, item: str) -> str:
    if "/" in item:
        return ",".join(map(str, stepped(span)(field, item) or ()))
    first, last = (_as_written(field, end) for end in item.split("-"))
    halves = [(first, field.high), (field.low, last)]
    return ",".join(_range_text(low, high) for low, high in halves if low <= high)


def _range_text(low: int, high: int) -> str:
    return str(low) if low == high else f"{low}-{high}"
