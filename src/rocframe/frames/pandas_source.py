"""pandas frames, with or without pyarrow."""

import re
from collections.abc import Callable, Hashable, Iterable
from contextlib import suppress
from decimal import Decimal
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
from pandas.api.types import infer_dtype

from rocframe.core import parallel
from rocframe.core.arrays import Array
from rocframe.core.text import Text
from rocframe.errors import RocError, listed
from rocframe.frames.given import Named, as_series, check_indexes, check_length, is_array, spelled_out
from rocframe.frames.keys import lookalikes
from rocframe.frames.result import Chunks, Result, ResultColumn, Thresholds, concatenate
from rocframe.frames.source import Extension, Inputs, Loaded, Roles, check_new_columns, no_such_column, not_a_name
from rocframe.frames.values import too_wide

_SHARED_ARROW_TYPES = re.compile(r"u?int\d+|float|double|bool|\w*string\w*|date32.*|duration.*|decimal128\(\d+, \d+\)")
_KEYS = ("by", "over", "variables", "split")
_PLAIN_OBJECTS = ("string", "integer", "floating", "mixed-integer-float", "decimal")


class PandasSource:
    def __init__(self, frame: pd.DataFrame) -> None:
        self._frame = frame

    def read(self, roles: Roles) -> Inputs:
        return _inputs(self.columns(roles))

    def run(self, roles: Roles, compute: Callable[[Inputs], Result]) -> pd.DataFrame:
        given = self.columns(roles)
        return build(
            compute(_inputs(given)), given["by"], next(map(type_of, given["score"]), None), given.get("over", ())
        )

    def extend(self, roles: Roles, compute: Extension) -> pd.DataFrame:
        columns = compute(self.read(roles))
        check_new_columns(columns, self._frame.columns)
        frame = self._frame.reset_index(drop=True)
        # assign would warn of a fragmented frame, and concat alone loses the attrs and the kind of header.
        extended, header = (
            pd.concat([frame, pd.DataFrame(columns, copy=False)], axis=1, ignore_index=True),
            frame.columns,
        )
        for name in columns:
            header = header.insert(len(header), name)
        extended.index, extended.columns, extended.attrs = self._frame.index.copy(), header, frame.attrs
        return extended

    def load(self, roles: Roles) -> Loaded:
        given = self.columns(roles)
        return Loaded(_inputs(given), lambda result: build(result, [], type_of(given["score"][0])))

    def columns(self, roles: Roles) -> "dict[str, list[pd.Series[Any]]]":
        """As pandas holds them."""
        given = {
            role: [] if value is None else spelled_out(role, value, self._is_several) for role, value in roles.items()
        }
        check_indexes(given, self._frame.index)
        return {role: [self._column(role, each) for each in arguments] for role, arguments in given.items()}

    def _is_several(self, value: Any) -> bool:
        if isinstance(value, tuple):
            return any(map(is_array, value)) or value not in self._frame.columns
        if isinstance(value, pd.Index):  # a part of the header, unless it has a value for each row as the index does
            return len(value) != len(self._frame) or bool(value.isin(self._frame.columns).all())
        return isinstance(value, list)

    def _column(self, role: str, name: Any) -> "pd.Series[Any]":
        if isinstance(name, Named):
            values = as_series(role, name.column) if is_array(name.column) else self._column(role, name.column)
            check_length(role, len(values), len(self._frame))
            return pd.Series(
                from_polars(values) if isinstance(values, pl.Series) else values, name=name.name, copy=False
            )
        if isinstance(name, pl.Expr) or not isinstance(name, Hashable):
            raise not_a_name(role, name, "Add it to the frame with assign(), and pass its name.")
        if name not in self._frame.columns:
            if name in self._frame.index.names:
                raise RocError(f"{role}={name!r} is in the index, not a column. Call reset_index() first.")
            raise no_such_column(role, name, self._frame.columns)
        column = self._frame[name]
        if not isinstance(column, pd.Series):
            raise RocError(f"{role}={name!r} names several columns of the frame. Give them distinct names.")
        return column


