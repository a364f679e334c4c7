"""The scheduler: the shell that feeds events to `core.decisions` and carries out what it decides.

A *turn* is one go round the loop. A *term* is the life of one machine: it ends when the lead
changes hands or the store fails, and the next one starts from the store, just as after a restart. A
*role* is all that differs between a scheduler that has a store, one that has none, and a command.
An *action* is what is called for each fire.

Read `run`, `loop`, `epoch` and `mode`; then the roles `storeless` and `leader`, which share a
`tracker`; then `workers`, `actions`, `coroutines` and `dask`. The commands go through `control`,
`requester` and `options`, as a `mode`. `notes` and `upkeep` leave word for `status`, `rivals` guards
the folder, and `signals` hears a request to stop. A *neighbour* turns what another program does
into events: see `monitor`, `beside_dagu` and `dagu_setup`.
"""
