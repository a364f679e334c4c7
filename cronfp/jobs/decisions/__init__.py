"""The rules for jobs. Nothing here does I/O or reads a clock.

`tasks` checks functions and their arguments, and `policies` checks their policies. `attempts` is
the record of one attempt, and decides what follows it. `admission` turns due fires into attempts.
"""