def _inputs(given: "dict[str, list[pd.Series[Any]]]") -> Inputs:
    def converted(role: str, column: "pd.Series[Any]") -> pl.Series:
        if role == "match" and isinstance(column.dtype, pd.CategoricalDtype):
            column = column.cat.as_unordered()
        try:
            if role in _KEYS:
                return _key(column, labelled=role != "by" or column.name == "model")
            return _values(column, exact=role in ("truth", "cluster", "id", "match"))
        except (OverflowError, UnicodeError) as error:
            raise RocError(f"Column {column.name!r} has a value that cannot be read: {error}. Replace it.") from error

    return {role: [converted(role, each).alias(str(each.name)) for each in given[role]] for role in given}


def as_polars(role: str, column: "pd.Series[Any]") -> pl.Series:
    """A Series for a verb whose result is a polars frame, in which keys must show their own values."""
    is_key = role in _KEYS
    if is_key and isinstance(column.dtype, pd.CategoricalDtype):
        return _factorized(column)
    (values,) = _inputs({"match" if is_key else role: [column]}).popitem()[1]
    return values.fill_nan(None) if is_key and values.dtype.is_float() else values


def from_polars(values: pl.Series) -> Any:
    if values.dtype == pl.Categorical:
        values = values.cast(pl.String)
    if values.dtype.is_numeric() and not values.null_count():
        return values.to_numpy()
    is_graded = isinstance(values.dtype, pl.Enum)
    return _thresholds(values, pd.CategoricalDtype(values.dtype.categories.to_list(), True) if is_graded else None)  # type: ignore[attr-defined]


def build(
    result: Result, by: "list[pd.Series[Any]]", score_dtype: Any, over: "Iterable[pd.Series[Any]]" = ()
) -> pd.DataFrame:
    periods = {str(key.name): key for key in over}
    keys = [key for key in by if str(key.name) in result.keys]
    rows = result.key_rows if result.groups is None else result.key_rows[result.groups]
    columns: dict[Hashable, Any] = {key.name: _taken(key, rows) for key in keys}

    def converted(name: str) -> tuple[Hashable, Any]:
        column = result.columns[name]
        if name in periods and isinstance(column, Thresholds):
            return periods[name].name, _periods(column.values, _from_arrow(periods[name]))
        return name, _array(concatenate(column.pieces) if isinstance(column, Chunks) else column, score_dtype)

    columns.update(parallel.each(converted, list(result.columns)) if result.is_long else map(converted, result.columns))
    frame = pd.DataFrame(dict(enumerate(columns.values())), copy=False)
    frame.columns = _header(*columns).copy()
    return frame


@lru_cache(64, typed=True)
def _header(*names: Hashable) -> Any:
    """Cached, like `_labels`."""
    return pd.Index(list(names))


def to_polars(frame: pd.DataFrame) -> pl.DataFrame:
    """A whole frame, such as a result to be drawn."""

    def shown(column: "pd.Series[Any]") -> pl.Series:
        values = _values(column, exact=True)
        if getattr(values.dtype, "time_zone", None) == "UTC" and any(
            each.utcoffset() for each in column.dropna().unique()
        ):
            return _factorized(column)  # in a zone that polars does not have
        return values

    if len({str(name) for name in frame.columns}) < frame.shape[1]:
        raise RocError(
            f"The frame has columns of the same name: {listed(frame.columns, 12)}. Give them distinct names."
        )
    return pl.DataFrame([shown(column).alias(str(name)) for name, column in frame.items()]).fill_nan(None)


def type_of(column: "pd.Series[Any]") -> Any:
    """The dtype that a score's thresholds take."""
    return _from_arrow(column).dtype


def _from_arrow(column: "pd.Series[Any]") -> "pd.Series[Any]":
    """In pandas' own types, where polars lacks the Arrow type or would lose its order or its zone."""
    if isinstance(column.dtype, pd.ArrowDtype) and not _SHARED_ARROW_TYPES.fullmatch(str(column.dtype.pyarrow_dtype)):
        return pd.Series(column.array.__arrow_array__().to_pandas(), name=column.name)
    return column


def _taken(key: "pd.Series[Any]", rows: Array) -> Any:
    taken = key.array.take(rows)
    # pandas would infer a new dtype from bare objects.
    return pd.Series(taken, dtype=object) if key.dtype == object else taken


