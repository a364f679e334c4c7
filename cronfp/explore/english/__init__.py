"""Describe schedules in English.

`explain` uses `idioms`, `rules` and `values`. `why` uses `why_fields` and `why_rules`.
"""
