"""Schedules in English.

Read `words`, which has lists and ordinals; `times` and `days`, the two halves of an expression; then `explain` and
`why`.
"""
