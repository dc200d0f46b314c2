"""The processes that runs take place in: each has a new one, on this machine or on a Dask cluster."""
