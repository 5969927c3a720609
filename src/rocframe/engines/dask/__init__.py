"""The engine for Dask frames."""
