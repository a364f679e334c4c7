"""Parse DAG files and crontabs into DAG definitions. Nothing here does I/O.

`dagu` parses Dagu's YAML, `crontab` parses crontabs, and `dotenv` parses `.env` files. `kinds`
tells which system a YAML document belongs to. The files themselves are read in `loaders`.
"""
