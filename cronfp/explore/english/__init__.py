"""Whole schedules in English: `explain` says when one fires, and `why` answers for one time."""
