"""Find comments that contradict the schedule beside them. Nothing here does I/O.

`finding` is the entry point. `statements` picks the schedule out of a comment's other words, and
`contradictions` compares it with the expression. A false alarm breaks somebody's CI, so each step
gives up when in doubt.
"""
