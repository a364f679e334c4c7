"""Crontabs.

`lines` takes a line apart, and `jobs` makes DAGs of the lines, for cronfp to run. That accepts more
than cron does, so an audit goes through `cronie`, which judges them as cron would.
`backwards` is about the one form that the two fire differently, and `recognise` tells a crontab
from other text.
"""
