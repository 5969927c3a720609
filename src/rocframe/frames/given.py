"""Column arguments that bring their own values or names: arrays, Series, and mappings from a name to a column."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import polars as pl

from rocframe.errors import RocError

_UNNAMED = {"variables": "variable", "features": "feature", "columns": "column"}


@dataclass(frozen=True, eq=False)
class Named:
    """A column under a name of its own. It is one of the frame's, an expression, or an array."""

    name: Any
    column: Any


def is_array(value: object) -> bool:
    if isinstance(value, str | np.generic | pl.Expr):
        return False
    return hasattr(value, "__array__") or hasattr(value, "__arrow_c_array__")


def spelled_out(role: str, value: Any, is_several: Callable[[Any], bool]) -> list[Any]:
    """The columns of one argument. An array takes its own name if it has one, and otherwise that of its role."""
    if isinstance(value, str):
        return [value]
    if isinstance(value, pl.DataFrame):
        value = value.get_columns()
    if isinstance(value, Mapping | pd.DataFrame):
        return [Named(name, each) for name, each in value.items()]
    columns = [] if value is None else list(value) if is_several(value) else [value]
    stem = _UNNAMED.get(role, role)

    def named(place: int, array: Any) -> Named:
        own = array.name if isinstance(array, pl.Series | pd.Series | pd.Index) else None
        return Named((f"{stem}_{place}" if columns[1:] else stem) if own in (None, "") else own, array)

    return [named(place, each) if is_array(each) else each for place, each in enumerate(columns, 1)]


def as_series(role: str, array: Any) -> "pl.Series | pd.Series[Any]":
    """An array of any kind as a Series of the library that reads it without loss."""
    if isinstance(array, pl.Series | pd.Series):
        return array
    if isinstance(array, pd.Index | pd.api.extensions.ExtensionArray):
        return pd.Series(array)
    if hasattr(array, "__arrow_c_array__") or hasattr(array, "__arrow_c_stream__"):
        return pl.Series(array)
    values = array if isinstance(array, np.ma.MaskedArray) else np.asarray(array)
    if values.ndim == 2 and values.shape[1] == 1:
        values = values[:, 0]
    if values.ndim != 1:
        remedy = (
            "If these are the columns of predict_proba, pass the positive class's, as with [:, 1]."
            if values.shape[1:] == (2,) and role == "score"
            else "Pass each column by itself, as in {'a': values[:, 0], 'b': values[:, 1]}."
        )
        raise RocError(f"{role}= needs one value for each row, but got an array of shape {values.shape}. {remedy}")
    if isinstance(values, np.ma.MaskedArray):
        return pd.Series(pd.array(values.data)).mask(np.ma.getmaskarray(values))
    return pd.Series(values, copy=False)


def check_length(role: str, length: int, height: int, of: str = "the frame") -> None:
    if length != height:
        raise RocError(
            f"{role}= has {length:,} values, but {of} has {height:,} rows. Give one value for each row, in order."
        )


def check_indexes(arguments: Mapping[str, Iterable[Any]], index: "pd.Index[Any] | None" = None) -> None:
    """Rows are matched by position, so pandas Series must share one index: the frame's, if it has one."""
    of = "the frame's"
    for role, columns in arguments.items():
        for each in columns:
            if not (isinstance(each, Named) and isinstance(each.column, pd.Series)):
                continue
            if index is None:
                index, of = each.column.index, f"that of {role}="
            elif len(index) == len(each.column) and not each.column.index.equals(index):
                raise RocError(
                    f"The index of the Series given as {role}= differs from {of}, so their rows may not match. "
                    "Align it with reindex(), or pass its to_numpy() to match the rows by position."
                )
