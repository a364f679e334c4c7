"""Recurrence rules, as RFC 5545 defines them for calendars.

A rule is one `RRULE` line, and a part is one `NAME=value` in it. A recurrence is some rules with
their start, and any added or removed dates.

`parts` and `lines` parse the text. `expansion` turns a rule into wall times, with `periods`, `days`
and `times`. `recurrence` is the schedule.
"""