def _values(column: "pd.Series[Any]", exact: bool = False) -> pl.Series:
    """The column's values, as polars would hold them. If they are `exact`, no two are rounded into one."""
    column = _from_arrow(column)
    dtype = column.dtype
    if isinstance(dtype, np.dtype) and dtype.kind in "biuf":
        return pl.Series(np.asarray(column.values, dtype.newbyteorder("=") if dtype.itemsize <= 8 else float))
    if isinstance(dtype, pd.CategoricalDtype):
        codes = column.cat.codes.to_numpy()
        if dtype.ordered:
            return _ordered(dtype.categories, codes)
        return _decoded(_values(pd.Series(dtype.categories, name=column.name), exact), codes)
    if isinstance(dtype, pd.StringDtype) and dtype.storage == "pyarrow":
        texts = column.rename("")  # polars lays text out anew, which is worth sharing among threads
        return pl.concat(parallel.over_blocks(lambda rows: pl.from_pandas(texts.iloc[rows]), max(len(texts), 1)))
    if isinstance(dtype, pd.ArrowDtype):
        return pl.from_pandas(column.rename(""))
    if isinstance(dtype, pd.DatetimeTZDtype):
        moments = _values(column.dt.tz_convert(None)).dt.replace_time_zone("UTC")
        with suppress(pl.exceptions.ComputeError):  # polars has no zone for an offset such as +05:30
            return moments.dt.convert_time_zone(str(dtype.tz).removeprefix("UTC") or "UTC")
        return moments
    if isinstance(dtype, pd.SparseDtype):
        return _values(pd.Series(column.to_numpy(), name=column.name), exact)
    if isinstance(dtype, np.dtype) and dtype.kind in "mM":
        return pl.Series((column.dt.as_unit("ms") if column.dt.unit == "s" else column).to_numpy())
    if dtype.kind in "biuf":
        plain = pl.Series(column.to_numpy(getattr(dtype, "numpy_dtype", float), na_value=0))
        return plain.scatter(np.flatnonzero(column.isna()), None)
    return _objects(column, exact)


def _objects(column: "pd.Series[Any]", exact: bool) -> pl.Series:
    """Python objects as the one type that they share, or else as the text that they print as."""
    objects = column.to_numpy(object, na_value=None)  # type: ignore[call-overload]
    kind = infer_dtype(objects)
    if kind == "integer":
        for dtype in (pl.Int64, pl.UInt64):
            with suppress(TypeError, OverflowError):
                return pl.Series(objects.tolist(), dtype=dtype)
        if not exact:
            raise too_wide(column.name)
        return _factorized(column)
    if kind in ("floating", "mixed-integer-float", "decimal", "empty"):
        is_rounded = exact and any(Decimal(str(float(each))) != Decimal(str(each)) for each in set(objects) - {None})
        return _factorized(column) if is_rounded else pl.Series(objects.astype(float))
    if kind == "datetime" and any(zoned := [each.tzinfo is not None for each in objects if each is not None]):
        if all(zoned):
            return _values(pd.to_datetime(column, utc=True))
    elif kind in ("string", "boolean", "date", "datetime", "bytes"):
        return pl.Series(objects.tolist(), strict=False)
    return pl.Series([None if each is None else str(each) for each in objects], dtype=pl.String)


def _key(column: "pd.Series[Any]", labelled: bool) -> pl.Series:
    """Values that group and sort as the column does, with null for what is missing.

    Unless they are to be `labelled`, bare codes will do.
    """
    column = _from_arrow(column)
    if isinstance(column.dtype, pd.CategoricalDtype | pd.DatetimeTZDtype) or (
        column.dtype.kind not in "biufmM" and infer_dtype(column) not in _PLAIN_OBJECTS
    ):
        return _factorized(column, labelled)
    values = _values(column, exact=True)
    return values.fill_nan(None) if values.dtype.is_float() else values


