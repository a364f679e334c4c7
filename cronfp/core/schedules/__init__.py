"""From values to fires.

A *schedule* is anything that fires, and a *fire* is one time at which it does. A *walk* goes through the fires from
some start, forwards or backwards. A *batch* is one day's fires, not yet made into datetimes.

Read `schedule`, `batches`, `walk`, `expression`, `fires` and `queries`; then `algebra` and `serialize`.
"""
