"""Run the scheduler's main loop: gather events, decide, store the decisions, act, and wait.

Read `loop`, then `epoch`, which holds the state machine. A `mode` says where events come from and
where decisions are stored, and `leader` is the mode of a scheduler. A `monitor` adds events about
another program. `notes` and `maintenance` write what `cronfp status` reads. `folder_lock` keeps
two schedulers with different state files from running the same DAGs.
"""
