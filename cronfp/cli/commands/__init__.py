"""The commands, one module each. `control` has the six that act on one DAG."""
