"""Checking and measuring schedules.

A *finding* is something legal that was probably not meant. `lint` gathers those of `expressions`,
`steps`, `paces` and `rules`, and draws on `dst`. `advice` words a mend for the place where it is
read. `measure` stands alone.
"""
