"""Send alerts about the scheduler's problems.

`alerting` is the listener that looks for problems, and `decisions` works out which alerts are due.
`alert_store` keeps the state of that in the state file. The `outbox` gives each pending
notification to a `channel`, which retries until it is delivered. `notify`, `mail` and `heartbeat`
do the sending, and `formatter` writes the text.
"""
