"""Prefect tasks and the fan-out to Dask: load, call the library, save."""
