"""Where the rows are: in memory, or on the workers of a cluster."""
