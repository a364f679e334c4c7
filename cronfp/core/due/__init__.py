"""Work out which fires are due. Every function is given the time, and none does I/O.

A fire is due once its time has come. `due_queue` emits each one once, as a value from `fires`.
`catchup` decides which fires from a period of downtime still run, and `history` says where that
period starts. `clock_steps` and `claims` keep a fire from repeating when the clock goes back.

`ticking` builds a ticker's logic from these. `sharing` does the same for a DAG in a shared table.
"""
