"""What is due, and what to do about it. These objects are told the time, and do no I/O.

The *agenda* hands out each fire once it has come. A *run* is what becomes of a fire, and its
*record* says so. The *machine* takes *events* and returns *decisions*. *Catch-up* deals with fires
that came while nobody was looking, and a *claim* keeps a fire from coming twice.

For the ticker, read `due`, `due_queue`, `catchup`, `claims`, `clock_steps`, `ticking` and `sharing`.
For the scheduler, go on to `records`, `events`, `state`, `policy`, `attempts`, `runs`, `roster` and
`machine`.
"""
