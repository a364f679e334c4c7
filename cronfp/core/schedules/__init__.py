"""Schedules, and the streams of their fires.

A schedule is anything that fires, and a fire is one time at which it does. A walk produces the
fires in a search range, forwards or backwards. A batch is a group of fires that have not been made
into datetimes yet.

`parse`, `expression` and `walk` lead from text to fires. `schedule` has the base class, `fires` the
stream, and `queries` and `lookups` the public functions. `simple` has `at` and `interval`, and
`rrule` has recurrence rules. `batches`, `origins`, `merging`, `search` and `search_range` are what
the algebra is built on.
"""
