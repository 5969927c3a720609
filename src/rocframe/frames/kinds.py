"""Which source reads which kind of frame."""

import pandas as pd
import polars as pl

from rocframe.errors import RocError
from rocframe.frames.array_source import ArraySource, NoFrame
from rocframe.frames.given import is_array
from rocframe.frames.pandas_source import PandasSource
from rocframe.frames.polars_source import EagerSource, LazySource
from rocframe.frames.source import Source
from rocframe.frames.table_source import TableSource


def library_of(frame: object) -> str:
    return type(frame).__module__.partition(".")[0]


def source_of(frame: object) -> Source:
    if isinstance(frame, pl.DataFrame):
        return EagerSource(frame)
    if isinstance(frame, pl.LazyFrame):
        return LazySource(frame)
    if isinstance(frame, pd.DataFrame):
        return PandasSource(frame)
    if isinstance(frame, NoFrame):
        return ArraySource()
    name, library = type(frame).__name__, library_of(frame)
    if "GroupBy" in name or "Grouped" in name:
        raise RocError(f"Expected a frame, not a {name}. Pass the frame itself, and give the verb its keys as by=.")
    is_table = any(hasattr(type(frame), each) for each in ("schema", "columns"))
    if is_table and hasattr(type(frame), "__arrow_c_stream__") and not isinstance(frame, pl.Series):
        return TableSource(frame)
    kind = name + ("" if library == "builtins" else f" of {library}")
    remedy = " For arrays, use rocframe.roc, as in rocframe.roc.auc(y, score)." if is_array(frame) else ""
    raise RocError(
        "Expected a polars DataFrame or LazyFrame, a pandas DataFrame, an Arrow table, a DuckDB relation or an Ibis "
        f"table, not {kind}.{remedy}"
    )
