"""Results as tables for a paper."""

from collections.abc import Callable
from functools import partial
from typing import Any

import pandas as pd
import polars as pl

from rocframe import formatting
from rocframe.arguments import public
from rocframe.frames.pandas_source import text_array
from rocframe.frames.polars_source import on_all_rows
from rocframe.frames.tidy import read_result, with_index_as_columns
from rocframe.options import check_whole
from rocframe.verbs.driver import FrameT

_ESTIMATES = ("estimate", "auc", "partial_auc", "average_precision", "concordance", "net_benefit", "observed", "tpr")
_SCORES = ("threshold", "threshold_low", "threshold_high", "score_min", "score_max", "horizon")
_CELLS = ("tp", "fp", "fn", "tn", "n_weighted", "n_pos_weighted")


@public
def format_table(result: FrameT, digits: int = 3) -> FrameT:
    """A verb's result with its figures as text: `0.89 (0.86–0.92)` in one column, and p as `<0.001`.

    Keys and counts stay as they are. Null becomes empty text. Keys in a pandas index become columns again.

    Examples:
        >>> result = pl.DataFrame({"auc": [0.891], "ci_low": [0.858], "ci_high": [0.917], "p_value": [1e-9]})
        >>> rocframe.format_table(result, digits=2).rows()
        [('0.89 (0.86–0.92)', '<0.001')]
    """
    check_whole("digits", digits, 0, 15)
    if isinstance(result, pl.LazyFrame):
        return on_all_rows(result, partial(format_table, digits=digits))
    frame = read_result(result, "a verb", [])
    texts, merged = _texts(frame, digits)
    if isinstance(result, pd.DataFrame):
        table = with_index_as_columns(result)
        for name in table.columns:
            if str(name) in texts:
                table[name] = text_array(texts[str(name)])
        return table.drop(columns=[name for name in table.columns if str(name) in merged or str(name) not in frame])
    table = result.with_columns(pl.Series(name, values, pl.String) for name, values in texts.items())
    return table.drop(*merged, *set(result.columns) - set(frame.columns))


def _texts(frame: pl.DataFrame, digits: int) -> tuple[dict[str, list[str]], list[str]]:
    """The columns that become text, and those that are merged into others."""
    names = frame.columns
    own = names[names.index("model") + 1 :] if "model" in names else names
    main = "difference" if "estimate_reference" in own else next((name for name in _ESTIMATES if name in own), None)
    intervals = {main: "ci"} | {name: name for name in ("difference", "threshold") if f"{name}_low" in own}
    texts: dict[str, list[str]] = {}
    for name in own:
        if frame[name].dtype.is_float() or (name in _SCORES and frame[name].dtype == pl.String):
            texts[name] = list(map(_writer(name, digits), _values(frame[name])))
    merged = []
    for estimate, stem in intervals.items():
        if estimate in own and set(limits := [f"{stem}_low", f"{stem}_high"]) <= set(own):
            write = _writer(str(estimate), digits)
            columns = (map(write, _values(frame[str(name)])) for name in (estimate, *limits))
            texts[str(estimate)] = list(map(formatting.joined, *columns))
            merged += limits
    return {name: values for name, values in texts.items() if name not in merged}, merged


def _values(column: pl.Series) -> list[Any]:
    """A Float32 0.7 as 0.7."""
    return (column.cast(pl.String).cast(pl.Float64) if column.dtype == pl.Float32 else column).to_list()


def _writer(name: str, digits: int) -> Callable[[Any], str]:
    if name.startswith("p_"):
        return partial(formatting.p_value, digits=max(digits, 3))
    if name in _SCORES:
        return formatting.score
    if name in _CELLS:
        return lambda weight: formatting.number(weight, 1 if weight and weight % 1 else 0)
    return partial(formatting.number, digits=digits)
