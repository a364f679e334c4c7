"""Find the schedules in a repository, and validate each as the system that runs it would.

`finding` is the entry point. It lists files with `trees`, and `readers` passes each file to the
parser for its system. The parsers are in `formats`. `timers` finds the files of a systemd timer.
`comments` checks each schedule against its comment, and `examples` recognises tests and docs.
"""
