"""Telling people what a scheduler does. What is worth telling, and when, is up to `core.health`.

A *listener* hears of each turn. A *ledger* gives the facts, and keeps what has been told and what
has yet to be sent. A *channel* carries letters to one receiver, and the *outbox* knows which
channel each letter is for.

Read `listener`, `alert_store` and `alerting`; then `outbox` and `channel`; then the receivers, `notify`,
`mail` and `heartbeat`.
"""
