"""Yield each `(dag, time)` pair when it falls due. A ticker runs nothing itself.

`ticker` and `async_ticker` differ only in how they wait. Both get their instructions from `feeds`.
`live` is a mapping of DAGs that can be changed while a ticker follows it.
"""
