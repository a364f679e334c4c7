"""The parts of the library that wait: clocks, tickers, logging and signals.

`clock` is where time comes from. `tickers` yield each fire when it falls due, and `shared` keeps
DAGs in a database so that several tickers can share them. `log` and `log_queue` write the log, and
`signals` turns a signal into a request to stop.
"""
