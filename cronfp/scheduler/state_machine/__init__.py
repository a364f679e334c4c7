"""Decide what to launch, skip, cancel and retry. Nothing here does I/O or reads a clock.

`machine` takes the events in `events`, and returns decisions. It keeps DAGs in `dag_registry` and
unfinished runs in `open_runs`, using the types in `state` and `origin`. `policy` has the rules for
overlapping runs, and `attempts` has the rule for retries.
"""
