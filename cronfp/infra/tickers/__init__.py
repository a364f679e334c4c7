"""Yielding `(dag, time)` pairs as they fall due, with nothing launched.

Read `ticker`, then `async_ticker`, which only waits differently. Both draw on a *feed* from
`feeds`. `live` is the mapping that can change under them, as can that of `infra.shared`.
"""