def _factorized(column: "pd.Series[Any]", labelled: bool = True) -> pl.Series:
    """The values as ordered levels, or as their codes."""
    labels: Any
    if isinstance(column.dtype, pd.CategoricalDtype):
        codes, labels = column.cat.codes.to_numpy(), column.cat.categories
    else:
        try:
            codes, labels = column.factorize(sort=True)
        except (TypeError, ValueError) as error:
            kinds = listed(dict.fromkeys(type(each).__name__ for each in column.dropna()))
            raise RocError(
                f"Column {column.name!r} holds values of type {kinds}, which cannot be sorted into groups. "
                "Use plain values of one type, as astype(str) gives."
            ) from error
    if labelled or (labels.dtype.kind in "OU" and lookalikes(labels.tolist())):  # the warning needs their text
        return _ordered(labels, codes)
    return pl.Series(codes).scatter(np.flatnonzero(codes < 0), None)


def _ordered(labels: "pd.Index[Any]", codes: Array) -> pl.Series:
    texts = [str(label) for label in labels]
    if len(set(texts)) < len(texts):  # such as 1 and "1"
        texts = [repr(label) for label in labels]
    return _decoded(pl.Series(texts, dtype=pl.Enum(list(dict.fromkeys(texts)))), codes)


def _decoded(labels: pl.Series, codes: Array) -> pl.Series:
    return labels.extend_constant(None, 1).gather(codes.astype(np.int64))  # the code -1 finds the null


def _array(column: ResultColumn, score_dtype: Any) -> Any:
    if isinstance(column, Thresholds):
        return _thresholds(column.values, score_dtype)
    if isinstance(column, Text):
        labels = _labels(column.labels)
        return labels.copy() if len(column.labels) == len(column.codes) == 1 else labels.take(column.codes)
    if isinstance(column, np.ma.MaskedArray):
        return _nullable(column.data, np.ma.getmaskarray(column))
    return column


@lru_cache(64)
def _labels(labels: tuple[str | None, ...]) -> Any:
    """Cached, because making text arrays is a large part of a call on a small frame."""
    return text_array(labels)


def text_array(texts: Iterable[str | None]) -> Any:
    """In whichever dtype pandas gives text, even if there is none."""
    return pd.Series(["", *(np.nan if text is None else text for text in texts)]).array[1:]


def _nullable(values: Array, missing: Array) -> Any:
    """Whole numbers and Booleans have no NaN, and floats would not hold large ones exactly."""
    return (pd.arrays.BooleanArray if values.dtype == bool else pd.arrays.IntegerArray)(values, missing)


def _periods(values: pl.Series, key: "pd.Series[Any]") -> Any:
    """Keys that `_key` has read, back in their column's type. The dates that were cut from text stay dates."""
    if values.dtype == pl.Enum:
        codes = values.to_physical().cast(pl.Int64).fill_null(-1).to_numpy()
        if isinstance(key.dtype, pd.CategoricalDtype):
            return pd.Categorical.from_codes(codes, dtype=key.dtype)
        return pd.Index(key.factorize(sort=True)[1]).array.take(codes, allow_fill=True)
    if values.dtype.is_temporal() and isinstance(key.dtype, pd.DatetimeTZDtype):  # they were cut by the local clock
        local = pd.DatetimeIndex(values.to_numpy())
        return local.tz_localize(key.dtype.tz, np.ones(len(local), bool), "shift_forward").array
    if values.dtype.is_temporal():
        return values.to_numpy(writable=True)
    return pd.Series(values.to_list(), dtype=key.dtype)


def _thresholds(values: pl.Series, score_dtype: Any) -> Any:
    if values.dtype == pl.Enum:
        codes = values.to_physical().cast(pl.Int64).fill_null(-1).to_numpy()
        return pd.Categorical.from_codes(codes, dtype=score_dtype)
    if values.dtype.is_integer() or values.dtype == pl.Boolean:
        return _nullable(values.fill_null(strategy="zero").to_numpy(writable=True), values.is_null().to_numpy())
    if values.dtype == pl.String:
        return text_array(values)
    if zone := getattr(values.dtype, "time_zone", None):
        return pd.DatetimeIndex(values.to_numpy(), tz="UTC").tz_convert(getattr(score_dtype, "tz", zone)).array
    if values.dtype.is_float():  # twice as fast as letting polars fill in the nulls
        return values.fill_null(np.nan).to_numpy(writable=True)
    return values.to_numpy(writable=True)
