"""The tables of other systems' expressions."""

import json
from datetime import datetime

from cronfp import CronError, CronExpression, next_fire, parse_schedule
from cronfp.core.algebra.combination import nodes


def cases_in(path):
    cases = list(map(json.loads, path.read_text().splitlines()))
    assert len(cases) > 100
    return cases


def wrong_cases(path):
    """The expressions whose six fires, or whose refusal, differ from the table's."""
    return [case["expr"] for case in cases_in(path) if _answer(case) != _wanted(case)]


def _wanted(case):
    if case.get("error"):
        return None
    return [datetime.fromisoformat(fire).timestamp() for fire in case["fires"]]


def _answer(case):
    try:
        schedule = parse_schedule(
            case["expr"], dialect=case["dialect"], tz=case.get("tz"), since=case.get("after")
        )
    except CronError:
        return None
    return [fire.timestamp() for fire in next_fire(schedule, case.get("after", "2027-01-01"))[:6]]


def has_rules(schedule):
    """Whether some day field has an L, W or #."""
    crons = [node for node in nodes(schedule) if isinstance(node, CronExpression)]
    return any(not isinstance(day, int) for cron in crons for day in (*cron.dom, *cron.dow))
