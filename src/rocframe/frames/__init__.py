"""Columns in, tidy frames out. Every kind of frame is read as polars Series, by the same code."""
