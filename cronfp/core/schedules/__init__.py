"""From values to fires.

A *schedule* is anything that fires, and a *fire* is one time at which it does. A *walk* goes
through the fires along a *route*, forwards or backwards. A *batch* is some fires that are not yet
made into datetimes.

Read `parse`, `expression` and `walk`, which lead from text to fires; then `schedule`, `ranges`,
`batches`, `fires` and `queries`. `simple` has `at` and `interval`, with `anchors`, and
`other_forms` their texts. `lookups` draws on `arrays`. `rrule` reads calendars' rules. `origins`,
`merging` and `search` serve the algebra.
"""
