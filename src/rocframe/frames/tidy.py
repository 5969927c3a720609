"""Reading a verb's result back, after whatever the user has done to it."""

from collections.abc import Sequence
from typing import TypeAlias

import pandas as pd
import polars as pl

from rocframe.errors import RocError, listed
from rocframe.frames.pandas_source import to_polars

AnyFrame: TypeAlias = pl.DataFrame | pl.LazyFrame | pd.DataFrame

_SCORES = ("threshold", "threshold_low", "threshold_high", "score_min", "score_max")


def read_result(result: AnyFrame, verb: str, needed: Sequence[str]) -> pl.DataFrame:
    if isinstance(result, pd.DataFrame):
        frame = to_polars(with_index_as_columns(result))
        frame = frame.with_columns(pl.col("^note$").cast(pl.String))  # from pandas, nulls alone may come as floats
    elif isinstance(result, pl.DataFrame | pl.LazyFrame):
        frame = result.lazy().collect()
    else:
        raise RocError(f"Expected the frame that {verb} returns, not a value of type {type(result).__name__}.")
    if lacking := [name for name in needed if name not in frame.columns]:
        raise RocError(f"The frame lacks {listed(lacking)}. Pass the result of {verb}, with those columns kept.")
    # Beside a numeric model, a grade's threshold is in a column of its own.
    labelled = [name for name in _SCORES if {name, f"{name}_label"} <= set(frame.columns)]
    merged = frame.with_columns(
        pl.coalesce(f"{name}_label", pl.col(name).cast(pl.String).str.strip_suffix(".0")).alias(name)
        for name in labelled
    )
    return merged.drop(f"{name}_label" for name in labelled)


def with_index_as_columns(frame: pd.DataFrame) -> pd.DataFrame:
    """With a fresh index. Keys in the old one become the first columns, and mere row numbers are dropped."""
    index = frame.index
    keys = [
        level
        for level, name in enumerate(index.names)
        if name not in frame.columns and (name is not None or index.get_level_values(level).dtype.kind not in "iu")
    ]
    return (frame.reset_index(keys, allow_duplicates=True) if keys else frame).reset_index(drop=True)
