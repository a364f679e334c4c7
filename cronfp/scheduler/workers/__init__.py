"""Execute the runs that the scheduler launches.

An action is the function that is called for each run. `pool` decides where it is called: inline,
on a thread, or on an executor. `actions` calls it, and `dask` sends it to a Dask cluster.
"""
