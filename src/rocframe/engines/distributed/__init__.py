"""The engine for rows on a cluster. Dask and Spark share all of it but the moving of partitions: see `parts`."""
