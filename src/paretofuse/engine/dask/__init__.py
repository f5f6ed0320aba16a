"""The executor whose stages run on Dask workers."""
