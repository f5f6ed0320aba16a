"""The local Prefect server and Dask cluster that a command starts and ends."""
