"""Turn the parts of a phrase into a schedule, and refuse parts that contradict each other.

`times` and `days` work out the two halves of a clause, and `expressions` writes them as cron.
`rules` writes what only a recurrence rule can say. `schedules` chooses, and applies the steps.
"""
