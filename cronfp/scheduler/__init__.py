"""The scheduler: a daemon that launches each DAG on time, and records what became of every fire.

run            `run_scheduler`, which puts the parts together. Start here
state_machine  Decides what to launch, skip and retry. Pure
loop           Feeds events to the state machine, stores its decisions, and carries them out
sources        Supplies the DAGs, and follows changes to them
workers        Executes the runs
store          The SQLite state file
control        The commands that start, retry, backfill and stop runs
health         Works out what is wrong, for `cronfp status` and the alerts. Pure
alerts         Sends alerts by Apprise or by mail
dagu           Takes over from Dagu's scheduler, and works alongside the rest of Dagu
"""
