"""Makes many runs, in tasks that survive a crash, in this process or on Dask."""
