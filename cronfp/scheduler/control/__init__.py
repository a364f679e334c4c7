"""Implement the control commands: start, retry, backfill and stop.

They work through the state file, so they need no running scheduler. `operations` has a function
for each. `requester` queues the runs and waits for them. If no scheduler is running, it runs them
in this process, with the loop in the mode of `one_shot`.
"""
