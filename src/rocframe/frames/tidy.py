"""Reading a verb's result back, after whatever the user has done to it."""

from collections.abc import Sequence
from typing import TypeAlias

import pandas as pd
import polars as pl

from rocframe.errors import RocError, listed
from rocframe.frames.pandas_source import to_polars

AnyFrame: TypeAlias = pl.DataFrame | pl.LazyFrame | pd.DataFrame


def read_result(result: AnyFrame, verb: str, needed: Sequence[str]) -> pl.DataFrame:
    if isinstance(result, pd.DataFrame):
        frame = to_polars(result)
    elif isinstance(result, pl.DataFrame | pl.LazyFrame):
        frame = result.lazy().collect()
    else:
        raise RocError(f"Expected the frame that {verb} returns, not a value of type {type(result).__name__}.")
    if lacking := [name for name in needed if name not in frame.columns]:
        raise RocError(f"The frame lacks {listed(lacking)}. Pass the result of {verb}, with those columns kept.")
    return frame
