"""Decide which alerts to send, when, and in what words. Nothing here does I/O.

`policy` turns problems into alerts, `pacing` limits the rate at which a receiver gets them, and
`messages` writes their text.
"""
