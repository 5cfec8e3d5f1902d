"""Many evaluations as tasks that survive a crash, in this process or on Dask."""
