"""Times, zones and the calendar. Nothing here knows about schedules.

A wall time is what a clock in some zone shows. An instant is a point in real time. A clock change,
such as for daylight saving, skips some wall times or repeats them. A month's shape is its first
weekday and its length.
"""
