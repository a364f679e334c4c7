"""The events of a calendar file, as a schedule that fires when each of them starts.

A *series* is one event with all its occurrences. `components` splits a file, `reading` parses its
events and `zones`, and `occurrences` makes each event's `series`. `calendar` is the schedule, and
`cover` is its form as a mask.
"""
